"""Restoring a backup. It brings back data, and never undoes a later decision."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from callroom.files import write_atomically
from callroom.parts.catalogue import make_home
from dialogue.errors import InputError
from trial_site.learning import versions
from trial_site.learning.models import ModelVersion
from trial_site.learning.rebuilding import rebuild
from trial_site.listening.invitations import end_all_access
from trial_site.operations.models import Heartbeat, Job, UnconfirmedRestore
from trial_site.privacy import rows
from trial_site.privacy.pending import erase_again, finish_erasures
from trial_site.prolific.transfers import doubt_after_restore
from trial_site.review import expiry
from trial_site.review.models import Listing
from trial_site.store.automatic_backups import backup_path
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
from trial_site.upkeep.backups import DATABASE, IN_THE_HOME, SECRET_KEY, STORED, back_up, pack
from trial_site.upkeep.copying import copy_tables
from trial_site.upkeep.decisions.keeping import keep_decisions
from trial_site.upkeep.decisions.pay import end_open_calls
from trial_site.upkeep.decisions.record import Decisions
from trial_site.upkeep.decisions.staff import sign_staff_out
from trial_site.upkeep.home import in_use, load_secret_key, prepare_database
from trial_site.upkeep.repairing import replace_damaged
from trial_site.upkeep.unpacking import FOR_DECISIONS, unpack_backup, unpack_later

_Report = Callable[[str], None]


def restore(file: Path, replace: bool, report: _Report, later: Path | None = None) -> None:
    """Without a later record, from this home or from `later`, the site is held."""
    make_home()
    damaged = database_exists() and is_damaged()
    if damaged and not replace:
        raise InputError(DAMAGED)
    if not damaged:
        prepare_database(report)
        _check_free(replace)
    with in_use(alone=True):
        with unfinished_folder(settings.CALLROOM_HOME) as scratch:
            backup = unpack_backup(file, scratch / "backup")
            given = unpack_later(later, scratch / "later") if later else None
            if given and not given.follows(backup):
                raise InputError(f"{later} is older than {file}, held, or of another site.")
            home = _set_damaged_aside(report) if damaged else _keep_copy(report)
            records = _in_order(home, given)
            _restore_files(scratch, keeps_key=records[-1] is home and home.follows(backup))
            with sqlite_file(scratch / "backup" / DATABASE) as alias:
                _restore_tables(alias, backup, records, home, report)
        # The copy of what was here may hold what only the given record knew to be erased.
        finish_erasures()
        expiry.erase_copies()
        forget_deleted_rows()
        _repair_learners(report)
        _delete_strays()


def confirm_restore() -> bool:
    """False if none was waiting."""
    return bool(UnconfirmedRestore.objects.all().delete()[0])


def _check_free(replace: bool) -> None:
    if Heartbeat.alive():
        raise InputError("The site or a worker is running. Stop them, and wait 15 seconds.")
    if Participant.objects.exists() and not replace:
        raise InputError(
            "This home has participants. Add --replace to put the backup in its place."
        )


def _keep_copy(report: _Report) -> Decisions:
    if Participant.objects.exists():
        end_open_calls()
        finish_erasures()
        back_up(kept := backup_path("tar"))
        report(f"What was here before is in {kept}")
    if (record := Decisions.read()).unreadable:
        names = ", ".join(sorted(record.unreadable))
        raise InputError(f"This home's {names} cannot be read. Try again.")
    return record


def _set_damaged_aside(report: _Report) -> Decisions:
    """Read what can be read, and put an empty database in its place."""
    # This makes SQLite read a file that is shorter than its header says.
    with suppress(DatabaseError), connection.cursor() as cursor:
        cursor.execute("PRAGMA writable_schema=ON")
    record = Decisions.read()
    connection.close()
    name = connection.settings_dict["NAME"]
    files = {DATABASE + end: Path(f"{name}{end}") for end in ("-wal", "-shm", "")}
    pack(files, kept := backup_path("damaged.tar"))
    report(f"The database was damaged. It and the other files that were here are in {kept}")
    if record.unreadable:
        report(f"Its {', '.join(sorted(record.unreadable))} could not all be read.")
    for path in files.values():
        path.unlink(missing_ok=True)
    prepare_database(report)
    return record


def _in_order(home: Decisions, given: Decisions | None) -> list[Decisions]:
    """The last has the last word. That is the home only if it has gone on from the given record."""
    if not given:
        return [home]
    has_gone_on = not home.unreadable and home.follows(given) and not given.follows(home)
    return [given, home] if has_gone_on else [home, given]


@transaction.atomic
def _restore_tables(
    alias: str, backup: Decisions, records: list[Decisions], home: Decisions, report: _Report
) -> None:
    """In one transaction, so that an interrupted restore forgets no decision."""
    copy_tables(apps, alias, "default")
    Heartbeat.objects.all().delete()
    Job.objects.filter(kind__in=(Job.Kind.EXPORT, Job.Kind.REPORT)).delete()
    delete_under("exports")
    for record in records:
        keep_decisions(record, is_later=record.follows(backup), report=report)
    end_open_calls()
    erase_again()
    sign_staff_out()
    end_all_access()
    last = records[-1]
    is_known = last.follows(backup) and not last.unreadable
    # Another site may have sent bonuses after its record was made.
    doubt_after_restore(watched=home[Listing] if is_known and last is home else ())
    UnconfirmedRestore.objects.all().delete()
    if not is_known:
        UnconfirmedRestore.objects.create(known_until=backup.last_activity or timezone.now())
        # This ends the links that the backup takes to be unused.
        User.objects.update(last_login=timezone.now())


def _restore_files(scratch: Path, keeps_key: bool) -> None:
    """The latest secret key stays: an older one may have been replaced because it leaked."""
    for source, folders in (("backup", STORED), ("later", FOR_DECISIONS)):
        files = scratch / source / "files"
        for path in (path for folder in folders for path in (files / folder).rglob("*")):
            name = path.relative_to(files).as_posix()
            if path.is_file() and (source == "backup" or not default_storage.exists(name)):
                default_storage.delete(name)
                with path.open("rb") as file:
                    default_storage.save(name, File(file))
        if not keeps_key and (key := scratch / source / SECRET_KEY).is_file():
            write_atomically(settings.SECRET_KEY_FILE, key.read_bytes())
    for name in IN_THE_HOME:
        if (folder := scratch / "backup" / name).is_dir():
            shutil.copytree(folder, settings.CALLROOM_HOME / name, dirs_exist_ok=True)
    load_secret_key()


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
