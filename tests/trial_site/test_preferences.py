"""Preferences, from the study's file to the worker's page, the report and the export."""

import csv
import io
import json
import subprocess
import sys
from collections import Counter
from zipfile import ZipFile

import pytest
from django.test import Client
from django.urls import reverse

from dialogue.errors import InputError, Outage, PartFailure
from tests.trial_site.calling import joined, process, step, submit, typed_call
from tests.trial_site.scenario_calls import LAB, kept
from trial_site.calls.ending import fail_call
from trial_site.calls.preferences import keep_choice, pair_due
from trial_site.design.forecast import Assumptions, Forecast
from trial_site.exports.selection import Selection
from trial_site.exports.writing import export
from trial_site.live.seating import seat
from trial_site.preferences.models import Preference
from trial_site.preferences.pairs import load_pairs
from trial_site.privacy.redaction import redact
from trial_site.privacy.withdrawal import withdraw
from trial_site.report.bundle import bundle
from trial_site.studies.models import Participant
from trial_site.studies.plan import Mistakes, parse_plan
from trial_site.studies.sessions import return_token

ARMS = [{"name": name, "policy": "hand_written"} for name in ("-zebra", "yak", "xerus")]
PLAN = {"name": "x", "contact": "me", "main_outcome": "preference", "arms": ARMS[:2]}


@pytest.fixture
def paired(paid_study):
    def make(**plan):
        usual = {"arms": ARMS[:2], "main_outcome": "preference", "starting_policy": "empty"}
        return paid_study(**usual | {"quota": 6} | plan)

    return make


def page_of(worker):
    link = reverse("return", args=[worker.study.slug, return_token(worker)])
    return Client().get(link, follow=True)


def call(worker, **how):
    made = typed_call(worker, "korean food", **how)
    worker.refresh_from_db()
    return process(made) if made.ended_at else made


def choose(worker, favourite):
    arms = [call(worker).learner.arm.name for _ in range(2)]
    choice = ("first", "second")[arms.index(favourite)] if favourite in arms else "neither"
    keep_choice(worker, pair_due(worker).number, choice)


@pytest.mark.parametrize(
    ("change", "setting"),
    [
        ({"arms": ARMS[:1]}, "arms"),
        ({"assignment": "between"}, "assignment"),
        ({"balanced": False}, "balanced"),
        ({"calls_per_worker": 10, "block_calls": 2}, "calls_per_worker"),
    ],
)
def test_a_design_that_gives_no_fair_pairs_is_refused(change, setting):
    with pytest.raises(Mistakes) as refusal:
        parse_plan(PLAN | change)
    assert list(refusal.value.by_field) == [setting]


def test_workers_meet_every_two_arms_in_each_order_with_the_same_tasks(paired):
    study = paired(arms=[*ARMS, {"name": "wolf", "policy": "hand_written"}], quota=100)
    workers = [joined(study) for _ in range(12)]
    for each in workers:
        seat(each)
    for start in (0, 2):
        assert len({tuple(each.arm_order[start : start + 2]) for each in workers}) == 12
    assert len({each.task_list for each in workers}) == 1


def test_a_worker_chooses_blind_after_two_arms_and_then_gets_the_code(paired):
    worker = joined(paired())
    assert "the first assistant" in page_of(worker).text
    call(worker)
    assert "the second assistant" in page_of(worker).text
    call(worker)
    page = page_of(worker)
    assert step(page) == "preference"
    assert not any(word in page.text for word in ("zebra", "yak", "DONE42"))
    assert submit(page, "preference", choice="both").status_code == 400
    assert "DONE42" in submit(page, "preference", choice="second").text
    assert Preference.objects.get().choice == "second"


def test_an_old_tab_changes_no_choice_and_answers_for_no_later_pair(paired):
    worker = joined(paired(calls_per_worker=4))
    call(worker), call(worker)
    old = page_of(worker)
    submit(old, "preference", choice="first")
    call(worker), call(worker)
    assert submit(old, "preference", choice="second").status_code == 409
    assert list(Preference.objects.values_list("pair", "choice")) == [(1, "first")]


def test_a_choice_comes_after_a_blocks_questionnaire_and_before_the_studys(paired):
    asked = [{"name": e, "after": e, "questions": [{"text": "Why?"}]} for e in ("block", "study")]
    worker = joined(paired(block_calls=2, calls_per_worker=4, questionnaires=asked))
    for _ in range(2):
        call(worker), call(worker)
        page = submit(page_of(worker), "questionnaire", **{"question-1": "So."})
    assert (step(page), page.text.count("Your task was")) == ("preference", 4)
    assert "About the whole study" in submit(page, "preference", choice="neither").text


@pytest.mark.parametrize(
    ("error", "is_asked", "missing"),
    [(PartFailure("Broke."), True, "unanswered"), (Outage("Down."), False, "outage_in_second")],
)
def test_a_broken_call_is_compared_and_an_outage_is_not(paired, error, is_asked, missing):
    worker = joined(paired())
    call(worker)
    fail_call(call(worker, end="").pk, error)
    worker.refresh_from_db()
    assert bool(pair_due(worker)) == is_asked
    assert [each.missing for each in load_pairs(worker.study)] == [missing]


def test_to_walk_out_counts_against_that_arm_until_the_worker_chooses(paired):
    worker = joined(paired())
    left = call(worker, end="page_closed").learner.arm.name
    assert [each.share_of(left) for each in load_pairs(worker.study)] == [0]
    call(worker)
    keep_choice(worker, 1, "first")
    assert [each.share_of(left) for each in load_pairs(worker.study)] == [100]


def test_a_withdrawal_erases_the_choices_and_an_exclusion_leaves_them_out(paired):
    study = paired()
    leaver, excluded, stayer = workers = [joined(study) for _ in range(3)]
    for each in workers:
        choose(each, "yak")
    withdraw(leaver)
    Participant.objects.filter(pk=excluded.pk).update(excluded_for="Rushed")
    assert not leaver.preferences.exists()
    assert [each.participant for each in load_pairs(study)] == [stayer.pseudonym]


def test_the_export_has_the_chosen_and_the_rejected_without_redacted_words(paired, tmp_path):
    study = paired(calls_per_worker=4)
    choose(worker := joined(study), "yak"), choose(worker, "nobody")
    rejected = worker.calls.filter(learner__arm__name="-zebra").earliest("started_at")
    redact(rejected.turns.get())
    export(study, Selection(format="jsonl"), tmp_path / "all", print)
    (record,) = map(json.loads, (tmp_path / "all/preferences/chosen_rejected.jsonl").open())
    assert (record["chosen_arm"], record["rejected_calls"]) == ("yak", [str(rejected.pk)])
    assert {"role": "user", "content": "korean food"} in record["chosen"]
    assert "korean" not in str(record["rejected"]).lower()
    rows = csv.DictReader((tmp_path / "all/preferences/pairs.csv").open(encoding="utf-8-sig"))
    assert [row["choice"] == "neither" for row in rows] == [False, True]


def test_the_report_leads_with_the_preference_and_its_script_recomputes_it(
    paired, admin_client, tmp_path
):
    study = paired(arms=ARMS, calls_per_worker=6, quota=12)
    call(joined(study, excluded_for="Rushed"), end="page_closed")
    for number in range(6):
        worker = joined(study)
        for _ in range(3):
            choose(worker, "yak")
        if number == 2:
            early = bundle(study)[1]["figures"]
    content, report = bundle(study)
    yak, xerus = report["figures"]["main"]
    assert report["is_final"]
    assert (yak["mean"], yak["difference"], xerus["difference"]) == (100, 100, 0)
    assert early["main"][0]["difference_low"] < yak["difference_low"]
    assert early["training_ranking"][0]["low"] is None
    assert report["figures"]["training_ranking"][0]["arm"] == "yak"
    assert Counter(row["came_first"] for row in report["figures"]["training_preferences"]) == {3: 3}
    assert "Bradley–Terry" in admin_client.get("/staff/studies/paid/").text
    assert "yak" in admin_client.get("/staff/studies/paid/figures/training_ranking.csv").text

    ZipFile(io.BytesIO(content)).extractall(tmp_path)
    export(study, Selection(format="csv", include_uncounted=True), tmp_path / "all", print)
    for source in ([], [tmp_path / "all"]):
        script = [sys.executable, "-E", tmp_path / "paid-report/recompute.py", *source]
        run = subprocess.run(script, capture_output=True, text=True, cwd=tmp_path)
        assert "values agree" in run.stdout, run.stdout[-2000:] + run.stderr


def test_the_preregistration_states_the_preference_and_its_power(paired):
    text = paired(quota=500).preregistration
    assert "The main comparison is the preference of yak against -zebra" in text
    assert "If preference truly differs by 10 points" in text


def test_the_power_for_one_pair_a_worker_is_that_of_a_sign_test(db):
    """By the normal formula, 200 pairs have 80% for 60:40 at the 4.5% of the last look."""
    plan = parse_plan(PLAN | {"learners": 1, "quota": 200, "calls_per_worker": 2})
    assert Forecast(plan, Assumptions(difference=20)).power == pytest.approx(0.8, abs=0.04)


def test_more_scenarios_give_more_power(db):
    def power(count):
        cards = kept(*({"id": f"s{n}", "card": f"Ask about parcel {n}."} for n in range(count)))
        arms = [{"name": name, "agent": LAB} for name in "ab"]
        plan = parse_plan(PLAN | {"scenarios": cards, "arms": arms, "learners": 1, "quota": 500})
        return Forecast(plan, Assumptions(difference=20)).power

    assert power(12) + 0.2 < power(400)


def test_a_pilot_needs_enough_choices(paired):
    with pytest.raises(InputError, match="A pilot needs 20 choices"):
        Forecast(parse_plan(PLAN), Assumptions(pilot=paired()))


def test_bots_get_through_the_choice(paired, site, command):
    study = paired()
    command("bots", study.slug, "--url", site, "--calls", 4, "--parallel", 2, "--json")
    assert Preference.objects.filter(participant__study__original=study).count() == 2
