"""The ways to say a number."""

import re
from functools import lru_cache

NUMBER = r"(?:\d{1,3}(?:,\d{2,3})*,\d{3}(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
# A longer number is a code.
_MOST_DIGITS = 12


@lru_cache(maxsize=4096)
def _words(number: int, form: str = "cardinal") -> str:
    # It loads every language that it has, so it waits for the first number.
    from num2words import num2words  # type: ignore[import-untyped]

    return str(num2words(number, to=form)).replace(",", "")


def digit_by_digit(text: str) -> str:
    return re.sub(r"\d+", lambda found: " ".join(_words(int(each)) for each in found[0]), text)


def cardinal(written: str) -> str:
    """1449 is "fourteen hundred and forty-nine"."""
    whole, _, decimals = written.replace(",", "").partition(".")
    if len(whole) > _MOST_DIGITS or (whole.startswith("0") and whole != "0"):
        said = digit_by_digit(whole)
    elif 1100 <= (number := int(whole or 0)) < 2000:
        hundreds, rest = divmod(number, 100)
        said = f"{_words(hundreds)} hundred" + (f" and {_words(rest)}" if rest else "")
    else:
        said = _words(number)
    decimals = decimals.rstrip("0")
    return f"{said} point {digit_by_digit(decimals)}" if decimals else said


def ordinal(digits: str) -> str:
    return _words(int(digits), "ordinal")


def in_pairs(digits: str) -> str:
    """As years, house numbers and models are said: "nineteen oh five", "two forty"."""
    if len(digits) > 4 or digits.startswith("0"):
        return digit_by_digit(digits)
    return _words(int(digits), "year").replace("oh-", "oh ")


def fraction(above: int, below: int) -> str:
    part = {2: "half", 4: "quarter"}.get(below) or _words(below, "ordinal")
    if above == 1:
        return f"{'an' if part.startswith('e') else 'a'} {part}"
    return f"{_words(above)} {part}s"
