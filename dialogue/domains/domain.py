"""A domain: a table, which columns a caller may search by and ask for, and its wording."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import TypeAdapter

from dialogue.acts import DONTCARE, NAME
from dialogue.domains.wording import SlotWording, listed


@dataclass(frozen=True)
class Domain:
    """Everything is resolved, so a stored copy speaks the same way in later releases."""

    name: str
    # A row leaves out the cells that it lacks. Rows are known by position: names may repeat.
    entities: tuple[dict[str, str], ...]
    informable: dict[str, tuple[str, ...]]
    requestable: tuple[str, ...]
    nouns: tuple[str, ...]
    plural: str
    notice: str
    slots: dict[str, SlotWording]
    replies: dict[str, tuple[str, ...]]
    # Names that callers may ask about although no row has them.
    other_names: tuple[str, ...] = ()
    # Columns that callers may ask for, but that no task tells them to.
    not_in_tasks: tuple[str, ...] = ()
    # The searchable slots, by how evenly they divide the table.
    by_entropy: tuple[str, ...] = ()
    format: Literal[1] = 1

    @cached_property
    def ranked(self) -> dict[str, tuple[str, ...]]:
        """`informable`, with the most telling slots first."""
        return {slot: self.informable[slot] for slot in self.by_entropy or self.informable}

    @cached_property
    def spoken_values(self) -> dict[str, tuple[str, ...]]:
        """`informable`, without the yes/no slots: nobody says their values."""
        return {slot: each for slot, each in self.informable.items() if not self.slots[slot].yes_no}

    @cached_property
    def names(self) -> tuple[str, ...]:
        own = dict.fromkeys(entity[NAME] for entity in self.entities)
        return (*own, *self.other_names)

    @cached_property
    def _rows_with(self) -> dict[tuple[str, str], frozenset[int]]:
        rows: dict[tuple[str, str], set[int]] = {}
        for row, entity in enumerate(self.entities):
            for slot in (NAME, *self.informable):
                if slot in entity:
                    rows.setdefault((slot, entity[slot]), set()).add(row)
        return {cell: frozenset(found) for cell, found in rows.items()}

    @cached_property
    def _all_rows(self) -> frozenset[int]:
        return frozenset(range(len(self.entities)))

    def matching(self, constraints: Mapping[str, str]) -> frozenset[int]:
        """The rows that meet every constraint."""
        rows = self._all_rows
        for slot, value in constraints.items():
            if value != DONTCARE:
                rows &= self._rows_with.get((slot, value), frozenset())
        return rows

    def describe(self, constraints: Mapping[str, str], article: bool = True) -> str:
        """A noun phrase, such as "a cheap restaurant serving Thai food"."""
        before, after = [], []
        for slot in self.informable:
            wording, value = self.slots[slot], constraints.get(slot, DONTCARE)
            if value == DONTCARE:
                continue
            if wording.adjective:
                before.append(wording.say(value))
            else:
                after.append(wording.fill(wording.modifier, value))
        clauses = [each for each in after if each.startswith(("that ", "whose "))]
        after = [each for each in after if each not in clauses]
        phrase = " ".join([*before, self.nouns[0], *after, listed(clauses)]).strip()
        return f"{'an' if phrase[0].lower() in 'aeiou' else 'a'} {phrase}" if article else phrase

    def to_bytes(self) -> bytes:
        return _JSON.dump_json(self)

    @staticmethod
    def from_bytes(content: bytes) -> "Domain":
        return _JSON.validate_json(content)


_JSON = TypeAdapter(Domain)
