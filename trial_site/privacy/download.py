"""All that the list gives a participant of their own data. It tells nothing of arms or verdicts."""

import zipfile
from contextlib import suppress
from typing import Any

from django.db.models import F, Model

from trial_site.privacy.fields import CALLS, PARTICIPANTS, Kind
from trial_site.privacy.rows import SITE, Listed
from trial_site.store.files import read_stored
from trial_site.studies.models import Participant

Record = dict[str, Any]


def own_data(participant: Participant, archive: zipfile.ZipFile) -> Record:
    """The recordings are written to the archive, and the record names them."""
    whole: Record = {}
    # For each call: its folder in the archive, and its record.
    calls: dict[object, tuple[str, Record]] = {}
    for listed in SITE.listed():
        table = listed.table
        rows = listed.of([participant.pk]).filter(**table.shown_if)
        if table is PARTICIPANTS:
            whole = _record(listed, rows.get(), archive, "")
        elif table is CALLS:
            for number, call in enumerate(rows.select_related("task").order_by("started_at"), 1):
                calls[call.pk] = (
                    (folder := f"call-{number}/"),
                    _record(listed, call, archive, folder),
                )
            _put(whole, table.key, [record for _, record in calls.values()])
        elif table.key and table.call:
            by_call: dict[object, list[Record]] = {call: [] for call in calls}
            own = rows.annotate(its_call=F(table.call)).filter(its_call__in=calls)
            for row in own.order_by(table.turn or "pk"):
                by_call[row.its_call].append(_record(listed, row, archive, calls[row.its_call][0]))
            is_single = rows.model._meta.get_field(table.call.partition("__")[0]).one_to_one
            for call, found in by_call.items():
                _put(calls[call][1], table.key, next(iter(found), None) if is_single else found)
        elif table.key:
            _put(
                whole, table.key, [_record(listed, row, archive, "") for row in rows.order_by("pk")]
            )
    return whole


def _record(listed: Listed, row: Model, archive: zipfile.ZipFile, folder: str) -> Record:
    record: Record = {}
    for name, each in listed.table.fields.items():
        # The list also has the fields of earlier releases.
        if each.key and hasattr(row, name):
            value = each.read(row) if each.read else getattr(row, name)
            if each.kind == Kind.RECORDING:
                stem = f"turn-{turn}" if (turn := listed.turn_of(row)) else each.key
                value = _packed(str(value), folder + stem, archive) if value else None
            _put(record, each.key, value)
    return record


def _packed(stored: str, stem: str, archive: zipfile.ZipFile) -> str | None:
    # It may be erased at this very moment.
    with suppress(FileNotFoundError):
        archive.writestr(name := f"{stem}.{stored.rpartition('.')[2]}", read_stored(stored))
        return name
    return None


def _put(record: Record, key: str, value: object) -> None:
    *outer, last = key.split(".")
    for name in outer:
        record = record.setdefault(name, {})
    record[last] = value
