"""Street addresses."""

import re

from dialogue.speech.aloud.contacts import read_code
from dialogue.speech.aloud.numerals import in_pairs
from dialogue.speech.aloud.words import DASH, SMALL_WORDS, STOP, WORDS, any_of

_SHORT = WORDS["streets"] | WORDS["in_addresses"]
_SAINTS = frozenset(WORDS["saints"].split())
_STREET = any_of(
    {"St", "Dr", "Ct", "Pl", "Street", "Drive", "Way", "Court", "Place"}
    | {word.capitalize() for pair in WORDS["streets"].items() for word in pair}
)
_COMPASS = r"(?:[NS][EW]|[NSEW])\b"
_IN_PROSE = (
    rf"(?<![\w$£€.,:])(?:\d+[A-Za-z]?(?:-\d+)? (?:{_COMPASS}\.? |St\. |Dr\. )?|{_COMPASS}\.? )"
    rf"(?:(?:[A-Z][\w'’]*|\d+(?:st|nd|rd|th)) ){{1,4}}(?:{_STREET})\b(?:\.? {_COMPASS})?"
    rf"(?:\.?,? (?:#|(?:Apt|Ste|Suite|Unit)\.? #?)\d+)?{STOP}"
)
# British, then Canadian.
_POSTCODE = r"\b(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[ABD-HJLNP-UW-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b"
_ZIP = r"\d{5}(?:-\d{4})?\b"


def read_address(cell: str) -> str:
    text = re.sub(r"(?:(?<=, )|\b(?=.. \d{5}))([A-Z]{2})\b(?= \d{5}|,|$)", _state, cell)
    text = re.sub(r"(?<=\d) (?=\d+(?:st|nd|rd|th)\b)", ", ", read_saints_and_doctors(text))
    text = re.sub(r"(?<![\w'’])([NS])\.([EW])\b", r"\1\2", text)
    text = re.sub(rf"(?i)(?<![\w'’.&-])({_COMPASS})(?![-'’&]|\.\w)\.?", _compass, text)
    text = re.sub(f"(?i){_POSTCODE}|(?<=[ ,]){_ZIP}", _postcode, text)
    text = re.sub(r"\b([A-Za-z]+)\b\.?", lambda f: _SHORT.get(f[1].lower(), f[0]), text)
    text = re.sub(rf"(?<=\d){DASH}(?=\d)", " to ", text)
    text = re.sub(r"(?<=\d)/(?=\d)", " slash ", re.sub(r"(?i)\b(?:no\.? ?)(?=\d)", "#", text))
    text = re.sub(r"(?i)\b(apt|ste|suite|unit|flat|room)\.? ?#", r"\1 ", text)
    text = re.sub(r"(?<=\w) ?# ?", ", number ", text).replace("#", "number ")
    text = re.sub(
        r"\b(\d+)([A-Za-z]?)\b", lambda f: f"{in_pairs(f[1])} {f[2].upper()}".strip(), text
    )
    return re.sub(r"(?<=\w\w)\.(?= |,|$)", "", text)


def read_addresses(text: str) -> str:
    """Those that show by their shape, in any text."""
    with_state = rf"\b(?:{any_of(WORDS['states'])}) {_ZIP}"
    text = re.sub(f"{_IN_PROSE}|(?<=, ){with_state}", _in_prose, text)
    return re.sub(_POSTCODE, _postcode, text)


def read_saints_and_doctors(text: str) -> str:
    """Before a name, "St" and "Dr" are titles. After one, they are streets."""
    return re.sub(
        rf"(?i)(?<![\w'’])(st|dr)\b(?=\.? ?([^\W\d_]*)(['’]s)?)({STOP})(\.?)", _title, text
    )


def _in_prose(found: re.Match[str]) -> str:
    return read_address(found[0].removesuffix("."))


def _title(found: re.Match[str]) -> str:
    short, after, possessive, _, last_stop = found.groups()
    before = found.string[: found.start()].rstrip().rpartition(" ")[2]
    follows_name = (
        before[-1:].isalpha()
        and before.lower() not in SMALL_WORDS
        and not (before.isalpha() and before.islower() and after.istitle())
    )
    leads_name = bool(after) and after.lower() not in SMALL_WORDS
    if short.lower() == "dr":
        return "Doctor " if leads_name and not follows_name else f"Drive{last_stop}"
    if leads_name and (not follows_name or possessive or after.lower() in _SAINTS):
        return "Saint "
    return f"Street{last_stop}"


def _postcode(found: re.Match[str]) -> str:
    code = found[0] if found[0][0].isdigit() else f"{found[0][:-3]} {found[0][-3:]}"
    return read_code(code)


def _state(found: re.Match[str]) -> str:
    name = WORDS["states"].get(found[1], found[1])
    return f"{name}," if found.string[found.end() :].startswith(" ") else name


def _compass(found: re.Match[str]) -> str:
    """In "E Street" and "Block E", the letter is the name."""
    before, after = found.string[: found.start()], found.string[found.end() :]
    is_name = re.match(r"(?i) (?:street|avenue|ave)\b", after) or re.search(
        r"(?i)\b(?:block|unit|suite|ste|apt|flat|building|bldg)\.? $", before
    )
    return found[1].upper() if is_name else str(WORDS["compass"][found[1].lower()])
