"""Erasing a participant's calls, wherever the server holds them. What they are owed stays."""

import shutil

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from trial_site.calls.ending import end_call
from trial_site.calls.models import EndReason, Rating, Stage, Turn
from trial_site.database import forget_deleted_rows, one_at_a_time
from trial_site.learning.models import Update, Verdict
from trial_site.learning.rebuilding import want_rebuild
from trial_site.operations.models import Job
from trial_site.storage import delete_under
from trial_site.studies.models import Participant, Study

# An empty file for each pseudonym, which outlasts the database and so any restore of it.
WITHDRAWN = "withdrawn"


def withdraw(participant: Participant) -> None:
    with one_at_a_time():
        staying = Participant.objects.filter(pk=participant.pk, withdrawn_at=None)
        staying.update(withdrawn_at=timezone.now(), waiting_since=None)
    _erase(participant)


def finish_erasures() -> None:
    """Those that a crash, a full disk or a long reader cut short."""
    for participant in Participant.objects.filter(withdrawn_at__isnull=False, erased_at=None):
        _erase(participant)


def _erase(participant: Participant) -> None:
    for call in participant.calls.filter(stage=Stage.OPEN):
        end_call(call.pk, EndReason.HUNG_UP)
    with transaction.atomic():
        participant.locked()
        # Locked, so that no worker adds a verdict or an update while the rows go.
        calls = list(participant.calls.select_for_update())
        want_rebuild({call.learner_id for call in calls})
        delete_calls(participant)
        participant.reports.all().delete()
        Participant.objects.filter(pk=participant.pk).update(
            answers=None, voice_may_be_published=False, excluded_for=""
        )
    if not default_storage.exists(mark := f"{WITHDRAWN}/{participant.pseudonym}"):
        default_storage.save(mark, ContentFile(b""))
    if forget_copies(participant):
        Participant.objects.filter(pk=participant.pk).update(erased_at=timezone.now())


def delete_calls(participant: Participant) -> None:
    """Recordings go first: once the rows have gone, nothing says where they are."""
    for call in participant.calls.all():
        delete_under(call.audio_folder(participant.study_id))
    for model in (Update, Verdict, Rating, Turn):
        model.objects.filter(call__participant=participant).delete()
    participant.calls.all().delete()
    participant.tasks.all().delete()


def forget_copies(participant: Participant) -> bool:
    """Remove the exports and automatic backups that may hold what was erased. True if all went."""
    study = participant.study
    for each in Study.objects.filter(Q(pk=study.pk) | Q(rehearsal=study)):
        Study.objects.filter(pk=each.pk).update(erasures=F("erasures") + 1)
        delete_exports(each)
    if not study.is_rehearsal:
        for backup in (settings.CALLROOM_HOME / "backups").glob("callroom-*"):
            if backup.stat().st_mtime >= participant.joined_at.timestamp():
                backup.unlink(missing_ok=True)
    return forget_deleted_rows()


def delete_exports(study: Study) -> None:
    delete_under(f"exports/{study.pk}")
    running = {str(pk) for pk in Job.objects.filter(state="running").values_list("pk", flat=True)}
    for unfinished in (settings.CALLROOM_HOME / "scratch").glob("*"):
        if unfinished.name.rpartition("-")[2] not in running:
            shutil.rmtree(unfinished, ignore_errors=True)
    study.jobs.filter(state=Job.State.DONE).update(
        state=Job.State.FAILED, file="", message="Removed after a withdrawal or a redaction."
    )
