"""Times of day, opening hours and dates."""

import re

from dialogue.speech.aloud.numerals import cardinal, in_pairs, ordinal
from dialogue.speech.aloud.words import DASH, STOP, WORDS

_MONTHS: list[str] = WORDS["months"]
_MONTH = rf"(?:{'|'.join(_MONTHS)}|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b"
_DAY = rf"(?:{'|'.join(WORDS['days'])}|Mon|Tues?|Weds?|Thu(?:rs?)?|Fri|Sat|Sun)\b"
_ANY_DAY = rf"(?:(?i:{_DAY})|(?:Mo|Tu|We|Th|Fr|Sa|Su)\b)"
_JOINT = rf"(?:{DASH}| ?[,/&] ?| (?:to|and|through|thru) )"
_DAY_OF_MONTH = r"(?P<day>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:1\d|20)\d\d"
_HOUR = r"(?:2[0-4]|[01]?\d)"
_HALF = rf" ?(?i:[ap]\.m\b{STOP}|[ap]m\b)"
_CLOCK = rf"{_HOUR}(?:(?:[:.]?[0-5]\d)?{_HALF}|:[0-5]\d(?::[0-5]\d)?(?!\d)(?: ?h(?:rs)?\b)?)"
_BARE_CLOCK = rf"{_HOUR}(?:[.h]?[0-5]\d|h)?(?!\w|[.:]\d)"
_TO = rf"(?:{DASH}| (?:to|till?|until) )"
_START = r"(?<![\w:.$£€])"


def read_hours(text: str) -> str:
    """For a cell that is known to hold hours, in which "9-17" and "Sun" can be nothing else."""
    text = re.sub(r"\bM ?[-–] ?F\b", "Mon-Fri", re.sub(r"(?<=\d)([ap])\b(?!\.m)", r"\1m", text))
    text = re.sub(r"\bPH\b", "public holidays", re.sub(r"(?<=[a-zH]) off\b", " closed", text))
    text = re.sub(r",(?=[^\W\d])|(?<=:\d\d),(?=\d)", ", ", read_calendar(text))
    either = f"(?:{_CLOCK}|{_BARE_CLOCK})"
    return re.sub(rf"{_START}({either}){_TO}({either})", _span, text)


def read_calendar(text: str) -> str:
    """For a cell that is known to hold dates or hours."""
    text = re.sub(
        rf"^({_YEAR})-(0[1-9]|1[0-2])$", lambda f: f"{_MONTHS[int(f[2]) - 1]} {f[1]}", text
    )
    text = re.sub(rf"(?i)\b{_MONTH}", lambda found: found[0].capitalize(), text)
    text = re.sub(
        rf"(?i)\b(?:{_DAY}|{_MONTH})", lambda f: _in_full(f[0]), read_dates(read_days(text))
    )
    return re.sub(r"(?<=[a-z])\.(?= \d|,)", "", text)


def read_days(text: str) -> str:
    """Alone, "Sun" or "Jan" may be a name. In a row of them, or before a time, it is not."""
    several = rf"\b(?:{_ANY_DAY}(?:\.?{_JOINT}{_ANY_DAY})+|{_MONTH}(?:\.?{_JOINT}{_MONTH})+){STOP}"
    before_time = rf"\b{_ANY_DAY}\.?(?=[:,]? (?:\d|closed|the \w+ of|{_MONTH}))"
    return re.sub(f"{several}|{before_time}", _days, text)


def read_dates(text: str) -> str:
    text = re.sub(
        r"(?<=\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)[:.\d]*Z?(?:[+-]\d\d:\d\d)?", r" at \1", text
    )
    text = re.sub(r"(?<=\d{4}-\d\d-\d\d) at 00:00", "", text)
    text = re.sub(r"(?<=[-/]\d\d) ?– ?(?=\d{4}-)|(?<=/\d{4}) ?[-–] ?(?=\d\d?/)", " to ", text)
    text = re.sub(rf"\b({_YEAR})([-/.])(\d\d?)\2(\d\d?)\b", _year_first, text)
    text = re.sub(rf"(?<![\w.])(\d\d?)([-/.])(\d\d?)\2({_YEAR}|(?<=/)\d\d)\b", _year_last, text)
    month, last = rf"(?P<month>{_MONTH}){STOP}", rf"(?:{DASH}(?P<last>\d\d?)(?:st|nd|rd|th)?)?"
    year = rf"(?:(?:,? |-)(?P<year>{_YEAR}|(?<=-)\d\d)\b(?!:))?"
    if re.search(_MONTH, text):
        day_first = rf"(?:\bthe )?{_START}{_DAY_OF_MONTH}{last}(?: of |[ -]){month}{year}"
        text = re.sub(day_first, _written, text)
        month_first = rf"\b{month} {_DAY_OF_MONTH}{last}\b(?![:.]\d|{_HALF}){year}"
        text = re.sub(month_first, _written, text)
        text = re.sub(
            rf"\b{month} ({_YEAR})\b", lambda f: f"{_in_full(f[1])} {in_pairs(f[2])}", text
        )
        text = re.sub(r"(?<=[a-z]) ?[-–] ?(?=the \S+ of )", " to ", text)
    return text


def read_times(text: str) -> str:
    text = re.sub(r"\b24 ?[/x] ?7\b", "twenty-four seven", text)
    text = re.sub(rf"{_START}({_CLOCK}|{_BARE_CLOCK}){_TO}({_CLOCK})", _span, text)
    text = re.sub(rf"(?<=noon){DASH}(?=\d)|{DASH}(?=noon|midnight|late\b)", " to ", text)
    return re.sub(_START + _CLOCK, lambda found: _time(*_clock(found[0])), text)


def read_years(text: str) -> str:
    """Those that the words around them show to be years."""
    text = re.sub(r"\b(\d\d)?([1-9]0|(?<=\d\d)00)['’]?s\b", _decade, text)
    text = re.sub(
        rf"(?<![\w.,$£€])((?:19|20)\d\d){DASH}((?:19|20)\d\d)\b(?! ?[^\s,.;])",
        lambda found: f"{in_pairs(found[1])} to {in_pairs(found[2])}",
        text,
    )
    cue = r"(?i:in|since|until|before|after|circa|built|founded|established|year(?: is)?)"
    return re.sub(rf"\b({cue}) ({_YEAR})\b(?![.,]\d)", lambda f: f"{f[1]} {in_pairs(f[2])}", text)


def _in_full(short: str) -> str:
    start = short[:3].capitalize()
    return str(next(name for name in (*WORDS["days"], *_MONTHS) if name.startswith(start)))


def _days(found: re.Match[str]) -> str:
    said = re.sub(DASH, " to ", found[0].replace(".", "").replace("thru", "through"))
    said = re.sub(r" ?[,/&] ?", ", ", re.sub(r" ?[,/&] ?(?=[^,/&]*$)", " and ", said))
    said = re.sub(rf"\b(?:{_ANY_DAY}|{_MONTH})", lambda each: _in_full(each[0]), said)
    return f"{said}," if re.match(r" \d", found.string[found.end() :]) else said


def _date(day: str, month: str, year: str | None) -> str:
    return f"the {ordinal(day)} of {month}" + (f" {in_pairs(year)}" if year else "")


def _written(found: re.Match[str]) -> str:
    month = _in_full(found["month"])
    if found["last"]:
        return f"the {ordinal(found['day'])} to {_date(found['last'], month, found['year'])}"
    return _date(found["day"], month, found["year"])


def _year_first(found: re.Match[str]) -> str:
    year, _, month, day = found.groups()
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return found[0]
    return _date(day, _MONTHS[int(month) - 1], year)


def _year_last(found: re.Match[str]) -> str:
    first, second, year = int(found[1]), int(found[3]), found[4]
    month, day = sorted((first, second))
    if len(year) == 4 and 1 <= month <= 12 and (12 < day <= 31 or day == month):
        return _date(str(day), _MONTHS[month - 1], year)
    # Either number could be the month.
    return f"{cardinal(str(first))}, {cardinal(str(second))}, {in_pairs(year)}"


def _decade(found: re.Match[str]) -> str:
    return re.sub(r"y$", "ie", in_pairs((found[1] or "") + found[2])) + "s"


def _clock(written: str) -> tuple[int, int, bool]:
    """The hour of 24, the minute, and whether the writer said which half of the day it is."""
    found = re.match(r"(\d\d??)(?:[:.h]?(\d\d))?(?!\d)", written)
    assert found
    hour, half = int(found[1]), re.search(r"(?i)[ap]", written)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half[0] in "pP" else 0)
    return hour, int(found[2] or 0), bool(half)


def _face(hour: int, minute: int) -> str:
    said = cardinal(str(hour % 12 or 12))
    return f"{said} {'oh ' if minute < 10 else ''}{cardinal(str(minute))}" if minute else said


def _time(hour: int, minute: int, with_half: bool) -> str:
    if hour % 12 == 0 and not minute:
        return "noon" if hour == 12 else "midnight"
    if with_half or not 1 <= hour <= 12:
        return f"{_face(hour, minute)} {'P' if 12 <= hour < 24 else 'A'} M"
    return _face(hour, minute) + ("" if minute else " o'clock")


def _span(found: re.Match[str]) -> str:
    start, end = _clock(found[1]), _clock(found[2])
    on_24_hour_clock = max(start[0], end[0]) > 12 or found[2].startswith("0")
    is_daytime = 6 <= start[0] <= 14 and 0 <= end[0] - start[0] < 12 and end[0] < 20

    def say(hour: int, minute: int, with_half: bool) -> str:
        if with_half or (on_24_hour_clock and not is_daytime and not (start[2] or end[2])):
            return _time(hour, minute, with_half=True)
        return _face(hour, minute)

    return f"{say(*start)} to {say(*end)}"
