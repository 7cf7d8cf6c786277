"""Finding numbers in a turn, in digits or in words: "800", "twelve hundred", "a grand"."""

import re
from collections.abc import Iterator, Sequence

from text_to_num import text2num

from dialogue.domains.measures import units

_DIGITS = re.compile(r"\d{1,9}(\.\d+)?")
_THOUSANDS = ("k", "grand", "thousand")
_LONGEST = 8
_NUMBER_WORDS = frozenset(
    [
        "zero",
        "one",
        "two",
        "three",
        "four",
        "five",
        "six",
        "seven",
        "eight",
        "nine",
        "ten",
        "eleven",
        "twelve",
        "thirteen",
        "fourteen",
        "fifteen",
        "sixteen",
        "seventeen",
        "eighteen",
        "nineteen",
        "twenty",
        "thirty",
        "forty",
        "fifty",
        "sixty",
        "seventy",
        "eighty",
        "ninety",
        "hundred",
        "thousand",
        "million",
    ]
)


def numbers_in(words: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """The start, end and value of each."""
    start = 0
    while start < len(words):
        end, number = _whole_number(words, start)
        if number is None:
            start += 1
            continue
        end, number = _with_ending(words, end, number)
        yield start, end, number
        start = end


def _whole_number(words: Sequence[str], start: int) -> tuple[int, float | None]:
    word, following = words[start], "".join(words[start + 1 : start + 2])
    if _DIGITS.fullmatch(word):
        return start + 1, float(word)
    if word == "half" and following == "a":
        return start + 2, 0.5
    if word == "a" and (following in ("grand", "terabyte", "kilo")):
        return start + 1, 1
    if word not in _NUMBER_WORDS:
        return start, None
    for end in range(min(start + _LONGEST, len(words)), start, -1):
        said = words[start:end]
        # "Eight hundred and twelve hundred" is two numbers.
        cut_short = "and" in said and "".join(words[end : end + 1]) in ("hundred", "thousand")
        if said[-1] != "and" and _NUMBER_WORDS.issuperset(set(said) - {"and"}) and not cut_short:
            try:
                return end, text2num(" ".join(said), "en")
            except ValueError:
                continue
    return start, None


def _with_ending(words: Sequence[str], end: int, number: float) -> tuple[int, float]:
    rest = list(words[end : end + 3])
    if rest == ["and", "a", "half"]:
        return _with_ending(words, end + 3, number + 0.5)
    if rest[:1] == ["point"] and len(rest) > 1:
        after, decimals = _whole_number(words, end + 1)
        if decimals is not None:
            return _with_ending(words, after, number + float(f"0.{decimals:.0f}"))
    if len(rest) > 1 and rest[1] in _THOUSANDS and units().get(rest[0], ("",))[0] == "money":
        # "$2k" has become "2 dollars k".
        return end, number * 1000
    if rest[:1] and rest[0] in _THOUSANDS:
        return end + 1, number * 1000
    if rest[:1] and rest[0] in _NUMBER_WORDS and number < 20:
        # "Seven fifty" and "twelve ninety nine" are prices.
        after, tens = _whole_number(words, end)
        if tens is not None and 20 <= tens < 100:
            return after, 100 * number + tens
    return end, number
