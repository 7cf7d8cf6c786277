"""Restoring a backup. It brings back nobody who has withdrawn, and pays nobody twice."""

import shutil
import sqlite3
import tarfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader

from dialogue.errors import InputError
from trial_site.learning import versions
from trial_site.learning.models import ModelVersion
from trial_site.learning.rebuilding import rebuild
from trial_site.operations.models import Heartbeat, Job
from trial_site.privacy import marks, rows
from trial_site.privacy.pending import erase_again, finish_erasures
from trial_site.review.expiry import expire_again
from trial_site.store.archives import unpack_tar
from trial_site.store.automatic_backups import backup_path
from trial_site.store.catalogue import make_home
from trial_site.store.database import (
    DAMAGED,
    database_exists,
    forget_deleted_rows,
    is_damaged,
    sqlite_file,
)
from trial_site.store.files import delete_under, stored_under
from trial_site.store.unfinished import unfinished_folder
from trial_site.studies.models import Learner, Participant
from trial_site.upkeep.backups import DATABASE, IN_THE_HOME, STORED, back_up, pack
from trial_site.upkeep.copying import copy_tables, migrate
from trial_site.upkeep.home import in_use, prepare_database
from trial_site.upkeep.later_records import LaterRecords, end_open_calls
from trial_site.upkeep.repairing import replace_damaged

_Report = Callable[[str], None]


def restore(file: Path, replace: bool, report: _Report) -> None:
    make_home()
    damaged = database_exists() and is_damaged()
    if damaged and not replace:
        raise InputError(DAMAGED)
    if not damaged:
        prepare_database(report)
        _check_free(replace)
    with in_use(alone=True):
        with unfinished_folder(settings.CALLROOM_HOME) as scratch:
            _unpack(file, scratch)
            later = _set_damaged_aside(report) if damaged else _keep_copy(report)
            with sqlite_file(scratch / DATABASE) as alias:
                migrate(alias)
                _restore_files(scratch)
                _restore_tables(alias, later, report)
        finish_erasures()
        forget_deleted_rows()
        _repair_learners(report)
        _delete_strays()


def _check_free(replace: bool) -> None:
    if Heartbeat.alive():
        raise InputError("The site or a worker is running. Stop them, and wait 15 seconds.")
    if Participant.objects.exists() and not replace:
        raise InputError(
            "This home has participants. Add --replace to put the backup in its place."
        )


def _keep_copy(report: _Report) -> LaterRecords:
    if Participant.objects.exists():
        end_open_calls()
        finish_erasures()
        back_up(kept := backup_path("tar"))
        report(f"What was here before is in {kept}")
    unreadable = set[str]()
    later = LaterRecords.read(unreadable)
    if unreadable:
        raise InputError(f"This home's {', '.join(sorted(unreadable))} cannot be read. Try again.")
    return later


def _set_damaged_aside(report: _Report) -> LaterRecords:
    """Read what can be read, and put an empty database in its place."""
    # This makes SQLite read a file that is shorter than its header says.
    with suppress(DatabaseError), connection.cursor() as cursor:
        cursor.execute("PRAGMA writable_schema=ON")
    unreadable = set[str]()
    later = LaterRecords.read(unreadable)
    connection.close()
    name = connection.settings_dict["NAME"]
    files = {DATABASE + end: Path(f"{name}{end}") for end in ("-wal", "-shm", "")}
    pack(files, kept := backup_path("damaged.tar"))
    report(f"The database was damaged. It and the other files that were here are in {kept}")
    if unreadable:
        report(
            f"Its {', '.join(sorted(unreadable))} could not all be read. "
            "Before you pay anyone, check what the platform has paid since the backup."
        )
    for path in files.values():
        path.unlink(missing_ok=True)
    prepare_database(report)
    return later


@transaction.atomic
def _restore_tables(alias: str, later: LaterRecords, report: _Report) -> None:
    """In one transaction, so that an interrupted restore forgets no withdrawal or payment."""
    copy_tables(apps, alias, "default")
    Heartbeat.objects.all().delete()
    Job.objects.filter(kind=Job.Kind.EXPORT).delete()
    delete_under("exports")
    for study in later.keep_pay():
        report(f"'{study}' is not in the backup. Its pay records stay, and it is closed.")
    for call, number in later.redacted:
        marks.mark_redaction(call, number, ())
    erase_again()
    expire_again(later.expiries)


def _unpack(file: Path, folder: Path) -> None:
    try:
        unpack_tar(file, folder)
        with closing(
            sqlite3.connect(f"{(folder / DATABASE).as_uri()}?mode=rw", uri=True)
        ) as database:
            applied = set(database.execute("SELECT app, name FROM django_migrations"))
            if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("its database is damaged")
    except (tarfile.TarError, EOFError, sqlite3.DatabaseError) as error:
        raise InputError(f"{file} is not a whole Callroom backup: {error}") from error
    if applied - MigrationLoader(None).disk_migrations.keys():
        raise InputError(f"{file} was made by a later release. Upgrade Callroom.")


def _restore_files(folder: Path) -> None:
    for path in (folder / "files").rglob("*"):
        name = path.relative_to(folder / "files").as_posix()
        if path.is_file() and name.startswith(STORED):
            default_storage.delete(name)
            with path.open("rb") as file:
                default_storage.save(name, File(file))
    for name in IN_THE_HOME:
        if (folder / name).is_dir():
            shutil.copytree(folder / name, settings.CALLROOM_HOME / name, dirs_exist_ok=True)
        elif (folder / name).is_file():
            (folder / name).replace(settings.CALLROOM_HOME / name)


def _repair_learners(report: _Report) -> None:
    """A backup lacks the files that were pruned while it was made."""
    for learner in Learner.objects.all():
        latest = versions.latest_version(learner)
        for version in learner.versions.exclude(file="").exclude(number__in=(0, latest.number)):
            if not default_storage.exists(version.file):
                learner.versions.filter(pk=version.pk).update(file="")
        try:
            replace_damaged(learner)
            if learner.rebuilds_done < learner.rebuilds_wanted:
                rebuild(learner)
        except InputError as error:
            report(str(error))


def _delete_strays() -> None:
    """Files from after the backup. No row names them, so no withdrawal could ever erase them."""
    named = {
        *rows.recordings(rows.SITE),
        *ModelVersion.objects.values_list("file", flat=True),
    }
    for name in (*stored_under("audio"), *stored_under("learners")):
        if name not in named:
            default_storage.delete(name)
