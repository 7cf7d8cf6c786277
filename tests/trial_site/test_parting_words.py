"""What a worker who stops is told about their data and their pay, and what staff are told."""

import pytest
from django.test import Client

from tests.trial_site.calling import click, joined, submit
from tests.trial_site.tabs import Tab
from tests.trial_site.test_worker_path import PAGE, arrive, at_work
from trial_site.review.expiry import expire
from trial_site.studies.models import Participant, ProblemReport


@pytest.fixture
def study(paid_study):
    return paid_study(starting_policy="empty")


def declines_after_a_report():
    browser, page = arrive()
    browser.post(f"{PAGE}problem/", {"text": "I am Ann."})
    return submit(page, "consent", agree="no")


def test_someone_who_declines_is_told_what_is_kept(study):
    page = declines_after_a_report()
    assert "We still have your 1 problem report and your Prolific id" in page.text
    assert "Nothing has been recorded" not in page.text


def test_someone_who_declines_can_have_all_of_it_erased(study):
    page = submit(click(declines_after_a_report(), "Erase my data"), "withdraw")
    expire()
    assert not ProblemReport.objects.exists()
    assert list(Participant.objects.values_list("platform_id", "submission_id")) == [("", "")]
    assert f"cc={study.plan.no_consent_code}" in page.client.get(PAGE).text


def test_nothing_is_said_to_be_recorded_where_nothing_is(paid_study):
    paid_study(starting_policy="empty", platform="generic")
    assert "Nothing has been recorded" in submit(Client().get(PAGE), "consent", agree="no").text


@pytest.mark.parametrize(
    ("standing", "code", "words"),
    [
        ({}, "no_consent_code", ["£0.00", "return your submission"]),
        ({"credited_calls": 1}, "no_consent_code", ["£1.50", "Return your submission"]),
        ({"outcome": "no_device", "credited_calls": 1}, "unusable_device_code", ["£1.50", "bonus"]),
        ({"outcome": "finished"}, "completion_code", ["£3.00", "Do not return"]),
        ({"credited_calls": 1, "pay_refused_for": "Music"}, "no_consent_code", ["refused pay"]),
    ],
)
def test_whoever_withdraws_gets_a_code_instructions_and_their_sum(study, standing, code, words):
    browser, _ = at_work()
    Participant.objects.update(**standing)
    page = submit(browser.get(f"{PAGE}withdraw/"), "withdraw")
    assert f"cc={getattr(study.plan, code)}" in page.text
    assert [each for each in words if each not in page.text] == []


@pytest.mark.parametrize(
    ("standing", "words"),
    [
        ({"credited_calls": 1}, "The £1.50 that they have earned is still due"),
        ({"credited_calls": 1, "pay_refused_for": "Music"}, "Their pay stays refused"),
        ({}, "No pay is due"),
    ],
)
def test_an_admin_who_erases_is_told_what_is_really_due(study, admin_client, standing, words):
    who = joined(study, **standing)
    question = Tab(admin_client, f"/staff/studies/paid/review/pay/{who}/").press("Erase")
    assert words in question.text
    assert words in question.press("Confirm").text


def test_nobody_is_called_paid_before_they_are(study, admin_client):
    joined(study, outcome="part_paid")
    assert "Stopped part-way" in admin_client.get("/staff/studies/paid/review/pay/").text
