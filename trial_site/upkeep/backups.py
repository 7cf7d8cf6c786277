"""A backup is a tar file laid out like a home. Its database is SQLite, whatever the site uses."""

import io
import tarfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import Model

from dialogue.errors import InputError
from trial_site.learning.models import ModelVersion
from trial_site.privacy.marks import WITHDRAWN
from trial_site.store.database import (
    DAMAGED,
    database_exists,
    has_database,
    is_damage,
    is_migrated,
    snapshot,
    sqlite_file,
)
from trial_site.store.files import flush_to_disk, read_stored, stored_under
from trial_site.store.unfinished import unfinished_folder
from trial_site.studies.models import Participant
from trial_site.upkeep.copying import copy_rows, copy_to_file, migrate
from trial_site.upkeep.decisions.record import recorded_rows

DATABASE = "callroom.sqlite3"
# Of the storage. Withdrawals come last, so that one made during the backup is in it.
STORED = ("components", "learners", "audio", "uploads", WITHDRAWN)
SECRET_KEY = "secret_key"
IN_THE_HOME = ("domains", "embeddings", "reward_models", "policies", "languages", SECRET_KEY)
# An empty member, in a file that has decisions and no calls.
DECISIONS_ONLY = "decisions-only"


def back_up(out: Path) -> None:
    _check_free(out)
    if not (database_exists() and (is_migrated() or connection.introspection.table_names())):
        raise InputError(
            f"There is nothing to back up in {settings.CALLROOM_HOME}. Run `serve` once."
        )
    with unfinished_folder(out.parent) as scratch:
        try:
            copy_to_file(scratch / DATABASE)
        except DatabaseError as error:
            if is_damage(error):
                raise InputError(DAMAGED) from error
            raise
        pack({DATABASE: scratch / DATABASE}, out)


def back_up_decisions(out: Path) -> None:
    """Small enough to copy elsewhere every few minutes. It has nobody's words or voice."""
    _check_free(out)
    if not has_database():
        raise InputError(f"There are no decisions in {settings.CALLROOM_HOME}. Run `serve` once.")
    with unfinished_folder(out.parent) as scratch:
        with sqlite_file(scratch / DATABASE) as alias:
            migrate(alias)
            with snapshot(), transaction.atomic(using=alias):
                for rows in recorded_rows():
                    copy_rows(map(_without_answers, rows.iterator()), rows.model, alias)
            firsts = list(ModelVersion.objects.using(alias).values_list("file", flat=True))
        (scratch / DECISIONS_ONLY).touch()
        own = {name: scratch / name for name in (DATABASE, DECISIONS_ONLY)}
        own[SECRET_KEY] = settings.CALLROOM_HOME / SECRET_KEY
        _write(own, chain(firsts, stored_under("components"), stored_under(WITHDRAWN)), out)


def _without_answers(row: Model) -> Model:
    if isinstance(row, Participant):
        row.answers = None
    return row


def _check_free(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Choose another name.")


def pack(database: dict[str, Path], out: Path) -> None:
    """The database's files by their names in the backup, and then the home's."""
    own = {name: settings.CALLROOM_HOME / name for name in IN_THE_HOME}
    _write(database | own, (name for folder in STORED for name in stored_under(folder)), out)


def _write(paths: dict[str, Path], stored: Iterable[str], out: Path) -> None:
    with unfinished_folder(out.parent) as scratch:
        packed = scratch / "backup.tar"
        with tarfile.open(packed, "w") as archive:
            for name, path in paths.items():
                if path.exists():
                    archive.add(path, name)
            for name in stored:
                # A learner's file may be pruned meanwhile. The restore rebuilds it from the log.
                with suppress(FileNotFoundError):
                    content, entry = read_stored(name), tarfile.TarInfo(f"files/{name}")
                    entry.size, entry.mode = len(content), 0o600
                    archive.addfile(entry, io.BytesIO(content))
                archive.members.clear()  # type: ignore[attr-defined]
        flush_to_disk(packed)
        packed.rename(out)
