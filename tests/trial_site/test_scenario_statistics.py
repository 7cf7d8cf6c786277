"""Scenarios are a sample too: in the intervals, in `plan` and in the report."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import WORLDS, coverage
from tests.trial_site.calling import joined, process, typed_call
from tests.trial_site.scenario_calls import LAB, kept, obedient
from tests.trial_site.test_results import checked_report
from trial_site.analysis.intervals import Sample, of_difference, of_mean
from trial_site.design.forecast import Forecast
from trial_site.design.rehearsal import rehearsal_of
from trial_site.rehearsal.mock_endpoint import mock_endpoint
from trial_site.studies import pinned_arm
from trial_site.studies.plan import parse_plan

ARMS = [{"name": name, "agent": LAB} for name in "ab"]


def cards(count):
    return kept(*({"id": f"s{n}", "card": f"Ask about parcel {n}."} for n in range(count)))


def by_scenario(means, first_caller=0):
    """Thirty calls in each scenario, all alike and each by a caller of its own."""
    scenarios = np.repeat(np.arange(len(means)), 30)
    callers = first_caller + np.arange(len(scenarios))
    return Sample.of(means[scenarios], 0 * scenarios, callers, None, scenarios)


def test_where_only_scenarios_differ_the_intervals_are_students_over_scenarios():
    first, second = np.random.default_rng(0).normal(size=(2, 8))
    one, other = by_scenario(first), by_scenario(first + second, 1000)
    for found, test in (
        (of_mean(one), stats.ttest_1samp(first, 0)),
        (of_difference(other, one), stats.ttest_rel(first + second, first)),
    ):
        assert (float(found.low), float(found.high)) == pytest.approx(
            tuple(test.confidence_interval()), abs=0.02
        )


def test_intervals_hold_when_twenty_scenarios_differ_widely():
    found = coverage(WORLDS["scenarios_differ_widely"], "within", 1000, np.random.default_rng(0))
    assert min(found["mean"], found["difference"]) >= 0.93
    assert found["difference_if_calls_were_independent"] < 0.85


def test_more_scenarios_give_more_power_for_the_same_calls():
    few, many = (
        Forecast(parse_plan({"name": "x", "contact": "me", "arms": ARMS, "scenarios": cards(n)}))
        for n in (10, 200)
    )
    assert few.power + 0.2 < many.power
    assert "More scenarios" in few.warnings[-1]


def test_the_report_sets_bots_beside_real_callers_and_its_script_agrees(
    make_study, monkeypatch, tmp_path
):
    pinned_arm._shared.cache_clear()
    with mock_endpoint(obedient) as server:
        monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", server.url)
        study = make_study(scenarios=cards(2), arms=ARMS, spot_check_rate=1)
        copy = rehearsal_of(study)
        people = [(joined(study), 1), (joined(study), 1), (joined(copy), 5)]
        for who, turns in [*people, *((joined(copy, is_bot=True), 3) for _ in range(2))]:
            for _ in range(2):
                process(typed_call(who, *["hello"] * turns), rating=True)
    rows = checked_report(study, tmp_path)["figures"]["simulated_callers"]
    turns = [(row["arm"], row["with"], row["mean"]) for row in rows if row["measure"] == "turns"]
    kinds = (("real", 1), ("simulated", 3), ("difference", 2))
    assert turns == [(arm, *each) for arm in "ab" for each in kinds]
    assert "Simulated less real" in (tmp_path / "trial-report" / "report.html").read_text()
