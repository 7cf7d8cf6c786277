"""Finding the rows that meet wishes. A column is indexed when it is first needed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache

import numpy as np

from dialogue.acts import DONTCARE
from dialogue.domains.measures import Measure
from dialogue.domains.wishes import HOLDS, is_plain, read_wish
from dialogue.domains.wording import SlotWording

Rows = frozenset[int]
_NONE: Rows = frozenset()
# Each may hold every row.
_WISHES_KEPT = 64


class Search:
    def __init__(
        self,
        entities: Sequence[Mapping[str, str]],
        slots: Mapping[str, SlotWording],
        measures: Mapping[str, Measure],
    ) -> None:
        self._entities, self._slots, self._measures = entities, slots, measures
        self._all = frozenset(range(len(entities)))
        self._rows_by_value, self._numbers = cache(self._index), cache(self._number_column)
        self._meeting = lru_cache(_WISHES_KEPT)(self._meet)

    def matching(self, wishes: Mapping[str, str]) -> Rows:
        rows, ends = self._all, {}
        for slot, text in wishes.items():
            if not is_plain(text):
                rows, ends[slot] = rows & self._meeting(slot, text), read_wish(text).extreme
            elif text != DONTCARE:
                rows &= self._rows_by_value(slot).get(text, _NONE)
        for slot in sorted(ends):
            rows = self.at_extreme(rows, slot, ends[slot]) if ends[slot] else rows
        return rows

    def at_extreme(self, rows: Iterable[int], slot: str, end: str) -> Rows:
        places = np.fromiter(rows, int)
        numbers = self._numbers(slot)[places]
        best = (np.fmin if end == "lowest" else np.fmax).reduce(numbers, initial=np.nan)
        return frozenset(places[numbers == best].tolist())

    def counts(self, slot: str, rows: Rows) -> Counter[str]:
        indexed = self._rows_by_value(slot).items()
        return Counter({value: n for value, own in indexed if (n := len(own & rows))})

    def _meet(self, slot: str, text: str) -> Rows:
        wish = read_wish(text)
        if wish.bounds or wish.extreme:
            numbers = self._numbers(slot)
            within = [HOLDS[kind](numbers, limit) for kind, limit in wish.bounds.items()]
            rows = frozenset(np.flatnonzero(np.all([~np.isnan(numbers), *within], axis=0)).tolist())
        else:
            rows = _NONE.union(*self._rows_by_value(slot).values())

        def having(values: Sequence[str]) -> list[Rows]:
            return [self._rows_by_value(slot).get(value, _NONE) for value in values]

        if wish.any_of:
            rows &= _NONE.union(*having(wish.any_of))
        return rows.intersection(*having(wish.all_of)).difference(*having(wish.none_of))

    def _index(self, slot: str) -> dict[str, Rows]:
        rows = defaultdict(list)
        for row, entity in enumerate(self._entities):
            for value in self._slots[slot].items(entity[slot]) if slot in entity else ():
                rows[value].append(row)
        return {value: frozenset(found) for value, found in rows.items()}

    def _number_column(self, slot: str) -> np.ndarray:
        """NaN where a row has no amount."""
        known = self._measures[slot].numbers if slot in self._measures else {}
        return np.fromiter((known.get(e.get(slot, ""), np.nan) for e in self._entities), float)
