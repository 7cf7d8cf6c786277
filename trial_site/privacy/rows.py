"""Reading and erasing the listed fields, in the site's database or in a backup of any release."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.apps import apps
from django.apps.registry import Apps
from django.db.models import Model, QuerySet

from trial_site.privacy.acts import figures_in, without
from trial_site.privacy.fields import (
    CALLS,
    OUTLAST_WITHDRAWAL,
    REDACTED,
    TABLES,
    TURNS,
    Kind,
    Table,
)

# A turn's number for all that the system gave in that turn, or else the name of a table.
PassageKey = str
_Rows = QuerySet[Any]


@dataclass(frozen=True)
class Listed:
    """A table of the list, with those of its fields that one database has."""

    table: Table
    rows: _Rows

    def blanks(self, *kinds: Kind) -> dict[str, object]:
        """Its fields of these kinds, each with what an erasure leaves in it."""
        present = {each.name: each for each in self.rows.model._meta.concrete_fields}
        return {
            name: present[name].get_default() if each.blank is None else each.blank
            for name, each in self.table.fields.items()
            if each.kind in kinds and name in present
        }

    def of(self, participants: Collection[int]) -> _Rows:
        return self.rows.filter(**{f"{self.table.owner}__in": participants})

    def in_call(self, call: UUID) -> _Rows:
        return self.rows.filter(**{self.table.call: call}) if self.table.call else self.rows.none()

    def turn_of(self, row: Model) -> int | None:
        return getattr(row, self.table.turn) if self.table.turn else None

    def passage_of(self, row: Model) -> PassageKey:
        return str(self.turn_of(row) or self.table.name)


@dataclass(frozen=True)
class Database:
    alias: str = "default"
    # For a backup, the models as they were in its release.
    models: Apps = apps

    @cached_property
    def _by_table(self) -> dict[str, type[Model]]:
        return {each._meta.db_table: each for each in self.models.get_models()}

    def rows(self, table: str) -> _Rows | None:
        model = self._by_table.get(table)
        return model._base_manager.using(self.alias) if model else None

    def listed(self, *kinds: Kind) -> Iterator[Listed]:
        """The tables that have a field of one of these kinds; without any, all."""
        for table in TABLES:
            if (rows := self.rows(table.name)) is not None:
                found = Listed(table, rows)
                if not kinds or found.blanks(*kinds):
                    yield found


SITE = Database()


def erase_participant(database: Database, pk: int) -> bool:
    """All but the record of consent and pay. Whether anything was left to erase."""
    erased, kinds = 0, set(Kind).difference(OUTLAST_WITHDRAWAL)
    for each in reversed(list(database.listed())):
        if each.table.outlasts_withdrawal:
            erased += sum(_store(row, each.blanks(*kinds)) for row in each.of([pk]))
        else:
            erased += each.of([pk]).delete()[0]
    return bool(erased)


def erase_platform_ids(database: Database, participants: Collection[int]) -> bool:
    erased = 0
    for each in database.listed(Kind.PLATFORM_ID):
        blanks = each.blanks(Kind.PLATFORM_ID)
        erased += each.of(participants).exclude(**blanks).update(**blanks)
    return bool(erased)


def erase_recordings(database: Database, participants: Collection[int], by: datetime) -> list[str]:
    """Those made `by` then. It returns the names of their files, which it leaves."""
    files = []
    for each in database.listed(Kind.RECORDING):
        made = each.of(participants).filter(**{f"{each.table.made_at}__lte": by})
        files += _files_of(each, made)
        blanks = each.blanks(Kind.RECORDING)
        made.exclude(**blanks).update(**blanks)
    return files


def recordings(database: Database, call: UUID | None = None) -> set[str]:
    """The files that rows name: those of one call, or of all."""
    found = ((e, e.in_call(call) if call else e.rows) for e in database.listed(Kind.RECORDING))
    return {name for each, rows in found for name in _files_of(each, rows)}


def _files_of(listed: Listed, rows: _Rows) -> list[str]:
    names = rows.order_by().values_list(*listed.blanks(Kind.RECORDING))
    return [name for own in names for name in own if name]


def values_in_turn(database: Database, call: UUID, number: int, kind: Kind) -> list[Any]:
    return [
        getattr(row, name)
        for each in database.listed(kind)
        for row in each.in_call(call)
        for name in each.blanks(kind)
        if each.turn_of(row) == number
    ]


def passages(database: Database, call: UUID) -> dict[PassageKey, list[tuple[Table, Any]]]:
    """What is left of each, as values with their tables. One that is erased has none."""
    found = defaultdict[PassageKey, list[tuple[Table, Any]]](list)
    for each in database.listed(Kind.PASSAGE):
        blanks = each.blanks(Kind.PASSAGE)
        for row in each.in_call(call):
            left = (getattr(row, n) for n, blank in blanks.items() if getattr(row, n) != blank)
            found[each.passage_of(row)] += [(each.table, value) for value in left]
    return dict(found)


def erased_passages(database: Database, call: UUID) -> set[PassageKey]:
    return {key for key, left in passages(database, call).items() if not left}


def figures_said(database: Database, call: UUID, number: int) -> set[float]:
    turns = database.rows(TURNS.name)
    own = turns.filter(call=call, number=number) if turns is not None else ()
    return figures_in([turn.caller_acts for turn in own])


def is_recorded_whole(database: Database, call: UUID) -> bool:
    """Any part of such a call's sound may then hold a turn's words, or their echo."""
    recorded = database.rows("recordings_recording")
    return recorded is not None and recorded.filter(call=call).exists()


def _is_to_voice_agent(database: Database, call: UUID) -> bool:
    calls = database.rows(CALLS.name)
    return (
        any(getattr(row, "caller_spoke", False) for row in calls.filter(pk=call))
        if calls is not None
        else False
    )


def erase_turn(
    database: Database, call: UUID, number: int, chosen: Collection[PassageKey]
) -> set[str]:
    """With its reply and the chosen passages. It returns the names of the tables that changed."""
    keys, figures = {str(number), *chosen}, figures_said(database, call, number)
    left, has_both_sides = passages(database, call), is_recorded_whole(database, call)
    is_to_voice_agent = _is_to_voice_agent(database, call)
    # A turn's state repeats the last reply.
    replies = {text for key in keys for table, text in left.get(key, ()) if table is TURNS and text}
    changed = set()
    for each in database.listed():
        for row in each.in_call(call).select_for_update():
            turn, new = each.turn_of(row), each.blanks(Kind.BY_PRODUCT)
            if turn in (number, None):
                new |= each.blanks(Kind.SAID)
            if turn in (number, None) or has_both_sides:
                new |= each.blanks(Kind.RECORDING)
            # A voice agent took its own turns, so any that it numbered may be this one.
            is_unplaced = is_to_voice_agent and each.table.turn and each.table is not TURNS
            if each.passage_of(row) in keys or is_unplaced:
                new |= each.blanks(Kind.PASSAGE)
            if is_to_voice_agent and each.table is CALLS and number == 1:
                # Its answer may have followed its greeting with no pause.
                new["greeting"] = REDACTED
            if turn is None or turn >= number:
                for name in each.blanks(Kind.UNDERSTOOD):
                    new[name] = without(getattr(row, name), figures, replies)
            if each.table is TURNS and turn == number and hasattr(row, "redacted"):
                new["redacted"] = True
            if _store(row, new):
                changed.add(each.table.name)
    return changed


def _store(row: Model, values: Mapping[str, object]) -> bool:
    if changes := {name: new for name, new in values.items() if getattr(row, name) != new}:
        type(row)._base_manager.using(row._state.db).filter(pk=row.pk).update(**changes)
    return bool(changes)
