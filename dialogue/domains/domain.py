"""A domain: a table, which columns a caller may search by and ask for, and its wording."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

from pydantic import TypeAdapter

from dialogue.acts import NAME
from dialogue.domains.describing import NounPhrase
from dialogue.domains.glossary import usual_replies
from dialogue.domains.measures import Measure, measure_of, topic_of
from dialogue.domains.search import Search
from dialogue.domains.wishes import Wish, is_plain, read_wish
from dialogue.domains.wording import SlotWording, listed, with_article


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
    def measures(self) -> dict[str, Measure]:
        """The columns that have an order, of those that can be searched or asked for."""
        asked = (slot for slot in self.requestable if slot not in self.not_in_tasks)
        found = {
            slot: measure_of(self.slots[slot], self.informable.get(slot) or self._cells(slot))
            for slot in (*self.informable, *asked)
        }
        return {slot: measure for slot, measure in found.items() if measure}

    def _cells(self, slot: str) -> Iterator[str]:
        yield from dict.fromkeys(entity[slot] for entity in self.entities if slot in entity)

    @cached_property
    def amounts(self) -> tuple[str, ...]:
        """Columns that take wishes for their size, although the system never asks for one."""
        return tuple(slot for slot in self.measures if slot not in self.informable)

    @cached_property
    def wishable(self) -> tuple[str, ...]:
        return (*self.informable, *self.amounts)

    @cached_property
    def topics(self) -> dict[str, str]:
        return {slot: topic_of(wording) for slot, wording in self.slots.items()}

    def twins(self, slot: str) -> list[str]:
        """It, and any other measure of the same thing: a price and a price range."""
        if slot not in self.measures or not self.topics[slot]:
            return [slot]
        same = (each for each in self.measures if self.topics[each] == self.topics[slot])
        scale = self.measures[slot].is_scale
        return [each for each in same if each == slot or self.measures[each].is_scale != scale]

    @cached_property
    def _search(self) -> Search:
        return Search(self.entities, self.slots, self.measures)

    def matching(self, wishes: Mapping[str, str]) -> frozenset[int]:
        """The rows that meet every wish. An empty cell meets none."""
        return self._search.matching(wishes)

    def at_extreme(self, rows: Iterable[int], slot: str, end: str) -> frozenset[int]:
        return self._search.at_extreme(rows, slot, end)

    def counts(self, slot: str, rows: frozenset[int]) -> Counter[str]:
        """How many of these rows have each of the slot's values."""
        return self._search.counts(slot, rows)

    def values_of(self, row: int, slot: str) -> list[str]:
        """None, one, or a list's items."""
        entity = self.entities[row]
        return self.slots[slot].items(entity[slot]) if slot in entity else []

    def one_value(self, slot: str, text: str) -> str:
        """For formats that hold no wider wish. "The cheapest" of a scale is "cheap"; else ""."""
        if is_plain(text):
            return text
        wish, measure = read_wish(text), self.measures.get(slot)
        if not (measure and measure.is_scale and wish == Wish(extreme=wish.extreme)):
            return ""
        return (min if wish.extreme == "lowest" else max)(
            measure.numbers, key=measure.numbers.__getitem__
        )

    def number(self, row: int, slot: str) -> float | None:
        measure = self.measures.get(slot)
        return measure.numbers.get(self.entities[row].get(slot, "")) if measure else None

    def describe(
        self, wishes: Mapping[str, str], article: bool = True, plural: bool = False
    ) -> str:
        """A noun phrase, such as "a cheap restaurant serving Thai food"."""
        parts = NounPhrase()
        for slot in filter(wishes.__contains__, self.wishable):
            parts.add(self.slots[slot], read_wish(wishes[slot]), self.measures.get(slot))
        if unwanted := read_wish(wishes.get(NAME, "")).none_of:
            parts.after.append(f"other than {listed(list(unwanted), 'or')}")
        phrase = parts.around(self.plural if plural else self.nouns[0], plural)
        if plural or not article:
            return phrase
        if any(read_wish(text).extreme for text in wishes.values()):
            return f"the {phrase}"
        return with_article(phrase)

    def wish_in_words(self, slot: str, text: str) -> str:
        """As it follows "you'd like"."""
        wording = self.slots[slot]
        return wording.fill(wording.wish, text) if is_plain(text) else self.describe({slot: text})

    def __getstate__(self) -> dict[str, object]:
        """Another process builds its own indexes."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def to_bytes(self) -> bytes:
        return _JSON.dump_json(self)

    @staticmethod
    def from_bytes(content: bytes) -> "Domain":
        """It keeps its own wording, and takes the usual one for replies that it has none for."""
        domain = _JSON.validate_json(content)
        return replace(domain, replies=usual_replies() | domain.replies)


_JSON = TypeAdapter(Domain)
