"""What needs someone's attention about a study's pay and its recruiting on Prolific."""

from datetime import timedelta

from trial_site.participants.places import is_full
from trial_site.prolific import terms, transfers, unexplained
from trial_site.review.lapse import lapse_warning
from trial_site.review.models import Listing
from trial_site.review.pace import Pace
from trial_site.review.submissions import AWAITING_REVIEW
from trial_site.studies.costs import counted
from trial_site.studies.models import Study

_WARNING = timedelta(days=7)
_PAGE = "the study's Prolific page"


def pay_troubles(study: Study) -> list[str]:
    """For the dashboard. It names no worker, and makes no request."""
    if study.plan.platform != "prolific":
        return []
    listing, found = Listing.of(study), [lapse_warning(study, within=_WARNING)]
    if study.state != Study.State.CLOSED and (pace := Pace.of(study)):
        found.append(pace.shortfall)
    if listing:
        found += [recruiting_trouble(listing), *_about_listing(listing)]
    return list(filter(None, found))


def _about_listing(listing: Listing) -> list[str]:
    may_recruit = listing.state in ("unpublished", "active", "paused")
    differences = " ".join(terms.differences(listing)) if may_recruit else ""
    asked = len(unexplained.in_question(listing.study))
    overdue = transfers.stuck(listing).count()
    signs = {
        f"The last try to reach Prolific failed. {listing.problem}": listing.problem,
        f"The terms on Prolific are not the study's. {differences} See {_PAGE}.": differences,
        f"Pay to {counted(asked, 'worker')} waits for an admin's answer, on {_PAGE}.": asked,
        f"Prolific has not shown {counted(overdue, 'payment')} in time. See {_PAGE}.": overdue,
    }
    return [text for text, holds in signs.items() if holds]


def recruiting_trouble(listing: Listing) -> str:
    """Why Prolific sends nobody to a study that wants workers, or ""."""
    study = listing.study
    if listing.state not in ("paused", "completed", AWAITING_REVIEW):
        return ""
    if study.effective_state != Study.State.OPEN or is_full(study):
        return ""
    if listing.state != "paused":
        return (
            "The study is open here, but Prolific has stopped recruiting. "
            f"Add places on {_PAGE}, or close the study."
        )
    if terms.screening_is_used_up(listing):
        return (
            "Prolific has paused the study, because its screening places are used up. "
            f"An admin can add more on {_PAGE}."
        )
    if listing.paused_by_site:
        return "The study is still paused on Prolific. The site resumes it once calls can start."
    return f"The study is open here, but paused on Prolific. An admin can resume it on {_PAGE}."
