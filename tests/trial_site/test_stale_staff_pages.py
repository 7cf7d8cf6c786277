"""A staff page acts on what it showed, and asks before what cannot be undone."""

import pytest
from django.test import Client

from benchmarks.stale_pages import CarelessAdmin
from tests.trial_site.calling import joined, typed_call
from tests.trial_site.tabs import Tab
from trial_site.design.lifecycle import act
from trial_site.design.rehearsal import rehearsal_of
from trial_site.rehearsal.phone import Phone
from trial_site.studies.models import Learner, ProblemReport, Study
from trial_site.web.sign_in import sign_in_path


@pytest.fixture
def study(paid_study):
    return paid_study(quota=40, questions=[{"text": "Tea?", "choices": ["Yes | no", "Never"]}])


@pytest.fixture
def tab(admin_client):
    return lambda page: Tab(admin_client, f"/staff/studies/paid/{page}/")


def stored():
    return Study.objects.get(slug="paid")


def test_a_stale_edit_overwrites_nothing_and_keeps_what_was_typed(study, tab):
    old = tab("edit")
    tab("edit").press("Save", completion_code="NEWER1")
    redrawn = old.press("Save", title="Mine")
    assert "“Completion code” has changed" in redrawn.text and stored().title == "A trial"
    redrawn.press("Save")
    assert stored().plan == study.plan.model_copy(
        update={"title": "Mine", "completion_code": "NEWER1"}
    )


def test_an_edit_is_never_saved_without_its_locked_fields(study, tab):
    old = tab("edit")
    typed_call(study)
    page = old.press("Save", quota="7", title="Mine")
    assert "not kept: “Quota”" in page.text and "are saved" not in page.text
    assert "Quota: This defines the experiment" in tab("edit").press("Save", quota="7").text
    assert stored().plan == study.plan
    assert "are saved" in page.press("Save").text and stored().title == "Mine"


def test_a_cleared_or_mistyped_field_is_named_and_never_becomes_its_default(study, tab):
    page = tab("edit")
    for name in ("quota", "pay", "minutes", "title", "completion_code", "learners"):
        assert f'id="id_{name}_error"' in page.press("Save", **{name: " "}).text
    assert 'id="id_contact_error"' in page.press("Save", contact="a\0b").text
    two = page.press("Save", **{"arms-0-method": "x" * 60, "arms-0-quota": "x"})
    assert "Quota of arm 1: Write a whole number" in two.text and stored().plan == study.plan


def test_an_edit_asks_before_it_deletes_the_rehearsal_and_again_if_that_has_grown(study, tab):
    typed_call(copy := rehearsal_of(study))
    tab("edit").press("Save", title="Harmless")
    question = tab("edit").press("Save", spot_check_rate="0.5")
    assert "deletes the rehearsal, with 1 call." in question.text
    assert 'value="0.5"' in question.press("Go back").text
    typed_call(copy)
    again = question.press("Confirm")
    assert "with 2 calls" in again.text and Study.objects.count() == 2
    again.press("Confirm")
    assert Study.objects.get().plan.spot_check_rate == 0.5 and Learner.objects.count() == 1


def test_closing_is_confirmed_with_its_cost_and_a_stale_button_does_nothing(study, tab):
    joined(study)
    page = tab("settings")
    question = page.press("Close")
    joined(study)
    again = question.press("Confirm")
    assert "2 workers (£6.00 in all)" in again.text and stored().state == "open"
    act(study, "evaluate")
    assert "state has changed" in again.press("Confirm").text and stored().state == "open"
    assert "state has changed" in page.press("Close").text
    tab("settings").press("Close").press("Confirm")
    assert stored().state == "closed"


def test_the_evaluation_and_discarding_the_rehearsal_wait_for_a_yes(study, tab, admin_client):
    typed_call(rehearsal_of(study))
    assert "/staff/studies/paid--rehearsal/" in admin_client.get("/staff/").text
    questions = [tab("settings").press(words) for words in ("Discard", "evaluation")]
    questions[1].press("Go back")
    assert (stored().evaluating, Study.objects.count()) == (False, 2)
    for question in questions:
        question.press("Confirm")
    assert Study.objects.get().evaluating


def test_a_draft_is_deleted_with_its_rehearsal_unless_it_has_been_opened(study, tab):
    Study.objects.update(state="draft")
    typed_call(rehearsal_of(study))
    study.participants.create()
    question = tab("settings").press("Delete the draft")
    act(study, "open")
    assert "Nothing was changed" in question.press("Confirm").text
    Study.objects.filter(pk=study.pk).update(state="draft")
    assert "is deleted" in question.press("Confirm").text
    assert not Study.objects.exists() and not Learner.objects.exists()


@pytest.mark.parametrize(
    ("purpose", "against", "undo", "field"),
    [
        ("pay", "Refuse", "Pay after all", "pay_refused_for"),
        ("exclusion", "Exclude", "Include again", "excluded_for"),
    ],
)
def test_a_stale_decision_neither_replaces_nor_lifts_a_newer_one(
    study, tab, purpose, against, undo, field
):
    who = joined(study)
    old = tab(f"review/{purpose}/{who}")
    decided = old.press(against, reason="First")
    assert "decision about them has changed" in old.press(against, reason="Stale").text
    decided.press(undo).press(against, reason="Second")
    decided.press(undo)
    assert getattr(study.participants.get(), field) == "Second"


def test_erasing_is_confirmed_with_the_number_of_calls(study, tab):
    typed_call(who := joined(study))
    question = tab(f"review/pay/{who}").press("Erase")
    typed_call(who)
    again = question.press("Confirm")
    assert "erases 2 calls" in again.text and who.calls.count() == 2
    again.press("Confirm")
    assert who.calls.count() == 0


def test_a_worker_gets_in_under_a_new_submission_once_it_is_reset(study, tab, client):
    who = joined(study, platform_id="w1", submission_id="first")
    link = "/s/paid/?PROLIFIC_PID=w1&STUDY_ID=s&SESSION_ID=second"
    assert client.get(link).status_code == 400
    old = tab(f"review/pay/{who}")
    newer = old.press("Reset", submission="Second")
    assert "submission has changed" in old.press("Reset").text
    assert client.get(link).status_code == 302
    newer.press("Reset")
    for submission, status in (("third", 302), ("fourth", 400)):
        assert Client().get(link.replace("second", submission)).status_code == status
    assert study.participants.get().submission_id == "third"


def test_the_list_of_studies_counts_training_calls_during_the_evaluation(study, admin_client):
    typed_call(study)
    act(study, "evaluate")
    assert [row[1] for row in admin_client.get("/staff/").context["rows"]] == [1]


def test_only_the_reports_on_the_page_are_marked_as_read(study, tab):
    ProblemReport.objects.bulk_create(ProblemReport(study=study, text=n) for n in range(51))
    page = tab("reports")
    study.reports.create(text="later")
    page.press("as read")
    assert {each.text for each in study.reports.filter(read=False)} == {"0", "later"}


def test_the_fault_benchmarks_admin_changes_nothing_from_stale_pages(
    study, site_without_workers, admin_user
):
    joined(copy := rehearsal_of(study), outcome="finished")
    (phone := Phone(site_without_workers, "")).get(sign_in_path(admin_user))
    (admin := CarelessAdmin(phone, study.slug, copy.slug)).act()
    assert admin.took_effect == [False] * 3 and stored().state == "open"
