"""Prolific recruits while the study is open, and staff hear of what it is about to do."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from tests.trial_site.calling import joined
from tests.trial_site.prolific.steps import SCREENS, fail_once, paid, troubles, watch
from trial_site.design.lifecycle import act
from trial_site.prolific.watching import wake_listings
from trial_site.review import pay
from trial_site.review.models import Listing
from trial_site.review.pace import Pace
from trial_site.studies.models import Participant


@pytest.fixture
def there(mock, worker):
    return next(iter(mock.account.studies.values()))


@pytest.mark.parametrize(("stop", "start"), [("pause", "resume"), ("close", "open")])
def test_the_site_lifts_its_own_pause(study, there, stop, start):
    act(study, stop)
    watch()
    assert there["status"] == "PAUSED"
    act(study, start)
    assert "still paused on Prolific" in troubles()
    watch()
    assert there["status"] == "ACTIVE"
    assert not troubles()


def test_a_pause_whose_answer_was_lost_is_lifted_too(study, mock, there):
    act(study, "pause")
    fail_once(mock, "/transition/", "cut_after")
    watch()
    act(study, "resume")
    watch()
    assert there["status"] == "ACTIVE"


def test_an_admins_pause_on_prolific_stays_and_is_shown(study, page, there):
    page().press("Pause on Prolific")
    for action in ("pause", "resume"):
        act(study, action)
        watch()
    assert there["status"] == "PAUSED"
    assert "open here, but paused on Prolific" in troubles()


def test_a_study_that_is_opened_again_is_watched_again(study, page, there):
    page().press("Stop").press("Confirm")
    act(study, "close")
    watch()
    assert not Listing.objects.get().due_at
    act(study, "open")
    wake_listings()
    assert Listing.objects.get().due_at
    assert "Prolific has stopped recruiting" in troubles()


@pytest.mark.parametrize("study", [SCREENS | {"screening_places": 2}], indirect=True)
def test_more_screening_places_resume_a_study_that_has_used_them_up(page, worker, there):
    for name in ("ann", "bob"):
        worker(name, "SCREENED OUT", outcome="screened")
    watch()
    assert "screening places are used up" in troubles()
    assert "Add some first" in page().press("Resume").text
    question = page().press("Set the screening places", places="12")
    assert "10 places at £0.15" in question.text
    question.press("Confirm")
    assert there["status"] == "ACTIVE"
    assert not troubles()


def completed(mock, submission, ago, took=timedelta(minutes=10)):
    at = datetime.now(UTC) - ago
    times = {"started_at": (at - took).isoformat(), "completed_at": at.isoformat()}
    mock.account.submissions[submission] |= times
    watch()


@pytest.mark.parametrize(("days", "warned"), [(13, False), (15, True)])
def test_staff_are_warned_a_week_before_prolific_approves_by_itself(
    mock, page, worker, days, warned
):
    worker("ann", pay_refused_for="Played music")
    completed(mock, "sann", ago=timedelta(days))
    day = timezone.now() + timedelta(21 - days)
    assert f"approves the first on {day.day} {day:%b %Y}" in page().text
    assert ("After 21 days" in troubles()) == warned


def test_an_approval_by_lapse_is_marked_even_after_the_study_has_ended(study, mock, page, worker):
    who = worker("ann")
    Participant.objects.update(joined_at=timezone.now() - timedelta(23))
    page().press("Stop").press("Confirm")
    act(study, "close")
    watch()
    assert Listing.objects.get().due_at
    completed(mock, "sann", ago=timedelta(22))
    assert pay.paid(who) == 3


def test_the_warning_needs_no_api(study):
    joined(study, outcome="finished", pay_refused_for="Played music")
    Participant.objects.update(accepted_at=timezone.now() - timedelta(15))
    assert "After 21 days" in troubles()


@pytest.mark.parametrize(("platform", "hourly"), [("prolific", 9), ("generic", 12)])
def test_waits_count_in_the_hourly_rate_on_prolific_alone(paid_study, platform, hourly):
    study = paid_study(starting_policy="empty", platform=platform)
    for minutes in (10, 15, 60):
        joined(study, outcome="finished", active_secs=60 * minutes + 300, waited_secs=300)
    assert Pace.of(study).hourly == hourly


def test_pay_below_the_minimum_by_prolifics_clock_is_shown_with_its_top_up(mock, worker):
    worker("ann", active_secs=600)
    completed(mock, "sann", ago=timedelta(0), took=timedelta(minutes=40))
    assert "£4.50 an hour" in troubles()
    assert "£1.00 more for each worker" in troubles()


def test_a_resume_that_prolific_refuses_holds_up_no_pay(study, mock, page, worker):
    worker("ann")
    act(study, "pause")
    watch()
    act(study, "resume")
    page().press("Approve").press("Confirm")
    fail_once(mock, f"{Listing.objects.get().prolific_id}/transition/", "error_before")
    watch()
    assert paid(mock) == [("sann", "approval", 300)]


def test_the_dashboard_does_not_call_a_study_fine_that_prolific_has_paused(page, there):
    page().press("Pause on Prolific")
    assert "paused on Prolific" in page().client.get("/staff/studies/paid/").text
