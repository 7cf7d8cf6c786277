from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue.acts import Act, ActHypothesis
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.tracker import Belief, Tracker
from dialogue.pipeline.understanding.teaching.tracker_training import TrackedTurn, fit_tracker
from policy.baselines import AtRandom

THAI, GREEK = Act("inform", "food", "thai"), Act("inform", "food", "greek")
WELCOME = (Act("welcomemsg"),)


def heard(*pairs):
    rest = 1 - sum(probability for _, probability in pairs)
    return [
        *(ActHypothesis((act,), probability) for act, probability in pairs),
        ActHypothesis((), rest),
    ]


def test_a_worked_example_of_the_filter():
    tracker = Tracker(change_free=0.5, repeat=2.0, first_free=3.0)
    belief = tracker.update(
        Belief({"food": {"thai": 0.6}}), WELCOME, heard((THAI, 0.2), (GREEK, 0.5))
    )
    thai = 0.6 * 0.3 + 0.2 * (0.6 * 2.0 + 0.4 * 3.0)
    greek = 0.5 * (0.6 * 0.5 + 0.4 * 3.0)
    total = thai + greek + 0.4 * 0.3
    assert belief.goals["food"] == pytest.approx({"greek": greek / total, "thai": thai / total})


def test_faint_evidence_adds_up_and_grounds_the_value():
    once = Tracker().update(Belief(), WELCOME, heard((THAI, 0.4)))
    twice = Tracker().update(once, WELCOME, heard((THAI, 0.4)))
    assert (once.likeliest_goal(), twice.likeliest_goal()) == ({}, {"food": "thai"})
    assert twice.grounded["food"] > once.grounded["food"] == 0


@pytest.mark.parametrize(
    ("answer", "goal"),
    [
        (Act("affirm"), {"food": "thai"}),
        (Act("negate"), {}),
        (Act("inform", "this", "dontcare"), {"food": "dontcare"}),
    ],
)
def test_short_answers_refer_to_the_systems_question(answer, goal):
    question = (Act("expl-conf", "food", "thai"),)
    belief = Tracker().update(Belief({"food": {"thai": 0.6}}), question, heard((answer, 0.9)))
    assert belief.likeliest_goal() == goal


def test_a_request_stands_until_it_is_answered():
    belief = Tracker().update(Belief(), WELCOME, heard((Act("request", "phone"), 1.0)))
    assert Tracker().update(belief, (Act("request", "food"),), []).requested["phone"] > 0.5
    assert Tracker().update(belief, (Act("inform", "phone", "1"),), []).requested == {}


@given(st.integers(0, 10**6))
def test_beliefs_stay_distributions_whatever_happens(domain, understanding, seed):
    call = Simulator(domain, understanding.tracker, 0.5).call(AtRandom(), Random(seed))
    for belief in (exchange.state.belief for exchange in call.exchanges):
        assert sum(belief.method.values()) == pytest.approx(1)
        for goal in belief.goals.values():
            assert sum(goal.values()) <= 1 + 1e-9 and all(p > 0 for p in goal.values())


def test_fitting_learns_whether_callers_change_their_minds():
    def fitted(second_goal):
        call = [
            TrackedTurn(WELCOME, heard((THAI, 0.95)), {"food": "thai"}),
            TrackedTurn(WELCOME, heard((GREEK, 0.5)), {"food": second_goal}),
        ]
        return fit_tracker([call] * 30, shrinkage=1.0)

    assert fitted("thai").change_free < 0.5 and fitted("greek").change_free > 2
