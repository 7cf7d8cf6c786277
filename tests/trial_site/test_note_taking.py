from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from tests.trial_site.calling import process, step, submit, typed_call
from trial_site.calls import scoring
from trial_site.calls.models import Call, Note, Rating, Task
from trial_site.learning.models import Update
from trial_site.learning.tasks import learn_calls
from trial_site.studies.models import Participant

GOAL = {"constraints": {"food": "greek", "area": "centre"}, "requests": ["phone"]}
RIGHT = {"note-name": "apollos garden", "note-phone": "+44 1632 960395"}
LINES = ("cheap greek food in the centre", "what is the phone number")


@pytest.fixture
def called(make_study):
    """A browser whose call has just been judged, and the page that it then gets."""

    def call(**plan):
        study = make_study(**{"scorer": "note", "arms": ["subjective"]} | plan)
        browser = Client()
        browser.get(f"/s/{study.slug}/")
        Task.objects.update(goal=GOAL)
        made = process(typed_call(Participant.objects.get(), *LINES))
        return browser.get(f"/calls/{made.pk}/")

    return call


def age(minutes, field="ended_at"):
    Call.objects.update(**{field: F(field) - timedelta(minutes=minutes)})


def scores():
    return {str(each): each.success for each in Call.objects.get().scores.all()}


def test_a_blank_note_is_no_success_whatever_the_system_said(called):
    called()
    assert Call.objects.values_list("objective_success", "scorer").get() == (False, "note/1")
    assert scores() == {"acts/1": True, "note/1": False}


def test_the_note_comes_before_the_rating_and_gives_the_score(called):
    page = called()
    assert step(page) == "note"
    assert step(submit(page, "note", done="", **RIGHT)) == "question"
    assert Call.objects.get().objective_success


def test_the_studys_page_leads_back_to_an_unfinished_note(called):
    page = called()
    submit(page, "note", **RIGHT)
    again = page.client.get("/s/trial/", follow=True)
    assert step(again) == "note"
    assert "+44 1632 960395" in again.text


def test_a_finished_note_cannot_be_changed_from_an_old_tab(called):
    page = called()
    submit(page, "note", done="", **RIGHT)
    assert submit(page, "note", done="", **RIGHT).status_code == 200
    assert submit(page, "note", done="", **{"note-name": "Aztec Sun"}).status_code == 409
    assert Note.objects.get().entries["name"] == "apollos garden"


def test_a_note_closes_in_the_end(called):
    page = called()
    age(31)
    assert submit(page, "note", done="", **RIGHT).status_code == 409
    assert step(page.client.get("/s/trial/", follow=True)) == "call"


def test_the_ratings_time_runs_from_when_it_is_shown(called):
    page = called()
    age(5)
    submit(submit(page, "note", done="", **RIGHT), "rating", answer="yes")
    assert Rating.objects.get().success


def test_a_question_that_was_shown_after_a_note_still_expires(called):
    question = submit(called(), "note", done="", **RIGHT)
    age(3)
    age(3, "question_shown_at")
    assert "too late" in submit(question, "rating", answer="yes").text


def test_learning_does_not_wait_for_a_note_and_takes_in_the_rating_later(called):
    page = called()
    age(3)
    learn_calls(learner := Call.objects.get().learner_id)
    assert Update.objects.values_list("rating", "reward").get() == (None, None)
    submit(submit(page, "note", done="", **RIGHT), "rating", answer="yes")
    learn_calls(learner)
    assert Update.objects.values_list("rating", "reward").get() == (True, 1.0)


def test_the_objective_reward_goes_by_acts_in_a_study_with_notes(called):
    called(arms=["objective"])
    assert Update.objects.get().reward == 1.0


def test_pay_is_earned_before_any_note(called):
    called()
    assert Participant.objects.get().credited_calls == 1


def test_a_new_version_of_a_scorer_adds_a_score_and_keeps_the_old(called, command, monkeypatch):
    called()
    Note.objects.create(call=Call.objects.get(), entries={k[5:]: v for k, v in RIGHT.items()})
    monkeypatch.setitem(scoring.VERSIONS, "note", 2)
    assert command("rescore", "trial", "--json") == [{"scored": 1, "changed": 1}]
    assert scores() == {"acts/1": True, "note/1": False, "note/2": True}
