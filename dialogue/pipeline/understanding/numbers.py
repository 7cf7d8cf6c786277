"""How values with digits are said, since some recognisers write every number in words."""

import re
from functools import cache

from dialogue.pronunciation import english

_UNITS = {
    "gb": ("gigabytes", "gigabyte", "gigs", "gig"),
    "tb": ("terabytes", "terabyte"),
    "kg": ("kilos", "kilograms"),
    "$": ("dollars", "dollar"),
    "£": ("pounds", "pound"),
    "€": ("euros", "euro"),
    "%": ("percent",),
    "euro": ("euros",),
    "dollar": ("dollars",),
    "year": ("years",),
}
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_SAID = re.compile(rf"\d+(?:st|nd|rd|th)\b|{_NUMBER.pattern}")
_UNIT = re.compile(r"(?<=\d) ?(" + "|".join(map(re.escape, _UNITS)) + r")(?![a-z])")
_LONGEST = 9


@cache
def spoken_forms(value: str) -> tuple[str, ...]:
    """Other ways to write it: for "4 GB", "four gb" and "4 gigabytes" among them."""
    text = re.sub(rf"([$£€]) ?({_NUMBER.pattern})", r"\2\1", value.lower())
    if not 0 < max(map(len, _NUMBER.findall(text)), default=0) <= _LONGEST:
        return ()
    forms = [text]
    if unit := _UNIT.search(text):
        forms += [_UNIT.sub(f" {word}", text) for word in _UNITS[unit[1]]]
    forms += [re.sub(r"(?<=\d)\.5(?!\d)", " and a half", form) for form in forms]
    if money := re.fullmatch(r"(\d+)\.(\d\d)([$£€])", text):
        forms += [f"{money[1]} {unit} {money[2]}" for unit in ("", _UNITS[money[3]][0])]
    forms += [_SAID.sub(lambda found: f" {_in_words(found[0])} ", form) for form in forms]
    forms += [form.replace(" hundred and ", " hundred ") for form in forms]
    spoken = dict.fromkeys(" ".join(re.findall(r"[^\W_]+", form)) for form in forms[1:])
    return tuple(spoken)


@cache
def _in_words(number: str) -> str:
    return str(english().number_to_words(number))
