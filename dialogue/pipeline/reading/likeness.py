"""Words that no list has, linked to a value or a column by what the encoder takes them to mean."""

from functools import cache, cached_property

import numpy as np

from dialogue.domains.domain import Domain
from dialogue.encoder import Encoder
from dialogue.pipeline.reading.concepts import concepts
from dialogue.pipeline.reading.practice import practice_source

_VALUE_LIKENESS, _COLUMN_LIKENESS = 0.62, 0.42
# Each takes a millisecond to encode.
_MOST_VALUES = 300


class Likeness:
    def __init__(
        self, domain: Domain, meanings: dict[str, tuple[str, str]], encoder: Encoder
    ) -> None:
        self._domain, self._meanings, self._encoder = domain, meanings, encoder

    def value(self, words: str) -> tuple[str, str] | None:
        """A slot and a value, which is empty for a yes/no slot."""
        targets, vectors = self._values
        likeness = vectors @ self._encoder.meaning(words)
        best = int(likeness.argmax())
        return targets[best] if likeness[best] > _VALUE_LIKENESS else None

    def column(self, words: str) -> str:
        slots, vectors = self._columns
        likeness = vectors @ self._encoder.meaning(words)
        best = int(likeness.argmax())
        return slots[best] if likeness[best] > _COLUMN_LIKENESS else ""

    @cached_property
    def _values(self) -> tuple[list[tuple[str, str] | None], np.ndarray]:
        """Concepts that the table lacks stand here too, so that no dish goes to its neighbour."""
        domain = self._domain
        own = [
            (value.lower(), (slot, value))
            for slot, values in domain.spoken_values.items()
            for value in values[:_MOST_VALUES]
            if slot not in domain.measures and domain.topics[slot] not in ("area", "brand")
        ]
        own += [(each.label, (slot, "")) for slot, each in domain.slots.items() if each.yes_no]
        keys, known = _concept_vectors(self._encoder)
        vectors = np.vstack([*(self._encoder.meaning(words) for words, _ in own), known])
        return [*(target for _, target in own), *map(self._meanings.get, keys)], vectors

    @cached_property
    def _columns(self) -> tuple[list[str], np.ndarray]:
        domain = self._domain
        named = [(name, slot) for slot in domain.requestable for name in domain.slots[slot].names]
        named += [(detail, "") for detail in practice_source()["unknown_details"]]
        vectors = np.array([self._encoder.meaning(name) for name, _ in named])
        return [slot for _, slot in named], vectors


@cache
def _concept_vectors(encoder: Encoder) -> tuple[list[str], np.ndarray]:
    named = [
        (key, word) for key, each in concepts().items() for word in (each.values[0], *each.words)
    ]
    return [key for key, _ in named], np.array([encoder.meaning(word) for _, word in named])
