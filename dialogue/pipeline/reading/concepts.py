"""What `concepts.toml` knows of the world, and which of a domain's values that touches."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from dialogue.domains.domain import Domain
from dialogue.domains.glossary import read_toml
from dialogue.words import joined

# "Low" is cheap only in a column about price.
_ONLY_UNDER = {"cheap": "price", "moderate": "price", "expensive": "price"}
_ONLY_UNDER |= {"long_battery": "battery", "large_drive": "storage", "small_drive": "storage"}


@dataclass(frozen=True)
class Concept:
    kind: str
    # How a cell, or a yes/no column's name, may spell it.
    values: list[str]
    # Words that imply it.
    words: list[str]


@cache
def concepts() -> dict[str, Concept]:
    known = read_toml(Path(__file__).with_name("concepts.toml"))
    return {key: Concept(**entry) for key, entry in known.items()}


def meanings_in(domain: Domain) -> dict[str, tuple[str, str]]:
    """Each concept's slot and value, if the domain has it. A yes/no slot's value is left empty."""
    spellings: dict[str, list[tuple[str, str]]] = {}
    for slot in (*domain.informable, *domain.requestable):
        if domain.slots[slot].yes_no:
            for name in domain.slots[slot].names:
                spellings.setdefault(joined(name), []).append((slot, ""))
        for value in domain.spoken_values.get(slot, ()):
            spellings.setdefault(joined(value), []).append((slot, value))
    meanings: dict[str, tuple[str, str]] = {}
    for key, concept in concepts().items():
        for slot, value in (each for v in concept.values for each in spellings.get(joined(v), ())):
            if _ONLY_UNDER.get(key) in (None, domain.topics[slot]):
                meanings.setdefault(key, (slot, value))
    return meanings
