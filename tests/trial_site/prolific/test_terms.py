"""Workers on Prolific are told the terms that the study has."""

import pytest

from tests.trial_site.prolific.steps import edit, troubles
from tests.trial_site.tabs import Tab
from trial_site.prolific.mock.account import PROJECT
from trial_site.review import pay
from trial_site.studies.models import Study


@pytest.fixture
def draft(study, mock, page):
    page().press("Make the draft").press("Confirm", choice=PROJECT)
    return next(iter(mock.account.studies.values()))


QUOTA = {"quota": 20}


@pytest.mark.parametrize("study", [QUOTA], indirect=True)
@pytest.mark.parametrize(
    ("change", "field", "wanted"),
    [
        ({"calls_per_worker": "4"}, "description", "make 4 calls"),
        ({"minutes": "20"}, "estimated_completion_time", "20"),
        ({"title": "Tom & Jerry's"}, "name", "Tom & Jerry's"),
        ({"contact": "<b>Ann</b> & Bob's"}, "description", "&lt;b&gt;Ann&lt;/b&gt; &amp; Bob"),
        ({"quota": "40"}, "total_available_places", "20"),
        ({"pay": "4"}, "reward", "400"),
        ({"max_wait_minutes": "30"}, "maximum_allowed_time", "59"),
        ({"one_call_at_a_time": "on"}, "submissions_config", "concurrent_submissions': 2"),
    ],
)
def test_an_edited_study_is_published_only_on_its_new_terms(draft, page, change, field, wanted):
    publishing = page().press("Publish")
    assert "are saved" in edit(page, **change).text
    assert "not the study's" in troubles()
    assert "Update the draft first" in publishing.press("Confirm").text
    page().press("Update the draft").press("Publish").press("Confirm")
    assert draft["status"] == "ACTIVE"
    assert wanted in str(draft[field])
    assert not troubles()


@pytest.mark.parametrize("study", [QUOTA], indirect=True)
def test_a_draft_in_another_currency_is_never_published(draft, page):
    edit(page, currency="$")
    refused = page().press("Update the draft").press("Publish")
    assert "Prolific pays in GBP, and this study in $" in refused.text
    assert draft["status"] == "UNPUBLISHED"


@pytest.mark.parametrize("study", [QUOTA], indirect=True)
def test_an_update_keeps_what_was_written_and_chosen_by_hand(draft, page):
    draft["description"] += "<p>Use a headset.</p>"
    page().press("Set the places", places="3")
    edit(page, calls_per_worker="4", minutes="20")
    question = page().press("Update the draft").press("Publish")
    assert "make 4 calls" in draft["description"] and "2 calls" not in draft["description"]
    assert "Use a headset." in draft["description"]
    assert "3 places" in question.text and "The quota takes 5 workers" in question.text


@pytest.mark.parametrize(("pay_now", "bonuses"), [("4", [1]), ("2", [])])
def test_a_published_reward_stands_whatever_the_pay_becomes(study, page, worker, pay_now, bonuses):
    question = Tab(page().client, "/staff/studies/paid/edit/").press("Save", pay=pay_now)
    assert "Prolific keeps its own reward" in question.text
    question.press("Confirm")
    assert f"This study now offers £{pay_now}.00" in page().text
    worker("ann")
    study.refresh_from_db()
    assert [line.amount for line in pay.due(study)] == [3, *bonuses]


def test_a_reward_that_is_raised_on_prolific_is_what_an_approval_pays(mock, page, worker):
    worker("ann")
    next(iter(mock.account.studies.values()))["reward"] = 350
    assert "To approve: 1, for £3.50" in page().press("Read Prolific").text


@pytest.mark.parametrize("change", [{"calls_per_worker": "4"}, {"currency": "$"}])
def test_published_terms_that_bind_every_worker_are_locked(page, worker, change):
    assert "This is published on Prolific" in edit(page, **change).text


def test_a_published_study_says_where_it_differs(page, worker):
    edit(page, minutes="20", completion_code="OTHER1")
    assert "takes 10 minutes, not 20" in troubles()
    assert "lacks the code OTHER1" in page().press("Pause").press("Resume").text


def test_an_open_study_that_was_pasted_by_hand_asks_which_reward_is_published(study, admin_client):
    question = Tab(admin_client, "/staff/studies/paid/edit/").press("Save", pay="4")
    question.press("Confirm", choice="old_reward")
    assert Study.objects.get().plan.approval_pay == 3
