"""Deleting the exports on the server that may hold what was erased."""

import shutil
from datetime import datetime

from django.conf import settings
from django.core.files.storage import default_storage
from django.db.models import F, Q

from trial_site.operations.models import Job
from trial_site.store.files import stored_under
from trial_site.studies.models import Study

_REMOVED = {
    "state": Job.State.FAILED,
    "file": "",
    "message": "Removed after a withdrawal or another erasure.",
}


def delete_exports_with_recordings(study: Study) -> None:
    """One that is running starts again."""
    Study.objects.filter(pk=study.pk).update(erasures=F("erasures") + 1)
    silent = (job.file for job in study.jobs.all() if not job.arguments.get("audio"))
    delete_exports(study, spared=set(silent))


def delete_exports_since(study: Study, since: datetime) -> None:
    """An older export cannot hold what was erased. One that is running starts again."""
    for each in Study.objects.filter(Q(pk=study.pk) | Q(rehearsal=study)).order_by("pk"):
        Study.objects.filter(pk=each.pk).update(erasures=F("erasures") + 1)
        stored = stored_under(f"exports/{each.pk}")
        delete_exports(each, {name for name in stored if _is_older(name, since)})


def delete_reports(study: Study) -> None:
    """They list every worker, even one who made no call."""
    held = study.jobs.filter(kind=Job.Kind.REPORT, state=Job.State.DONE)
    for job in held:
        default_storage.delete(job.file)
    held.update(**_REMOVED)


def _is_older(name: str, moment: datetime) -> bool:
    try:
        return default_storage.get_modified_time(name) < moment
    except FileNotFoundError:
        return False


def delete_exports(study: Study, spared: set[str] | None = None) -> None:
    for name in set(stored_under(f"exports/{study.pk}")).difference(spared or ()):
        default_storage.delete(name)
    running = {str(pk) for pk in Job.objects.filter(state="running").values_list("pk", flat=True)}
    for unfinished in (settings.CALLROOM_HOME / "scratch").glob("*"):
        if unfinished.name.rpartition("-")[2] not in running:
            shutil.rmtree(unfinished, ignore_errors=True)
    study.jobs.filter(state=Job.State.DONE).exclude(file__in=spared or ()).update(**_REMOVED)


def erasures(study: Study) -> int:
    """It grows with each erasure, and with each withdrawal as soon as that is noted."""
    withdrawn = study.participants.exclude(withdrawn_at=None).count()
    return withdrawn + Study.objects.values_list("erasures", flat=True).get(pk=study.pk)
