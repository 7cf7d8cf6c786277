"""The sweep, and the Celery task for jobs. Importing this registers every task."""

import logging
from collections.abc import Callable

from celery import shared_task

from trial_site.calls.ending import end_abandoned_calls
from trial_site.domains.jobs import make_domain
from trial_site.exports.jobs import make_export
from trial_site.learning.tasks import wake_learners
from trial_site.listening.labeller import wake_labellers
from trial_site.operations import jobs
from trial_site.operations.models import Job
from trial_site.operations.rate_limits import forget_old_attempts
from trial_site.privacy.pending import finish_erasures
from trial_site.prolific.watching import wake_listings
from trial_site.recordings.transcribing import wake_transcription
from trial_site.report.jobs import make_report
from trial_site.review.expiry import wake_expiry
from trial_site.store.database import OUTAGES

_LOG = logging.getLogger(__name__)
_CHORES = (
    wake_learners,
    end_abandoned_calls,
    finish_erasures,
    wake_transcription,
    jobs.wake_jobs,
    forget_old_attempts,
    wake_listings,
    wake_expiry,
    wake_labellers,
)
_WORK: dict[str, Callable[[jobs.JobRun], None]] = {
    Job.Kind.EXPORT: make_export,
    Job.Kind.REPORT: make_report,
    Job.Kind.DOMAIN: make_domain,
}


def sweep() -> None:
    """Find what no message announces: abandoned calls, expired questions, and lost messages."""
    for chore in _CHORES:
        try:
            chore()
        except OUTAGES:
            _LOG.warning("The sweep cannot reach the database")
            return
        except Exception:
            _LOG.exception("The sweep failed in %s", chore.__name__)


@shared_task(name="run_job")
def run_job(job_id: int) -> None:
    jobs.run(job_id, lambda run: _WORK[run.job.kind](run))
