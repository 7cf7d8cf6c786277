"""Carrying an erasure into the automatic backups. All else in them stays.

A backup may have the tables of any release, so it is read through the models of that release.
"""

import errno
import fcntl
import shutil
import tarfile
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from django.apps.registry import Apps
from django.conf import settings
from django.db import DatabaseError, OperationalError, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F
from django.utils import timezone

from trial_site.calls.models import Turn
from trial_site.privacy import rows
from trial_site.privacy.fields import CALLS, PARTICIPANTS
from trial_site.privacy.retention import Kept
from trial_site.store.automatic_backups import automatic_backups
from trial_site.store.database import sqlite_file
from trial_site.store.files import flush_to_disk
from trial_site.store.unfinished import unfinished_folder
from trial_site.studies.models import Participant, Study

_DATABASE = "callroom.sqlite3"
# The files and folders that must go too. None if the database held nothing.
_Files = Collection[str] | None
_Change = Callable[[rows.Database], _Files]


def withdraw_from_backups(participant: Participant, since: datetime | None) -> None:
    _edit_all(lambda backup: _withdraw(backup, participant), since)


def redact_in_backups(
    turn: Turn, passages: Collection[rows.PassageKey], since: datetime | None
) -> None:
    def change(backup: rows.Database) -> _Files:
        before = rows.recordings(backup, turn.call_id)
        changed = rows.erase_turn(backup, turn.call_id, turn.number, passages)
        return before - rows.recordings(backup, turn.call_id) if changed else None

    _edit_all(change, since)


def expire_from_backups(kept: Kept, participants: Sequence[Participant], by: datetime) -> None:
    """What they had `by` then. A dump holds the database alone, and so no recording."""

    def change(backup: rows.Database) -> _Files:
        keys = _keys_of(backup, participants)
        if kept == Kept.PLATFORM_IDS:
            return () if rows.erase_platform_ids(backup, keys) else None
        return rows.erase_recordings(backup, keys, by) or None

    since = min(each.joined_at for each in participants)
    _edit_all(change, since, by, with_files_only=kept == Kept.RECORDINGS)


def forget_former_workers(study: Study) -> None:
    def change(backup: rows.Database) -> _Files:
        lists = backup.rows("studies_formerworkers")
        own = lists.filter(study__created_at=study.created_at) if lists is not None else None
        return () if own is not None and own.delete()[0] else None

    expired = study.participants.filter(expiries__kept=Kept.PLATFORM_IDS)
    _edit_all(change, min(expired.values_list("expiries__erased_at", flat=True), default=None))


def _withdraw(backup: rows.Database, participant: Participant) -> _Files:
    everyone, calls = backup.rows(PARTICIPANTS.name), backup.rows(CALLS.name)
    if everyone is None or calls is None or not (keys := _keys_of(backup, [participant])):
        return None
    own = calls.filter(participant__in=keys)
    files = [f"audio/{study}/{call}" for call, study in own.values_list("pk", "participant__study")]
    for learner in {call.learner for call in own.select_related("learner")}:
        # A restore rebuilds it from version 0.
        files += learner.versions.exclude(number=0).values_list("file", flat=True)
        if hasattr(learner, "rebuilds_wanted"):
            learner.rebuilds_wanted = F("rebuilds_wanted") + 1
            learner.save()
    if not sum(rows.erase_participant(backup, pk) for pk in keys):
        return None
    if hasattr(everyone.model, "withdrawn_at"):
        everyone.filter(pk__in=keys).update(withdrawn_at=timezone.now())
    return list(filter(None, files))


def _keys_of(backup: rows.Database, participants: Sequence[Participant]) -> list[int]:
    """Also by key and moment of joining: a second link may have replaced their first pseudonym."""
    pseudonyms = {each.pseudonym for each in participants}
    joins = {(each.pk, each.joined_at) for each in participants}
    everyone = backup.rows(PARTICIPANTS.name)
    found = () if everyone is None else everyone.values_list("pk", "pseudonym", "joined_at")
    return [pk for pk, pseudonym, at in found if pseudonym in pseudonyms or (pk, at) in joins]


def _edit_all(
    change: _Change,
    since: datetime | None,
    until: datetime | None = None,
    with_files_only: bool = False,
) -> None:
    """One that cannot be edited is deleted, if it was made in a time when it could hold this."""
    if not automatic_backups():
        return
    with (settings.CALLROOM_HOME / "backups.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for path, made_at in automatic_backups().items():
            in_time = since and since.replace(microsecond=0) <= made_at <= (until or made_at)
            may_hold = in_time and (path.suffix == ".tar" or not with_files_only)
            if not _edit(path, change) and may_hold:
                path.unlink()


def _edit(path: Path, change: _Change) -> bool:
    try:
        if path.suffixes == [".sqlite3"]:
            _edit_database(path, change)
        elif path.suffixes == [".tar"]:
            _edit_archive(path, change)
        else:
            return False
    except OperationalError as error:
        raise OSError(errno.EIO, str(error), str(path)) from error
    except (DatabaseError, tarfile.TarError, KeyError):
        return False
    return True


def _edit_archive(path: Path, change: _Change) -> None:
    # The sweep tries again and again, and must not keep filling the disk.
    if shutil.disk_usage(path).free < 2 * path.stat().st_size:
        raise OSError(errno.ENOSPC, "There is no room to rewrite it", str(path))
    with unfinished_folder(path.parent) as scratch, tarfile.open(path) as old:
        database, packed = scratch / _DATABASE, scratch / "backup.tar"
        old.makefile(old.getmember(_DATABASE), database)
        if (files := _edit_database(database, change)) is None:
            return
        gone = {_DATABASE, *(f"files/{name}" for name in files)}
        with tarfile.open(packed, "w") as new:
            new.add(database, _DATABASE)
            for member in old:
                if member.isfile() and gone.isdisjoint(
                    (member.name, member.name.rpartition("/")[0])
                ):
                    new.addfile(member, old.extractfile(member))
        flush_to_disk(packed)
        packed.replace(path)


def _edit_database(path: Path, change: _Change) -> _Files:
    with sqlite_file(path) as alias, connections[alias].cursor() as cursor:
        cursor.execute("PRAGMA secure_delete=ON")
        applied = MigrationRecorder(connections[alias]).applied_migrations()
        with transaction.atomic(using=alias):
            files = change(rows.Database(alias, _models_after(frozenset(applied))))
        if files is not None:
            cursor.execute("VACUUM")
    return files


@lru_cache(maxsize=8)
def _models_after(migrations: frozenset[tuple[str, str]]) -> Apps:
    """A later release's raise a KeyError: nobody knows what its tables hold."""
    loader = MigrationLoader(None)
    if unknown := migrations - loader.graph.nodes.keys():
        raise KeyError(unknown)
    return loader.project_state(sorted(migrations)).apps
