"""What a study can find, and the comparison that it states before it opens."""

from dataclasses import astuple
from random import Random

import numpy as np
import pytest
from django.core.management import CommandError
from scipy import stats
from scipy.special import ndtri

from benchmarks.false_findings import made_up
from benchmarks.power import CASES, call_by_call
from dialogue.errors import InputError
from tests.trial_site.tabs import Tab
from trial_site.analysis.intervals import miss_at
from trial_site.analysis.variation import FROM_DSTC2, fit, from_pilot
from trial_site.design.creation import create_study
from trial_site.design.forecast import Assumptions, Forecast
from trial_site.design.lifecycle import revise
from trial_site.studies.plan import PRESETS, Mistakes, parse_plan, preset

TERMS = {"name": "x", "contact": "me", "pay": 4}
FIXED = {"arms": ["hand_written", "eager"], "learners": 1, "quota": 100}


def test_power_is_that_of_a_simulation_call_by_call():
    settings, difference = CASES["fixed_between"]
    plan = parse_plan(TERMS | settings | {"learners": 3})
    plain = call_by_call(plan, difference, 600, Random(0))
    assert 0.4 < plain < 0.9
    assert Forecast(plan, Assumptions(difference)).power == pytest.approx(plain, abs=0.05)


@pytest.mark.parametrize(
    ("after", "design"), [("block", {"block_calls": 5}), ("study", {"assignment": "between"})]
)
def test_the_power_for_a_score_is_that_of_students_t(after, design):
    settings = {"questionnaires": [{"use": "sus", "after": after}], "main_outcome": "sus.total"}
    plan = parse_plan(TERMS | FIXED | design | settings | {"quota": 200})
    forecast = Forecast(plan, Assumptions(8, deviation=18))
    # Forty workers meet both arms, or twenty meet each.
    paired = after == "block"
    error = 18 * np.sqrt(2 * (1 - FROM_DSTC2["rated"].by_worker) / 40 if paired else 2 / 20)
    freedom = 39 if paired else 38
    power = stats.nct.sf(stats.t.isf(miss_at(1) / 2, freedom), freedom, 8 / error)
    assert (forecast.workers, forecast.power) == (40, pytest.approx(power, abs=0.03))


def test_the_plan_allows_for_the_time_of_the_notes():
    terms = TERMS | FIXED | {"platform": "prolific", "pay": 2, "quota": 500}
    acts, note = (Forecast(parse_plan(terms | {"scorer": each})) for each in ("acts", "note"))
    assert (acts.hours(60), note.hours(60)) == (2, 2.5)
    assert "£4.80 an hour" in note.warnings[-1] and "an hour" not in " ".join(acts.warnings)


def test_the_cheapest_design_has_the_wanted_power_and_its_cost_has_the_fee(command, tmp_path):
    def plan(extra, difference=10):
        text = f'platform = "prolific"\npay = 3\narms = ["hand_written", "eager"]\n{extra}'
        (tmp_path / "a.toml").write_text(text)
        return command("plan", tmp_path / "a.toml", "--difference", difference, "--json")[0]

    small = plan("quota = 10")
    assert (small["workers"], small["cost"]) == (10, 39.99)
    assert small["power"] < 0.4 and "too little power" in small["warnings"][0]
    cheapest = plan(f"quota = {small['cheapest']['quota']}")
    assert 0.77 < cheapest["power"] < 0.87 and cheapest["cost"] == small["cheapest"]["cost"]
    assert cheapest["smallest_difference"] == pytest.approx(10, abs=1)
    assert plan("spot_check_rate = 0")["power"] == 0
    with pytest.raises(CommandError, match="no end"):
        plan("quota = 0")


@pytest.mark.parametrize("start", [{"arms": ["active_gp", "objective"]}, *map(preset, PRESETS)])
def test_the_defaults_and_the_presets_can_answer_their_question(start):
    assert Forecast(parse_plan(TERMS | start)).warnings == []


def test_asking_only_where_the_model_draws_a_call_costs_power_and_is_not_the_default():
    forecast = Forecast(parse_plan(TERMS | {"arms": ["active_gp", "subjective"]}))
    every, *_, fewest = forecast.asking
    assert (forecast.plan.spot_check_rate, every["power"]) == (1, forecast.power)
    assert fewest["share_asked"] == pytest.approx((0.09 + 1) / 2)
    assert 0.1 < fewest["power"] < 0.6 < every["power"]


def test_a_fit_recovers_how_workers_and_learners_vary():
    rng = np.random.default_rng(0)
    workers, learners = np.arange(60_000) // 10, rng.integers(200, size=60_000)
    arms = learners % 2
    shares = {0.3: workers, 0.1: 2 * workers + arms, 0.05: learners, 0.55: np.arange(60_000)}
    hidden = sum(rng.normal(0, s**0.5, each.max() + 1)[each] for s, each in shares.items())
    found = fit("made up", (hidden < 1).astype(float), workers, arms, learners, arms)
    assert astuple(found)[3:6] == pytest.approx([0.3, 0.1, 0.05], abs=0.025)


def test_a_pilot_gives_its_best_arms_rate_and_its_share_of_answers():
    calls, rng = np.arange(400), np.random.default_rng(0)
    rated = np.where(calls % 5, rng.random(400) < 0.4 + 0.3 * (calls % 2), np.nan)
    facts = {"rating": rated, "caller": calls // 10, "learner": 100 * (calls % 2)}
    pilot = made_up(facts, {"a": 1, "b": 1}, [])
    found = from_pilot("p", pilot, "rated", evaluation=False)
    assert (found.mean, found.answered) == pytest.approx((np.nanmean(rated[1::2]), 0.8))
    with pytest.raises(InputError, match="'p' has 72 from 9"):
        from_pilot("p", pilot.where(calls < 90), "rated", evaluation=False)


def test_looking_after_every_call_finds_a_false_difference_under_5_times_in_100():
    steps = np.arange(1, 201)
    errors = np.random.default_rng(0).normal(size=(20_000, 200)).cumsum(axis=1) / np.sqrt(steps)
    bars = -ndtri(np.array([miss_at(step / 200) for step in steps]) / 2)
    assert 0.045 < np.mean((abs(errors) > bars).any(axis=1)) < 0.051


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"baseline": "nobody"}, "baseline"),
        ({"baseline": "eager", "main_arm": "eager"}, "main_arm"),
        ({"last_call": 101}, "last_call"),
        ({"first_call": 101}, "first_call"),
        ({"main_outcome": "objective", "tasks": False}, "main_outcome"),
        ({"main_outcome": "sus.total"}, "main_outcome"),
        ({"main_outcome": "sus.total", "questionnaires": [{"use": "sus"}]}, "main_outcome"),
        ({"block_calls": 3}, "block_calls"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(given, field):
    with pytest.raises(Mistakes) as refusal:
        parse_plan(TERMS | FIXED | given)
    assert list(refusal.value.by_field) == [field]


def test_opening_warns_of_low_power_and_locks_the_comparison(transactional_db, admin_client):
    study = create_study(parse_plan(TERMS | FIXED | {"hypothesis": "Eager wins."}))
    form = Tab(admin_client, "/staff/studies/x/edit/").press("Check power and cost", quota="2000")
    assert "Designs with a power of 80%" in form.text and "too little" not in form.text
    question = Tab(admin_client, "/staff/studies/x/settings/").press("Open the study")
    study.refresh_from_db()
    assert "too little power" in question.text and (study.state, study.plan.quota) == ("draft", 100)
    question.press("Confirm and open")
    study.refresh_from_db()
    text = admin_client.get("/staff/studies/x/preregistration.txt").text
    assert f"Locked on {study.preregistered_at:%Y-%m-%d}" in text and "Eager wins." in text
    assert "rated success of eager against hand_written, over each learner's calls 1 to 100" in text
    with pytest.raises(Mistakes, match="main_outcome: This was preregistered"):
        revise(study, study.plan.model_copy(update={"main_outcome": "turns"}))
    revise(study, study.plan.model_copy(update={"title": "Another"}))
    assert study.preregistration == text
