"""Warning of the approvals that Prolific gives by itself."""

from datetime import datetime, timedelta

from django.db.models import Count, Min
from django.utils import timezone

from trial_site.review.models import Listing
from trial_site.review.submissions import AWAITING_REVIEW, REVIEW_PERIOD
from trial_site.studies.costs import counted
from trial_site.studies.models import COMPLETE, Payment, Study


def lapse_warning(study: Study, within: timedelta = REVIEW_PERIOD) -> str:
    """Of the submissions that Prolific will approve by itself, if the first is due that soon."""
    if study.plan.platform != "prolific":
        return ""
    count, since = _awaiting_review(study)
    if not since or (lapse := since + REVIEW_PERIOD) > timezone.now() + within:
        return ""
    return (
        f"After {REVIEW_PERIOD.days} days, Prolific approves a submission in full, even if its pay "
        f"is refused here. It has {counted(count, 'submission')} to be reviewed, and approves the "
        f"first on {lapse.day} {lapse:%b %Y}. Review them before then."
    )


def _awaiting_review(study: Study) -> tuple[int, datetime | None]:
    """Without the API, whoever has their code and no mark is taken to wait since they began."""
    if (listing := Listing.of(study)) and listing.is_published:
        return listing.states.get(AWAITING_REVIEW, 0), listing.awaiting_since
    approvals = Payment.objects.filter(kind=Payment.Kind.APPROVAL, undone_at=None)
    waiting = study.participants.filter(
        outcome__in=COMPLETE, submission_state="", accepted_at__gt=timezone.now() - REVIEW_PERIOD
    ).exclude(pk__in=approvals.values("participant"))
    found = waiting.aggregate(count=Count("pk"), since=Min("accepted_at"))
    return found["count"], found["since"]
