from datetime import timedelta

from django.utils import timezone

from tests.trial_site.tabs import Tab
from tests.trial_site.test_questionnaires import SCREENING
from trial_site.prolific.attention import pay_troubles
from trial_site.prolific.watching import watch_listing
from trial_site.review.models import Listing, Transfer
from trial_site.studies.models import Study

PAGE = "/staff/studies/paid/prolific/"
SCREENS = {"questionnaires": [SCREENING], "screening_pay": "0.15", "screening_places": 9}


def watch():
    Listing.objects.update(due_at=timezone.now())
    watch_listing(Listing.objects.get().pk)


def fail_once(mock, ending, fault):
    faults = [fault]
    mock.fault = lambda path: faults.pop() if faults and path.endswith(ending) else ""


def paid(mock):
    return sorted((each.submission, each.kind, each.cents) for each in mock.account.payouts)


def an_hour_passes():
    Transfer.objects.update(sent_at=timezone.now() - timedelta(hours=1))
    Listing.objects.update(no_bonuses_until=timezone.now())


def edit(page, **typed):
    """The tab that follows a save, and a yes to any question."""
    after = Tab(page().client, "/staff/studies/paid/edit/").press("Save", **typed)
    return after.press("Confirm") if 'id="question"' in after.text else after


def troubles():
    return " ".join(pay_troubles(Study.objects.get(slug="paid")))
