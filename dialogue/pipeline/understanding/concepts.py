"""What `concepts.toml` knows of the world, and which of a domain's values that touches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dialogue.domains.domain import Domain
from dialogue.domains.glossary import read_toml
from dialogue.domains.measures import knowledge
from dialogue.words import joined, words


@dataclass(frozen=True)
class Concept:
    kind: str
    values: Sequence[str]
    words: Sequence[str]
    only_under: str = ""
    opposite: str = ""
    unspoken: bool = False


@cache
def _source() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("concepts.toml"))


@cache
def concepts() -> dict[str, Concept]:
    return {key: Concept(**entry) for key, entry in _source().items() if isinstance(entry, dict)}


@cache
def small_words() -> frozenset[str]:
    return frozenset(_source()["small_words"].split())


@cache
def degrees() -> dict[str, list[tuple[int, list[str]]]]:
    """From a word of degree to each direction that it may point in, with its topics."""
    found: dict[str, list[tuple[int, list[str]]]] = {}
    for sign, table in ((1, "higher"), (-1, "lower")):
        for spellings, topics in knowledge()[table].items():
            for word in spellings.split():
                found.setdefault(word, []).append((sign, topics))
    return found


@cache
def _by_spelling() -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for key, concept in concepts().items():
        for value in concept.values:
            keys.setdefault(joined(value), []).append(key)
    return keys


def concepts_in(domain: Domain) -> Iterator[tuple[str, str, str]]:
    """Each concept with a slot and value that stand for it. A yes/no slot's value is empty."""
    for slot, wording in domain.slots.items():
        spellings = [(value, value) for value in domain.spoken_values.get(slot, ())]
        spellings += [(name, "") for name in wording.names if wording.yes_no]
        for spelling, value in spellings:
            keys = _by_spelling().get(joined(spelling), [])
            if not keys and (wording.yes_no or wording.separator):
                parts = (key for word in words(spelling) for key in _by_spelling().get(word, ()))
                keys = [key for key in parts if concepts()[key].kind == "feature"]
            for key in keys:
                if concepts()[key].only_under in ("", domain.topics[slot]):
                    yield key, slot, value
