"""Each number as one token, in digits, whether it was "800", "twelve hundred" or "a grand"."""

import re
from collections.abc import Sequence
from functools import lru_cache

from text_to_num import text2num

from dialogue.domains.measures import units
from dialogue.domains.wishes import number_text
from dialogue.pipeline.understanding.concepts import small_words
from dialogue.words import Token, tokenise

_DIGITS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")
_NUMBER_WORD = re.compile(
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|million"
    "|(thir|four|fif|six|seven|eigh|nine)teen|(twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_MULTIPLES = {"k": 1000, "grand": 1000, "thousand": 1000, "million": 1_000_000}
# These stay words, since they are as often something else.
_COUNTS = {"single": 1, "couple": 2, "pair": 2, "dozen": 12}
_LONGEST = 8
# Past this, a turn is cut short: it bounds the work that one turn can cause.
_MOST_WORDS = 100


def with_numbers(text: str) -> list[Token]:
    tokens, merged, start = tokenise(text, _MOST_WORDS), [], 0
    said = [token.word for token in tokens]
    while start < len(tokens):
        end, number = start + 1, None
        if said[start] in ("a", "half") or _starts_number(said[start]):
            stop = next((at + 1 for at in range(start, len(said)) if tokens[at].pause), None)
            end, number = _number_at(said[:stop], start)
        if number is None:
            merged.append(tokens[start]._replace(number=_COUNTS.get(said[start])))
        else:
            written = " ".join(token.written for token in tokens[start:end])
            merged.append(Token(number_text(number), written, tokens[end - 1].pause, number))
        start = end
    return _with_cents(merged)


def _with_cents(tokens: list[Token]) -> list[Token]:
    """As in "twelve pounds fifty", but not in "twelve pounds, fifty seats"."""
    for at in reversed(range(len(tokens) - 2)):
        whole, unit, cents, after, *_ = [*tokens[at : at + 4], Token("", ""), Token("", "")]
        if whole.number and cents.number in range(10, 100) and not cents.written.isdigit():
            is_money = not unit.pause and units().get(unit.word, ("",))[0] == "money"
            if is_money and (cents.pause or not after.word or after.word in small_words()):
                number = whole.number + (cents.number or 0) / 100
                amount = Token(number_text(number), whole.written, "", number)
                tokens[at : at + 3] = amount, unit._replace(pause=cents.pause)
    return tokens


@lru_cache(maxsize=20_000)
def _starts_number(word: str) -> bool:
    return bool(_DIGITS.fullmatch(word) or _NUMBER_WORD.fullmatch(word))


def _number_at(words: Sequence[str], start: int) -> tuple[int, float | None]:
    end, number = _whole_number(words, start)
    if number is None:
        return start + 1, None
    if words[start].isalpha() and 0 < (hundreds := number % 1000) <= 20:
        # People leave out the "hundred": "seven fifty", "one thousand two forty eight".
        after, rest = _whole_number(words, end)
        if rest is not None and 10 <= rest < 100 and words[end].isalpha():
            return after, number + 99 * hundreds + rest
    return _with_ending(words, end, number)


def _whole_number(words: Sequence[str], start: int) -> tuple[int, float | None]:
    word, following = [*words[start : start + 2], "", ""][:2]
    if _DIGITS.fullmatch(word):
        return start + 1, float(word)
    if (word, following) == ("half", "a"):
        return start + 2, 0.5
    if word == "a" and following in ("grand", "terabyte", "kilo", "mile"):
        return start + 1, 1
    for end in range(min(start + _LONGEST, len(words)), start, -1):
        said = words[start:end]
        # "Eight hundred and twelve hundred" is two numbers.
        cut_short = "and" in said and "".join(words[end : end + 1]) in ("hundred", "thousand")
        spelt = all(_NUMBER_WORD.fullmatch(each) or each == "and" for each in said)
        if spelt and "and" not in (said[0], said[-1]) and not cut_short:
            try:
                return end, text2num(" ".join(said), "en")
            except ValueError:
                continue
    return start, None


def _with_ending(words: Sequence[str], end: int, number: float) -> tuple[int, float]:
    rest = [*words[end : end + 3], "", ""]
    if rest[:3] == ["and", "a", "half"]:
        return _with_ending(words, end + 3, number + 0.5)
    if rest[0] == "point":
        after, decimals = _whole_number(words, end + 1)
        if decimals is not None:
            return _with_ending(words, after, number + float(f"0.{decimals:.0f}"))
    if rest[1] in _MULTIPLES and units().get(rest[0], ("",))[0] == "money":
        # "$2k" has become "2 dollars k".
        return end, number * _MULTIPLES[rest[1]]
    if rest[0] in _MULTIPLES:
        return end + 1, number * _MULTIPLES[rest[0]]
    return end, number
