"""Whether what a caller wrote is a scenario's answer. The answer's own shape says how to judge."""

import re
from collections.abc import Callable

from rapidfuzz.distance import OSA

from dialogue.domains.measures import units
from dialogue.languages.language import ENGLISH, Language
from dialogue.pronunciation import dictionary
from dialogue.scoring import figures
from dialogue.scoring.glossing import glossed
from dialogue.scoring.naming import abbreviates, sound_of
from dialogue.scoring.notes import yes_or_no
from dialogue.scoring.written import FILLERS, folded, is_number, says_nothing, words_of

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{{4}}"
    rf"|(\d\d?(st|nd|rd|th)? (of )?{_MONTH}|{_MONTH} \d\d?(st|nd|rd|th)?)(,? \d{{4}})?"
)
_CLOCK = r"(\d\d?:\d\d(:00)?( ?[ap]\.?m\.?)?|\d\d?(\.\d\d)? ?[ap]\.?m\.?)"
_HOURS = re.compile(rf"{_CLOCK}( ?(-|–|to) ?{_CLOCK})?")
_LINK = re.compile(r"\S+@\S+\.\w+|(https?://|www\.)\S+")
_PHONE = re.compile(r"\+?[ ()-]*(\d[ ()-]*){7,}")
_AMOUNT = re.compile(r"([^\w\s#]? ?)-?(?!0\d)\d+(?:[,.]\d+)*( ?[^\W\d]+| ?[^\w\s])?")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d{1,3}(?:\.\d{3})+|\d+),(\d\d?)(?![\d,])")
# A person may write an answer in a few more words than it has.
_SPARE_WORDS = 2


def is_yes_no(true: str, language: Language = ENGLISH) -> bool:
    return folded(glossed(true, language)) in ("yes", "no")


def is_answer(written: str, true: str, question: str = "", language: Language = ENGLISH) -> bool:
    """Spelling and the forms of a number are allowed. A wrong digit, or several guesses, is not."""
    if written.strip() and "".join(written.casefold().split()) == "".join(true.casefold().split()):
        return True
    if not language.is_english:
        written, true, question = (glossed(each, language) for each in (written, true, question))
        return is_answer(written, true, question)
    if says_nothing(written):
        return False
    if is_yes_no(true):
        return yes_or_no(written) == (folded(true) == "yes")
    if judge := _judge_of(true, question):
        return judge(written, true)
    return _is_words(written, true, question)


def answer_in(text: str, true: str, question: str = "", language: Language = ENGLISH) -> str:
    """The first few words of a longer text that would pass as the answer; or ""."""
    if not true.isascii() and not any(map(str.isdigit, true)) and folded(true) in folded(text):
        # Some scripts put no spaces between words.
        return true
    words = [each.strip(".,;:!?()\"'*`“”") for each in text.split()]
    sizes = range(1, max(len(true.split()), sum(map(str.isdigit, true))) + _SPARE_WORDS + 1)
    runs = (" ".join(words[at : at + size]) for size in sizes for at in range(len(words)))
    return next((run for run in runs if is_answer(run, true, question, language)), "")


def _judge_of(true: str, question: str) -> Callable[[str, str], bool] | None:
    plain = folded(true)
    for shape, judge in ((_DATE, _is_date), (_HOURS, _is_hours), (_LINK, figures.is_link)):
        if shape.fullmatch(plain):
            return judge
    if _PHONE.fullmatch(plain):
        return lambda *both: figures.is_phone(*both) or (plain.isdigit() and _is_amount(*both))
    if amount := _AMOUNT.fullmatch(true):
        # "3 nights" is an amount. "12 Broadway" and "12B" are not.
        unit = amount[2] or ""
        word = folded(unit)
        is_named = len(word) > 1 and (word in units() or word in words_of(question))
        if not word.isalpha() or is_named or (unit.islower() and unit[0] == " "):
            return _is_amount
    return _is_code if _is_like_code(true) else None


def _is_like_code(true: str) -> bool:
    if any(map(str.isdigit, true)):
        return " " not in true or not any(each.islower() for each in true)
    return true.isascii() and true.isupper() and " " not in true


def _is_date(written: str, true: str) -> bool:
    """The year may be left out."""
    year = re.search(r"\d{4}", true)
    lacks_year = year and not re.search(r"\d{4}", written)
    joint = "/" if re.fullmatch(r"\d+/\d+", written.strip()) else " "
    is_one = len(re.findall(r"\d+", " ".join(words_of(written)))) <= 3
    return is_one and (
        figures.is_date(written, true)
        or bool(year and lacks_year and figures.is_date(f"{written}{joint}{year[0]}", true))
    )


def _is_hours(written: str, true: str) -> bool:
    return figures.is_hours(written, re.sub(r"(\d:\d\d):00", r"\1", true))


def _is_amount(written: str, true: str) -> bool:
    ours, theirs = (
        _DECIMAL_COMMA.sub(lambda found: f"{found[1].replace('.', '')}.{found[2]}", each)
        for each in (written, true)
    )
    if not figures.has_one_number(theirs):
        return _is_code(written, true)
    # A long number may be a reference, and be written down as it was read out.
    is_reference = true.isdigit() and len(true) > 2 and figures.is_code(written, true)
    return figures.is_amount(ours, theirs) or (is_reference and not re.search(r"\d[.,]", ours))


def _is_code(written: str, true: str) -> bool:
    """With no digit to tell a second guess by, it is any other word of the code's length."""
    rivals = {each for each in words_of(written) if len(each) == len(true)} - FILLERS
    return figures.is_code(written, true) and (not true.isalpha() or len(rivals) < 2)


def _is_words(written: str, true: str, question: str) -> bool:
    """Nothing tells a second guess from a remark, so it may add only what the question says."""
    wanted = [each for each in words_of(true) if each not in FILLERS] or list(words_of(true))
    asked = set(words_of(question))
    harmless = FILLERS | (set() if asked & {"or", *wanted} else asked)
    ours = [each for each in words_of(written) if each in wanted or each not in harmless]
    if sorted(filter(is_number, ours)) != sorted(filter(is_number, wanted)):
        return False
    if "".join(ours) == "".join(wanted):
        return bool(ours)
    return len(ours) == len(wanted) and any(
        all(_is_slip(*pair, len(wanted) > 1) for pair in zip(*order, strict=True))
        for order in ((ours, wanted), (sorted(ours), sorted(wanted)))
    )


def _is_slip(word: str, true: str, may_be_short: bool) -> bool:
    if word.removesuffix("s") == true.removesuffix("s"):
        return True
    if is_number(word) or is_number(true):
        return False
    edits = OSA.distance(word, true)
    if word.isascii() and 2 * edits <= len(true) and sound_of(word) == sound_of(true):
        return True
    if may_be_short and word.isascii() and abbreviates(word, true):
        return True
    # Tuesday is no slip for Thursday, nor "refundable" for "nonrefundable".
    is_another = word in dictionary() or (
        edits > 1 and (word.endswith(true) or true.endswith(word))
    )
    return edits <= len(true) // 4 and not is_another
