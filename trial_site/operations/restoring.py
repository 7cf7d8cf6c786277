"""Restoring a backup. It brings back nobody who has withdrawn, and pays nobody twice."""

import shutil
import sqlite3
import tarfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import F

from dialogue.errors import InputError
from trial_site.calls.corrections import redact
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, EndReason, Stage, Turn
from trial_site.home import backup_path, prepare_database
from trial_site.learning import rebuilding, versions
from trial_site.learning.models import ModelVersion
from trial_site.operations.backups import DATABASE, IN_THE_HOME, STORED, back_up
from trial_site.operations.copying import copy_tables, sqlite_file
from trial_site.operations.models import Heartbeat, Job
from trial_site.storage import delete_under, stored_under
from trial_site.studies.models import Learner, Outcome, Participant, Payment
from trial_site.studies.withdrawal import WITHDRAWN, withdraw


def restore(file: Path, replace: bool, report: Callable[[str], None]) -> None:
    prepare_database(report)
    if Heartbeat.alive():
        raise InputError("The site or a worker is running. Stop them, and wait 15 seconds.")
    if Participant.objects.exists() and not replace:
        raise InputError(
            "This home has participants. Add --replace to put the backup in its place."
        )
    with TemporaryDirectory(dir=settings.CALLROOM_HOME, prefix=".restoring-") as scratch:
        _unpack(file, Path(scratch))
        payments = list(Payment.objects.select_related("participant").order_by("pk"))
        redacted = list(Turn.objects.filter(redacted=True).values_list("call", "number"))
        gone = Participant.objects.exclude(withdrawn_at=None).values_list("pseudonym", flat=True)
        withdrawn = set(gone)
        saved = backup_path("tar") if Participant.objects.exists() else None
        with sqlite_file(Path(scratch, DATABASE)) as alias:
            if saved:
                # Out of the way until the end, as each erasure below clears the automatic backups.
                back_up(kept := settings.CALLROOM_HOME / saved.name)
            _restore_files(Path(scratch))
            copy_tables(alias, "default")
    Heartbeat.objects.all().delete()
    Job.objects.filter(kind=Job.Kind.EXPORT).delete()
    delete_under("exports")
    for call_id in list(Call.objects.filter(stage=Stage.OPEN).values_list("pk", flat=True)):
        end_call(call_id, EndReason.CONNECTION)
    withdrawn |= {PurePosixPath(name).name for name in stored_under(WITHDRAWN)}
    for participant in Participant.objects.filter(pseudonym__in=withdrawn, erased_at=None):
        withdraw(participant)
    for call_id, number in redacted:
        for turn in Turn.objects.filter(call=call_id, number=number, redacted=False):
            redact(turn)
    _keep_payments(payments)
    _rebuild_learners()
    _delete_strays()
    if saved:
        report(f"What was here before is in {kept.rename(saved)}")


def _unpack(file: Path, folder: Path) -> None:
    try:
        with tarfile.open(file) as archive:
            archive.extractall(folder, filter="data")
        with closing(
            sqlite3.connect(f"{(folder / DATABASE).as_uri()}?mode=rw", uri=True)
        ) as database:
            applied = set(database.execute("SELECT app, name FROM django_migrations"))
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


@transaction.atomic
def _keep_payments(payments: list[Payment]) -> None:
    """The money has left, whether or not the backup knows."""
    for payment in payments:
        same = Participant.objects.filter(pseudonym=payment.participant.pseudonym)
        if participant := same.first():
            given = {"amount": payment.amount, "marked_by": payment.marked_by}
            participant.payments.get_or_create(
                defaults=given, kind=payment.kind, marked_at=payment.marked_at
            )
            same.filter(outcome="").update(outcome=payment.participant.outcome or Outcome.PART_PAID)


def _rebuild_learners() -> None:
    for version in ModelVersion.objects.exclude(file="").filter(number__gt=0):
        if not default_storage.exists(version.file):
            ModelVersion.objects.filter(pk=version.pk).update(file="")
    for learner in Learner.objects.all():
        if not versions.latest_version(learner).file:
            Learner.objects.filter(pk=learner.pk).update(rebuilds_wanted=F("rebuilds_wanted") + 1)
    for learner in Learner.objects.filter(rebuilds_done__lt=F("rebuilds_wanted")):
        rebuilding.rebuild(learner)


def _delete_strays() -> None:
    """Files from after the backup. No row names them, so no withdrawal could ever erase them."""
    named = {
        *Turn.objects.values_list("audio", flat=True),
        *ModelVersion.objects.values_list("file", flat=True),
    }
    for name in (*stored_under("audio"), *stored_under("learners")):
        if name not in named:
            default_storage.delete(name)
