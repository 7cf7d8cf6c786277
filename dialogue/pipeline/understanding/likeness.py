"""Words that no list has, linked to a value or a column by what the encoder takes them to mean."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.concepts import small_words
from dialogue.pipeline.understanding.encoder import Encoder
from dialogue.pipeline.understanding.lexicon import SURE, Mention
from dialogue.pipeline.understanding.phrases import Sense, columns_of, worded_values

_LEAST_FOR_VALUE, _LEAST_FOR_COLUMN = 0.42, 0.3
# Of one column's values, since each takes a millisecond to encode; and of those, for one word.
_MOST_VALUES, _NEAREST = 300, 2


class Likeness:
    def __init__(self, domain: Domain, encoder: Encoder) -> None:
        self._encoder = encoder
        known = [
            (name.lower(), Sense("likeness", slot))
            for slot in columns_of(domain)
            for name in domain.slots[slot].names
        ]
        known += (
            (value.lower(), Sense("likeness", slot, value))
            for slot, values in worded_values(domain).items()
            for value in values[:_MOST_VALUES]
        )
        self._senses = [sense for _, sense in known]
        self._vectors = np.array([encoder.meaning(phrase) for phrase, _ in known])
        self._near = lru_cache(maxsize=20_000)(self._senses_near)

    def mentions(self, said: Sequence[str], found: Sequence[Mention]) -> Iterator[Mention]:
        """`found` is what the lexicon made of the same words."""
        known = (each for each in found if each.sense.match in SURE and each.sense.value)
        taken = {at for each in known for at in range(each.start, each.end)}
        free = [
            at not in taken and word.isalpha() and word not in small_words()
            for at, word in enumerate(said)
        ]
        for start in range(len(said)):
            for end in (start + 1, start + 2):
                if end <= len(said) and all(free[start:end]):
                    near = self._near(tuple(said[start:end]))
                    yield from (Mention(start, end, sense) for sense in near)

    def _senses_near(self, span: tuple[str, ...]) -> list[Sense]:
        vector = np.sum([self._encoder.meaning(word) for word in span], axis=0)
        likeness = self._vectors @ (vector / np.linalg.norm(vector))
        close = np.flatnonzero(likeness > _LEAST_FOR_COLUMN)
        columns: dict[tuple[str, bool], Sense] = {}
        values = []
        for place in close[np.argsort(-likeness[close])].tolist():
            sense = self._senses[place]._replace(strength=float(likeness[place]))
            if sense.value and sense.strength > _LEAST_FOR_VALUE:
                values.append(sense)
            # A word that is like one of its values may be one that the column lacks.
            about = sense._replace(match="lacking", value="") if sense.value else sense
            columns.setdefault((sense.slot, bool(sense.value)), about)
        return [*values[:_NEAREST], *columns.values()]
