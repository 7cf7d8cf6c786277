import io

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.utils import timezone

from tests.trial_site.calling import joined, process, typed_call
from tests.trial_site.tabs import Tab
from trial_site.design.lifecycle import act
from trial_site.studies.models import Study

SETTINGS = "/staff/studies/trial/settings/"


@pytest.fixture
def after_two_calls(make_study):
    def make(**plan):
        study = make_study(starting_policy="empty", **{"arms": ["random", "hand_written"]} | plan)
        Study.objects.update(preregistered_at=timezone.now())
        for _ in range(2):
            process(typed_call(study))
        return study

    return make


def test_it_warns_how_much_of_the_comparison_it_cuts_off(after_two_calls, admin_client):
    after_two_calls(quota=5)
    question = Tab(admin_client, SETTINGS).press("Start the evaluation")
    assert "cuts the preregistered comparison short" in question.text
    assert "lacks 8 of its 10 planned calls (4 in random and 4 in hand_written)" in question.text


def test_the_command_warns_too(after_two_calls):
    after_two_calls(quota=5)
    call_command("set_state", "trial", "evaluate", stderr=(said := io.StringIO()))
    assert "lacks 8 of its 10 planned calls" in said.getvalue()


def test_a_complete_comparison_needs_no_warning(after_two_calls, admin_client):
    after_two_calls(quota=1)
    assert "cuts" not in Tab(admin_client, SETTINGS).press("Start the evaluation").text


def test_a_comparison_of_the_evaluation_is_told_of_its_training(after_two_calls, admin_client):
    after_two_calls(arms=["objective", "subjective"], quota=5, main_phase="evaluation")
    question = Tab(admin_client, SETTINGS).press("Start the evaluation")
    assert "The learners lack 8 of their 10 planned calls" in question.text


@pytest.mark.parametrize("excluded_for", ["", "Odd"])
def test_no_exclusion_is_offered_until_the_study_closes(make_study, admin_client, excluded_for):
    study = make_study(starting_policy="empty")
    page = f"/staff/studies/trial/review/exclusion/{joined(study, excluded_for=excluded_for)}/"
    button = "Include again" if excluded_for else "Exclude from analysis"
    act(study, "evaluate")
    assert button not in admin_client.get(page).text
    act(study, "close")
    assert button in admin_client.get(page).text


def test_a_researcher_is_offered_no_change_to_the_demo(make_study, client):
    who = joined(make_study("demo", starting_policy="empty"))
    client.force_login(User.objects.create_user("rita", is_staff=True))
    pages = (
        client.get(f"/staff/studies/demo/{e}/").text for e in ("settings", f"review/pay/{who}")
    )
    text = "".join(pages)
    assert [each for each in ('name="action"', "Refuse pay", "/edit/") if each in text] == []
