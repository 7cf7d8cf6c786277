"""The workers' side of the mock: each bot or preview of a rehearsal has a submission there."""

from datetime import timedelta
from urllib.parse import urlsplit

from django.utils import timezone

from trial_site.prolific.mock.server import MockProlific
from trial_site.studies.models import COMPLETE, Outcome, Participant

# Far sooner than on Prolific, so that a rehearsal shows it.
_TIMED_OUT = timedelta(minutes=2)


def follow_rehearsals(mock: MockProlific) -> None:
    """Never a real study, whose workers would then be marked as paid with no money sent."""
    rehearsing = Participant.objects.exclude(study__original=None).exclude(platform_id="")
    with mock.lock:
        for study in mock.account.studies.values():
            slug = urlsplit(study["external_study_url"]).path.strip("/").rpartition("/")[2]
            for each in rehearsing.filter(study__slug=slug).order_by("pk"):
                submission = each.submission_id or each.platform_id
                known = mock.account.submissions.get(submission)
                if known or study["status"] == "ACTIVE":
                    status = "RETURNED" if known and known["return_requested"] else _status(each)
                    mock.account.submit(
                        study["id"], each.platform_id, submission, status, each.joined_at
                    )


def _status(participant: Participant) -> str:
    if participant.outcome == Outcome.SCREENED_OUT:
        return "SCREENED OUT"
    if participant.outcome in COMPLETE:
        return "AWAITING REVIEW"
    if participant.withdrawn_at:
        return "RETURNED"
    return "TIMED-OUT" if participant.last_seen_at < timezone.now() - _TIMED_OUT else "ACTIVE"
