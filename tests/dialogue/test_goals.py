from random import Random

import numpy as np
import pytest

from dialogue.acts import Act
from dialogue.domains.goals import Goal, draw_goal
from dialogue.domains.tasks import task_text
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.objective import objective_success
from dialogue.pipeline.simulation.channel import ErrorChannel

ETHIOPIAN = {"food": "ethiopian"}


def offer(row, *slots):
    return SystemTurn(
        (Act("offer", "name", "x"), *(Act("inform", slot, "x") for slot in slots)), row
    )


def refusal(**constraints):
    return SystemTurn(tuple(Act("canthelp", *each) for each in constraints.items()))


def test_tasks_can_be_met_and_come_in_every_kind(domain):
    goals = [draw_goal(domain, Random(seed)) for seed in range(300)]
    assert all(domain.matching(goal.constraints) and goal.requests for goal in goals)
    fallbacks = [goal for goal in goals if goal.first_choice]
    assert len(fallbacks) > 20 and not any(domain.matching(goal.opening) for goal in fallbacks)
    assert sum(goal.wants_alternative for goal in goals) > 20


def test_a_task_reads_as_plain_words(domain):
    goal = Goal({"food": "thai", "area": "centre"}, ("phone", "address"), {"food": "swiss"})
    texts = {" ".join(task_text(domain, goal, Random(seed))) for seed in range(40)}
    assert len(texts) > 20
    for words in (
        "a restaurant serving Swiss food in the town centre",
        "Thai food",
        "phone number",
    ):
        assert all(words in text for text in texts)


def test_every_request_must_be_answered_for_one_fitting_venue(domain):
    first, second, _ = sorted(domain.matching(ETHIOPIAN))
    unfit = min(domain.matching({"food": "thai"}))
    goal = Goal(ETHIOPIAN, ("phone", "address"))
    assert objective_success(domain, goal, [offer(first, "phone"), offer(first, "address")])
    assert not objective_success(domain, goal, [offer(first, "phone"), offer(second, "address")])
    assert not objective_success(domain, goal, [offer(unfit, "phone", "address")])


def test_an_alternative_needs_a_second_venue(domain):
    first, second, _ = sorted(domain.matching(ETHIOPIAN))
    goal = Goal(ETHIOPIAN, ("phone",), wants_alternative=True)
    false_claim = SystemTurn(
        (Act("canthelp", "food", "ethiopian"), Act("canthelp.exception", "name", "x"))
    )
    assert not objective_success(domain, goal, [offer(first, "phone"), false_claim])
    assert objective_success(domain, goal, [offer(first), offer(second, "phone")])


def test_saying_there_is_none_is_right_only_when_it_is_true_of_the_goal(domain):
    impossible = Goal({"food": "swiss", "area": "north"}, ("phone",))
    assert objective_success(domain, impossible, [refusal(food="swiss")])
    assert not objective_success(domain, impossible, [refusal(food="swedish")])
    assert not objective_success(domain, Goal(ETHIOPIAN, ()), [refusal(**ETHIOPIAN)])


@pytest.mark.parametrize("rate", [0.0, 0.15, 0.45])
def test_the_channel_errs_at_its_stated_rate(domain, rate):
    said, rng = (Act("inform", "food", "thai"),), Random(0)
    tops = [ErrorChannel(domain, rate).transmit(said, rng)[0] for _ in range(4000)]
    assert np.mean([top.acts != said for top in tops]) == pytest.approx(rate, abs=0.02)
    assert any(top.acts != said and top.probability > 0.9 for top in tops) == (rate > 0)
