"""The report as a job. A study keeps only its latest."""

from django.core.files.base import ContentFile

from trial_site.celery import wake
from trial_site.exports.jobs import hold, remove
from trial_site.operations.jobs import JobRun
from trial_site.operations.models import Job
from trial_site.privacy.held_exports import erasures
from trial_site.report.bundle import bundle
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Study


def ask_for_report(study: Study, owner_id: int | None) -> None:
    """One that has begun may lack the latest calls, so only one that has yet to is kept."""
    with one_at_a_time():
        earlier = study.jobs.filter(kind=Job.Kind.REPORT)
        if earlier.filter(state=Job.State.QUEUED).exists():
            return
        for job in earlier:
            remove(job)
        job = study.jobs.create(kind=Job.Kind.REPORT, arguments={}, owner_id=owner_id)
    wake("run_job", job.pk)


def make_report(run: JobRun) -> None:
    study = run.job.study
    assert study
    before = erasures(study)
    content, _ = bundle(study, lambda share: setattr(run, "progress", share))
    hold(run, ContentFile(content, f"{study.slug}-report-{run.job.pk}.zip"), before)
