"""Columns that have an order: amounts, such as a price, and scales, such as a price range."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from dialogue.domains.glossary import read_toml
from dialogue.domains.wishes import whole
from dialogue.domains.wording import SlotWording

_AMOUNT = re.compile(
    r"(?P<before>[$£€¥₹]?) ?(?P<number>-?(?:\d{1,3}(?:,\d{3})+|\d{1,12})(?:\.\d+)?)"
    r"(?P<after> ?[$£€¥₹%\"]?(?:[ /°]{0,2}[^\W\d_]+){0,3})"
)
_NUMERIC_SHARE = 0.8
# These are written in digits, but are no amounts.
_CODES = ("name", "phone", "postcode", "address")
_TOPICS_OF_KINDS = {"link": "website", "text": "text", "date": "date", "internal": "", "yes_no": ""}
_TOPICS_OF_KINDS |= {kind: kind for kind in ("phone", "postcode", "address", "hours")}
# A "floor area" is no part of town, and "battery hours" are no opening hours.
_NO_AMOUNTS = (*_CODES, "website", "area", "landmark", "food", "meal", "brand", "hours", "type")


@dataclass(frozen=True)
class Measure:
    # From each cell to its amount, in the first unit of its kind; or to its rank on a scale.
    numbers: dict[str, float]
    # From each of those numbers to how it is said.
    said: dict[float, str]
    is_scale: bool = False
    # A kind of unit, such as "money"; or else the word that follows its numbers, or "".
    unit: str = ""

    @cached_property
    def ranked(self) -> list[float]:
        return sorted(self.said)

    @cached_property
    def cells(self) -> dict[float, str]:
        return {number: cell for cell, number in reversed(self.numbers.items())}

    def say(self, number: float) -> str:
        """In the form of the nearest cell."""
        if number in self.said:
            return self.said[number]
        below = max(0, bisect(self.ranked, number) - 1)
        models = (self.said[each] for each in (*self.ranked[below : below + 3], self.ranked[0]))
        # Neither "free" nor "1 star" shows how another amount is said.
        forms = [found for model in models if (found := _AMOUNT.fullmatch(model))]
        found = min(forms, key=lambda each: each["number"] == "1")
        amount = whole(round(number / _unit(found)[1], 2))
        written = f"{amount:.2f}" if self.unit == "money" and amount % 1 else amount
        return f"{found['before']}{written}{found['after']}"


@cache
def knowledge() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("measures.toml"))


@cache
def units() -> dict[str, tuple[str, float]]:
    """From a unit's spelling to its kind and size."""
    return {
        word: (kind, size)
        for kind, sizes in knowledge()["units"].items()
        for spellings, size in sizes.items()
        for word in spellings.split()
    }


def topic_of(wording: SlotWording) -> str:
    """What a column is about, such as "price" for a weekly rent; or ""."""
    if wording.yes_no or wording.kind in _TOPICS_OF_KINDS:
        return _TOPICS_OF_KINDS.get(wording.kind or "", "")
    return topic_in(
        wording.label, _NO_AMOUNTS if wording.kind == "amount" else ("name",) * bool(wording.kind)
    )


def topic_in(label: str, but: Sequence[str] = ()) -> str:
    own, topics = set(re.findall(r"[a-z]+", label.lower())), knowledge()["topics"].items()
    return next((t for t, words in topics if t not in but and own.intersection(words.split())), "")


def measure_of(wording: SlotWording, cells: Iterable[str]) -> Measure | None:
    if wording.kind not in (None, "amount", "scale") or wording.yes_no or wording.spell:
        return None
    said = {cell: wording.say(cell) for cell in cells}
    if wording.order:
        return _scale(said, [[value.lower() for value in wording.order]])
    if topic_of(wording) in _CODES:
        return None
    return _amount(said, wording.kind == "amount") or _scale(said, knowledge()["scales"].values())


def _amount(said: dict[str, str], declared: bool) -> Measure | None:
    parsed = {cell: found for cell, text in said.items() if (found := _AMOUNT.fullmatch(text))}
    if not parsed:
        return None
    ((unit, count),) = Counter(_unit(found)[0] for found in parsed.values()).most_common(1)
    free = {cell: 0.0 for cell in said if cell.lower() == "free" and unit in ("money", "")}
    if count + len(free) < _NUMERIC_SHARE * len(said) and not declared:
        return None
    numbers = {
        cell: whole(float(found["number"].replace(",", "")) * _unit(found)[1])
        for cell, found in parsed.items()
        if _unit(found)[0] == unit
    }
    numbers |= free
    return Measure(numbers, {number: said[cell] for cell, number in numbers.items()}, unit=unit)


def _unit(found: re.Match[str]) -> tuple[str, float]:
    word = found["before"] or next(iter(found["after"].lower().split()), "")
    return units().get(word, (word.removesuffix("s"), 1))


def _scale(said: dict[str, str], scales: Iterable[list[str]]) -> Measure | None:
    for scale in scales:
        ranks = {word: rank for rank, equals in enumerate(scale) for word in equals.split(", ")}
        ranks = {word.replace("-", " "): rank for word, rank in ranks.items()}
        spelt = {cell: cell.lower().replace("-", " ") for cell in said}
        if len(said) > 1 and all(each in ranks for each in spelt.values()):
            numbers: dict[str, float] = {cell: ranks[each] for cell, each in spelt.items()}
            return Measure(numbers, {numbers[cell]: said[cell] for cell in said}, is_scale=True)
    return None
