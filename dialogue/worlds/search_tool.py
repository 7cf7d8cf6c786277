"""The table as a tool for any agent. It takes the same wishes as our own system."""

import json
import math
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from rapidfuzz import process

from dialogue.acts import BOUND_KINDS, DONTCARE, EXTREME_KINDS, NAME
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import Wish, whole
from dialogue.domains.wording import listed
from dialogue.errors import InputError
from dialogue.words import loose, spoken_words
from dialogue.worlds.tools import Definition, Outcome, ToolLog, ToolUse

ROWS_SHOWN = 5
_VALUES_LISTED, _CELL_CHARACTERS, _NAME_WORDS = 120, 300, 12
_LISTS = ("any_of", "none_of", "all_of")


class SearchTool:
    changes_things = False

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._values = {NAME: {loose(name): name for name in domain.names}}
        self._rows: dict[str, list[int]] = {}
        for row, entity in enumerate(domain.entities):
            self._rows.setdefault(_spaced(entity[NAME]), []).append(row)
        for slot, values in domain.informable.items():
            wording = domain.slots[slot]
            own = {
                loose(form): value
                for value in values
                for form in (wording.say(value), *wording.synonyms.get(value, ()))
            } | {loose(each): each for each in values}
            if yes_no := wording.yes_no:
                own |= dict.fromkeys(("true", "yes"), yes_no.yes) | dict.fromkeys(
                    ("false", "no"), yes_no.no
                )
            self._values[slot] = own

    def named_in(self, replies: Iterable[str]) -> tuple[int, ...]:
        """The rows whose names stand in the replies, the latest last."""
        named: dict[int, None] = {}
        for reply in replies:
            words = _spaced(reply).split()
            runs = (
                " ".join(words[start:end])
                for start in range(len(words))
                for end in range(start + 1, min(start + _NAME_WORDS, len(words)) + 1)
            )
            # After a list, "it" is the first of them.
            for row in reversed([row for run in runs for row in self._rows.get(run, ())]):
                named.pop(row, None)
                named[row] = None
        return tuple(named)

    @cached_property
    def instructions(self) -> str:
        domain = self._domain
        columns = listed([domain.slots[slot].label for slot in domain.informable], "or")
        text = Path(__file__).with_name("search_prompt.txt").read_text(encoding="utf-8")
        return text.format(plural=domain.plural, columns=columns).strip()

    @cached_property
    def definitions(self) -> list[Definition]:
        domain = self._domain
        about = f"Find {domain.plural}. Leave out the columns that the caller does not mind about."
        properties = {slot: self._wish_schema(slot) for slot in (*domain.wishable, NAME)}
        parameters = {"type": "object", "properties": properties}
        return [{"name": "search", "description": about, "parameters": parameters}]

    def _wish_schema(self, slot: str) -> dict[str, Any]:
        domain, fields = self._domain, dict[str, Any]()
        about = domain.slots[slot].label if slot in domain.slots else slot
        if slot in self._values:
            kinds = _LISTS if slot != NAME and domain.slots[slot].separator else _LISTS[:2]
            fields |= {kind: {"type": "array", "items": {"type": "string"}} for kind in kinds}
            about += "" if slot == NAME else f". Values: {self._listed(slot)}"
        if measure := domain.measures.get(slot):
            fields["extreme"] = {"type": "string", "enum": list(EXTREME_KINDS)}
            if not measure.is_scale:
                fields |= {kind: {"type": "number"} for kind in BOUND_KINDS}
                ends = (measure.ranked[0], measure.ranked[-1])
                about += ". From " + " to ".join(f"{whole(n)} ({measure.say(n)})" for n in ends)
        return {"type": "object", "description": about, "properties": fields}

    def _listed(self, slot: str) -> str:
        values = self._domain.informable[slot]
        return ", ".join(values[:_VALUES_LISTED]) + ", and more" * (len(values) > _VALUES_LISTED)

    def use(
        self, name: str, arguments: Mapping[str, Any], past: Sequence[ToolUse], log: ToolLog
    ) -> Outcome:
        """It takes more than its schema does, since small models write a wish in many ways."""
        try:
            wishes = {slot: self._wish(slot, wish) for slot, wish in arguments.items()}
        except (ValueError, RecursionError):
            return Outcome.error("A wish is not JSON.")
        except InputError as error:
            return Outcome.error(str(error))
        return Outcome(self.result(self._domain.matching(wishes), self.named_in(log.replies())))

    def result(self, rows: Iterable[int], named: Container[int] = ()) -> str:
        """Rows that have been named come last, so that there is always another to offer."""
        found = sorted(rows, key=lambda row: (row in named, row))
        shown = [self.row(row) for row in found[:ROWS_SHOWN]]
        return json.dumps({"matches": len(found), "first": shown}, ensure_ascii=False)

    def row(self, row: int) -> dict[str, str]:
        domain, entity = self._domain, self._domain.entities[row]
        known = filter(entity.__contains__, (NAME, *domain.informable, *domain.requestable))
        return {slot: entity[slot][:_CELL_CHARACTERS] for slot in known}

    def name_like(self, text: str) -> str:
        """The table's own spelling of a name."""
        if (name := self._value(NAME, text)) not in self._domain.names:
            raise InputError(f"No {self._domain.nouns[0]} is called '{text[:50]}'. Search for it.")
        return name

    def _wish(self, slot: str, given: object) -> str:
        if slot not in (*self._domain.wishable, NAME):
            raise InputError(f"Search only by: {', '.join((*self._domain.wishable, NAME))}.")
        if isinstance(given, str) and given.startswith(("{", "[")):
            given = json.loads(given)
        fields = given if isinstance(given, dict) else {"any_of": given}
        allowed, wish = self._wish_schema(slot)["properties"], dict[str, Any]()
        for kind, value in fields.items():
            if value in (None, "", []) or str(value).lower().strip("[]'") in (DONTCARE, "any"):
                continue
            if kind in _LISTS and kind in allowed:
                values = value if isinstance(value, list) else [value]
                wish[kind] = tuple(sorted(self._value(slot, str(each)) for each in values))
            elif kind in allowed and (
                value in EXTREME_KINDS if kind == "extreme" else _is_amount(value)
            ):
                wish[kind] = value
            else:
                raise InputError(f"A wish for {slot} has: {json.dumps(allowed)}.")
        return Wish(**wish).text()

    def _value(self, slot: str, text: str) -> str:
        if found := self._values[slot].get(loose(text)):
            return found
        if slot == NAME:
            near = process.extractOne(loose(text), list(self._values[NAME]), score_cutoff=90)
            return self._values[NAME][near[0]] if near else text
        raise InputError(
            f"No row has the {slot} '{text[:50]}'. The values are: {self._listed(slot)}."
        )


def _spaced(text: str) -> str:
    """A name's words stay whole before an apostrophe, as in "Lime Leaf's number"."""
    return " ".join(spoken_words(text)).replace("'", " ").removeprefix("the ")


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < math.inf
