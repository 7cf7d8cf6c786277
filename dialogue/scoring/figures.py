"""Whether what was written is a given number, code, amount or time, in any of its forms."""

import math
import re
from contextlib import suppress
from datetime import datetime

import phonenumbers
from dateutil import parser

from dialogue.domains.measures import units
from dialogue.scoring.written import NEGATIONS, folded, in_digits, words_of

_ZERO = r"\b(oh?|nought|nil)\b"
_LETTER_NAMES = {"zed": "z", "zee": "z", "queue": "q", "cue": "q", "double u": "w"} | {
    word: word[0]
    for word in re.findall(
        r"\w+",
        """alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike
        november oscar papa quebec romeo sierra tango uniform victor whiskey xray yankee zulu""",
    )
}
_CURRENCIES = ("$ dollar dollars usd buck bucks", "£ pound pounds quid gbp", "€ euro euros eur")
_NUMBER = re.compile(r"(?:(?<![\w-])-)?\d+(?:\.\d+)?")
_TIME = re.compile(r"(?<![\d:.])(\d\d?)(?:[:.h ]?([0-5]\d))?(?![\d:])(?: ?([ap])\.?m\b)?")


def _is_plain(written: str) -> bool:
    """Neither denied, nor one of several guesses."""
    return not (NEGATIONS | {"or"}).intersection(words_of(written.replace("/", " ")))


def is_phone(written: str, true: str) -> bool:
    """With or without its country's code. Where a cell has several numbers, any will do."""
    noted = re.sub(r"\b(tel|phone|ph)\.? ?no\b", "", folded(written))
    ours = _dialled(noted)
    numbers = map(_dialled, (true, *re.split(r"[;,]| / | or ", true)))
    return (_is_plain(noted) or not _is_plain(true)) and any(
        ours == theirs or _from_abroad(ours, theirs) or _from_abroad(theirs, ours)
        for theirs in filter(None, numbers)
    )


def _dialled(text: str) -> str:
    plain = re.sub(rf"{_ZERO}|(?<![a-z])o+(?![a-z])", _zeros, in_digits(text).replace("(0)", ""))
    return re.sub(r"\D", "", plain)


def _zeros(found: re.Match[str]) -> str:
    return "0" * (len(found[0]) if set(found[0]) == {"o"} else 1)


def _from_abroad(international: str, national: str) -> bool:
    with suppress(phonenumbers.NumberParseException):
        whole = phonenumbers.parse("+" + re.sub(r"^(00|011)", "", international))
        at_home = phonenumbers.format_number(whole, phonenumbers.PhoneNumberFormat.NATIONAL)
        region = phonenumbers.region_code_for_country_code(whole.country_code or 0)
        dialled = {re.sub(r"\D", "", at_home)}
        # The library leaves the trunk prefix off a number that is not in service, as in fiction.
        if not phonenumbers.is_valid_number(whole):
            dialled.add(
                f"{phonenumbers.ndd_prefix_for_region(region, True)}{whole.national_number}"
            )
        return national in dialled and phonenumbers.is_possible_number(whole)
    return False


def is_code(written: str, true: str) -> bool:
    """Every letter and digit is right. Only O and zero, which are said alike, may be confused."""
    wanted = re.sub(r"[\W_]", "", folded(true)).replace("o", "0")
    spelt = re.sub(r"double u|[a-z]+", lambda w: _LETTER_NAMES.get(w[0], w[0]), folded(written))
    for text in (folded(written), in_digits(spelt)):
        parts = re.findall(r"[^\W_]+", re.sub(_ZERO, "0", text))
        for start in range(len(parts)):
            for end in range(start + 1, len(parts) + 1):
                if "".join(parts[start:end]).replace("o", "0") == wanted:
                    rest = " ".join(parts[:start] + parts[end:])
                    beside = parts[max(0, start - 1) : start] + parts[end : end + 1]
                    stray = any(len(part) == 1 for part in beside) or re.search(r"\d", rest)
                    return _is_plain(rest) and not stray
    return False


def is_link(written: str, true: str) -> bool:
    def bare(text: str) -> str:
        plain = f" {folded(text)} "
        for word, sign in {"dot": ".", "at": "@", "slash": "/", "dash": "-", "hyphen": "-"}.items():
            plain = plain.replace(f" {word} ", f" {sign} ")
        return re.sub(r"^(https?://)?(www\.)?|[/.]+$", "", "".join(plain.split()))

    return bare(written) == bare(true)


def is_amount(written: str, true: str) -> bool:
    """A unit may be left out, or be another of its kind. No currency stands for another."""
    ours, theirs = (re.sub(r"^free$", "0", in_digits(each)) for each in (written, true))
    (number,), found = map(float, _NUMBER.findall(theirs)), _NUMBER.findall(ours)
    if not (found and _is_plain(written)) or len(_currencies(ours) | _currencies(theirs)) > 1:
        return False
    if re.search(r"\b(under|over|below|above|than|between|least|most)\b|[<>]", ours):
        return False
    true_kind, true_size = next(iter(_units_in(theirs)), ("", 1))
    kind, size = next(iter(_units_in(ours)), (true_kind, true_size))
    if true_kind and kind != true_kind and not (true_kind == "weight" and "pound" in ours):
        return False
    scale = size / true_size if kind == true_kind else 1
    readings = {found[0]} if len(set(found)) == 1 else set()
    if re.fullmatch(r"[^\d]*\d+([ ,.]\d+)+[^\d]*", ours):
        # "Fourteen forty-nine" is 1449 or 14.49, and 1.449 is 1449 in much of Europe.
        groups = re.findall(r"\d+", ours)
        is_decimal = re.search(r"\d[.,]\d\d?\b", ours)
        readings |= {".".join(groups)} if len(groups) == 2 else set()
        readings |= set() if is_decimal else {"".join(groups)}
    return any(math.isclose(float(each) * scale, number) for each in readings)


def has_one_number(text: str) -> bool:
    return len(_NUMBER.findall(re.sub(r"^free$", "0", in_digits(text)))) == 1


def _signs(text: str) -> list[str]:
    return re.findall(r"[a-z]+|[^\w\s]", text)


def _units_in(text: str) -> list[tuple[str, float]]:
    return [units()[each] for each in _signs(text) if each in units()]


def _currencies(text: str) -> set[str]:
    return {each for each in _CURRENCIES if set(each.split()).intersection(_signs(text))}


def is_hours(written: str, true: str) -> bool:
    """The same times in the same order. The half of the day may be left out."""
    ours, theirs = _times(written), _times(true)
    return (
        _is_plain(written)
        and len(ours) == len(theirs)
        and all(one & other for one, other in zip(ours, theirs, strict=True))
    )


def _times(text: str) -> list[set[int]]:
    """What each could be, in minutes since midnight."""
    plain = in_digits(text).replace("midnight", "12 am")
    times = []
    for hour, minutes, half in _TIME.findall(re.sub(r"\b(noon|midday)\b", "12 pm", plain)):
        is_open = not half and 1 <= int(hour) <= 12 and not hour.startswith("0")
        hours = [int(hour) % 12 + 12 * (half == "p")] if half else [int(hour) % 24]
        hours += [(int(hour) + 12) % 24] * is_open
        times.append({60 * each + int(minutes or 0) for each in hours})
    return times


def is_date(written: str, true: str) -> bool:
    """A date in digits alone may have its day or its month first."""
    return _is_plain(written) and bool(_dates(written) & _dates(true))


def _dates(text: str) -> set[tuple[datetime, ...]]:
    """With two defaults, so that a part that is left out shows."""
    plain, found = in_digits(text), set()
    for day_first in (False,) if re.match(r"\d{4}", plain) else (False, True):
        with suppress(ValueError, OverflowError):
            found.add(
                tuple(
                    parser.parse(plain, fuzzy=True, dayfirst=day_first, default=each, ignoretz=True)
                    for each in (datetime(4, 1, 1), datetime(8, 3, 3))
                )
            )
    return found
