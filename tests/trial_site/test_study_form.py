"""The study form stores what was typed, or says why it cannot."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.trial_site.calling import typed_call
from tests.trial_site.tabs import Tab
from trial_site.design.forecast import Forecast
from trial_site.design.power import Option
from trial_site.studies.models import Study
from trial_site.studies.plan import read_plan

NEEDED = {"name": "x", "contact": "me", "platform": "generic", "learners": "1"}
PASTED = 'after = "call"\nscale = 5\nquestions = ["Fun?"]'
EDIT = "/staff/studies/paid/edit/"


@pytest.fixture
def create(transactional_db, admin_client):
    return lambda **typed: Tab(admin_client, "/staff/new-study/").press(
        "Create the", **NEEDED | typed
    )


@pytest.fixture
def one_row(monkeypatch):
    """The search for designs takes seconds, and has tests of its own."""
    monkeypatch.setattr(Forecast, "options", [Option(20, 34, 0.8, 272)])


def row(**fields):
    return {f"questionnaires-0-{name}": value for name, value in fields.items()}


def rewards():
    return [arm.method for arm in Study.objects.get().arms.all()]


def test_a_new_study_gets_the_reward_that_was_chosen(create):
    create(method="subjective")
    assert rewards() == ["subjective"]


def test_a_file_with_no_arms_gets_the_reward_that_it_names():
    plan = read_plan(b'name = "x"\ncontact = "me"\nreward = "subjective"')
    assert [arm.label for arm in plan.arms] == ["subjective"]


def test_an_edit_changes_the_reward_of_the_studys_own_arm(create, admin_client):
    create()
    Tab(admin_client, "/staff/studies/x/edit/").press("Save", method="objective")
    assert rewards() == ["objective"]


def test_a_second_row_adds_an_arm_to_the_studys_own(create):
    create(**{"arms-1-method": "subjective"})
    assert rewards() == ["active_gp", "subjective"]


def test_a_change_that_no_arm_would_take_is_refused(create):
    page = create(method="objective", **{"arms-0-method": "subjective"})
    assert "Reward: This would change nothing" in page.text


def test_a_row_with_only_a_quota_is_not_dropped_in_silence(create):
    assert "Name of arm 3: Give this arm a name" in create(**{"arms-2-quota": "9"}).text


def test_an_arm_goes_with_its_name_and_its_parts(paid_study, admin_client):
    paid_study(arms=[{"method": "objective", "quota": 5}, "subjective"], quota=5)
    page = Tab(admin_client, EDIT).press("Save", **{"arms-0-method": ""})
    page.press("Confirm")
    assert rewards() == ["subjective"]


def test_a_study_whose_only_arm_is_emptied_gets_its_own_system(paid_study, admin_client):
    paid_study(arms=["objective"])
    Tab(admin_client, EDIT).press("Save", **{"arms-0-method": ""})
    assert rewards() == ["active_gp"]


def test_a_pasted_questionnaire_keeps_its_after(create):
    create(**row(name="fun", written=PASTED))
    assert Study.objects.get().plan.questionnaires[0].after == "call"


def test_an_uploaded_questionnaire_keeps_its_after(create):
    create(**row(file=SimpleUploadedFile("fun.toml", PASTED.encode())))
    assert Study.objects.get().plan.questionnaires[0].after == "call"


@pytest.mark.parametrize("typed", [{"after": "consent"}, {"scale": "7"}])
def test_a_row_that_contradicts_its_text_is_refused(create, typed):
    assert "says otherwise" in create(**row(name="fun", written=PASTED, **typed)).text


def test_a_row_may_repeat_its_text_in_other_words(create):
    create(**row(name="fun", written=PASTED, after="call", scale="1 to 5"))
    assert Study.objects.exists()


def test_a_pasted_setting_of_the_study_is_not_dropped_in_silence(create):
    page = create(**row(name="fun", written=f"screening_pay = 1\n[[questionnaires]]\n{PASTED}"))
    assert "sets screening_pay outside its questionnaire" in page.text


def test_the_scores_of_the_forms_questionnaires_can_be_the_main_outcome(create):
    assert '<option value="sus.total">' in create(contact="", **row(use="sus", after="call")).text


def test_the_form_shows_all_mistakes_at_once(create):
    page = create(options="=", quota="x", contact="", domain="none", **row(written="[[broken"))
    marked = set(re.findall(r'id="id_([\w-]+)_error"', page.text))
    assert marked == {"options", "quota", "contact", "domain", "questionnaires-0-written"}


def test_a_study_that_breaks_a_later_rule_stays_editable(paid_study, admin_client):
    asked = [{"text": "Tea?"}, {"text": "TEA?"}]
    study = paid_study()
    typed_call(study)
    Study.objects.update(definition=study.definition | {"questions": asked})
    Tab(admin_client, EDIT).press("Save", title="New")
    assert Study.objects.get().title == "New"


def test_a_planners_row_on_the_form_gives_the_study_that_it_priced(admin_client, one_row):
    page = Tab(admin_client, "/staff/new-study/?preset=su2018").press("Check power", pay="4")
    assert "<td>£1,450.30</td>" in page.text
    assert "<dd>£1,450.30, with" in page.press("Use").text


def test_an_arms_own_size_is_told_with_the_total(admin_client):
    page = Tab(admin_client, "/staff/new-study/?preset=su2018")
    question = page.press("Create the", name="x", contact="me", pay="4", learners="20", quota="34")
    assert "'offline_rnn' has its own size: 20 learners, with a quota of 500" in question.text


@pytest.fixture
def planned(paid_study, admin_client, one_row):
    paid_study(arms=["hand_written", {"policy": "random", "quota": 9}], quota=8)
    return Tab(admin_client, "/staff/studies/paid/settings/?difference=5")


def test_a_planners_row_on_the_settings_page_resizes_every_arm(planned):
    planned.press("Use").press("Confirm")
    assert {(arm.learners.count(), arm.quota) for arm in Study.objects.get().arms.all()} == {
        (20, 34)
    }


def test_a_planners_row_for_earlier_settings_changes_nothing(planned, admin_client):
    Tab(admin_client, EDIT).press("Save", max_wait_minutes="3")
    assert "Nothing was changed" in planned.press("Use").text
