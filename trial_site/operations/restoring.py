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
from trial_site.archives import unpack_tar
from trial_site.calls.corrections import redact
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, EndReason, Stage, Turn
from trial_site.database import forget_deleted_rows
from trial_site.home import backup_path, in_use, prepare_database
from trial_site.learning import rebuilding, versions
from trial_site.learning.models import ModelVersion
from trial_site.operations.backups import DATABASE, IN_THE_HOME, STORED, back_up
from trial_site.operations.copying import copy_tables, sqlite_file
from trial_site.operations.models import Heartbeat, Job
from trial_site.storage import delete_under, stored_under
from trial_site.studies.models import Learner, Participant, Study
from trial_site.studies.withdrawal import WITHDRAWN, withdraw

_PAY_FIELDS = (
    "is_bot",
    "platform_id",
    "submission_id",
    "joined_at",
    "accepted_at",
    "consent_text",
    "voice_may_be_published",
    "checked_at",
    "outcome",
    "credited_calls",
    "last_seen_at",
    "active_secs",
    "waited_secs",
    "pay_refused_for",
)


def restore(file: Path, replace: bool, report: Callable[[str], None]) -> None:
    prepare_database(report)
    if Heartbeat.alive():
        raise InputError("The site or a worker is running. Stop them, and wait 15 seconds.")
    if Participant.objects.exists() and not replace:
        raise InputError(
            "This home has participants. Add --replace to put the backup in its place."
        )
    with (
        in_use(alone=True),
        TemporaryDirectory(dir=settings.CALLROOM_HOME, prefix=".restoring-") as scratch,
    ):
        _unpack(file, Path(scratch))
        # Out of the way until the end, as each erasure clears the automatic backups.
        kept = Path(scratch, "before.tar")
        if Participant.objects.exists():
            back_up(kept)
        with sqlite_file(Path(scratch, DATABASE)) as alias:
            _restore_files(Path(scratch))
            _restore_tables(alias)
        if kept.exists():
            report(f"What was here before is in {kept.rename(backup_path('tar'))}")
    forget_deleted_rows()
    _rebuild_learners()
    _delete_strays()


@transaction.atomic
def _restore_tables(alias: str) -> None:
    """In one transaction, so that an interrupted restore forgets no withdrawal or payment."""
    workers = Participant.objects.exclude(accepted_at=None).select_related("study")
    workers_before = list(workers.prefetch_related("payments"))
    redacted = list(Turn.objects.filter(redacted=True).values_list("call", "number"))
    gone = Participant.objects.exclude(withdrawn_at=None).values_list("pseudonym", flat=True)
    withdrawn = {*gone, *(PurePosixPath(name).name for name in stored_under(WITHDRAWN))}
    copy_tables(alias, "default")
    Heartbeat.objects.all().delete()
    Job.objects.filter(kind=Job.Kind.EXPORT).delete()
    delete_under("exports")
    for call_id in list(Call.objects.filter(stage=Stage.OPEN).values_list("pk", flat=True)):
        end_call(call_id, EndReason.CONNECTION)
    for worker in workers_before:
        _keep_pay(worker)
    for participant in Participant.objects.filter(pseudonym__in=withdrawn, erased_at=None):
        withdraw(participant)
    for call_id, number in redacted:
        for turn in Turn.objects.filter(call=call_id, number=number, redacted=False):
            redact(turn)
    for version in ModelVersion.objects.exclude(file="").filter(number__gt=0):
        if not default_storage.exists(version.file):
            ModelVersion.objects.filter(pk=version.pk).update(file="")
    lacking = (each for each in Learner.objects.all() if not versions.latest_version(each).file)
    Learner.objects.filter(pk__in=[each.pk for each in lacking]).update(
        rebuilds_wanted=F("rebuilds_wanted") + 1
    )


def _unpack(file: Path, folder: Path) -> None:
    try:
        unpack_tar(file, folder)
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


def _keep_pay(before: Participant) -> None:
    """The work was done and the money has left, whether or not the backup knows."""
    same = Study.objects.filter(slug=before.study.slug, created_at=before.study.created_at)
    if not (study := same.first()):
        return
    fields = {name: getattr(before, name) for name in _PAY_FIELDS}
    worker, _ = study.participants.get_or_create(pseudonym=before.pseudonym, defaults=fields)
    # The home may itself have come from an older backup than this one.
    if worker.last_seen_at <= before.last_seen_at:
        fields["credited_calls"] = max(worker.credited_calls, before.credited_calls)
        fields["outcome"] = before.outcome or worker.outcome
        study.participants.filter(pk=worker.pk).update(**fields)
    for payment in before.payments.all():
        given = {"amount": payment.amount, "marked_by": payment.marked_by}
        worker.payments.get_or_create(given, kind=payment.kind, marked_at=payment.marked_at)


def _rebuild_learners() -> None:
    for learner in Learner.stale():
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
