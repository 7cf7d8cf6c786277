from dataclasses import replace
from random import Random

import numpy as np
import pytest

from callroom.lab.pretraining import balanced_calls, portable_features
from dialogue.arrays import by_name, named
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.raters import RATERS, callers, parse_population
from reward.arm import Observation, SpokenTurn, ToolResult, Verdict
from reward.arms import ARMS, make_arm
from reward.arms.active_gp import ActiveGP, ActiveSettings
from reward.arms.active_gp_paper import threshold
from reward.features import FEATURE_NAMES
from reward.query_rule import QueryRule
from reward.trained_models import TrainedModels

MODELS = TrainedModels()


@pytest.fixture(scope="module")
def calls(domain, understanding):
    made = list(balanced_calls(Simulator(domain, understanding.tracker), 400, Random(5)))
    Random(0).shuffle(made)
    return [Observation(portable_features(c), n // 10, c.objective) for n, c in enumerate(made)]


def teach(arm, calls, rate=lambda call: call.objective):
    verdicts, rng = [], Random(0)
    for call in calls:
        verdicts.append(arm.judge(call).drawn(rng))
        arm.learn(call, verdicts[-1], rate(call) if verdicts[-1].asked else None)
    return verdicts


def accuracy(arm, calls):
    return np.mean([arm.judge(call).success == call.objective for call in calls])


def test_every_module_is_an_arm():
    assert len(ARMS) == 8


@pytest.mark.parametrize("name", ARMS)
def test_judging_changes_nothing_and_a_restored_arm_judges_alike(name, calls):
    arm, restored = make_arm(name, MODELS), make_arm(name, MODELS)
    teach(arm, calls[:15])
    restored.restore(arm.to_arrays())
    verdicts = [arm.judge(call) for call in calls[15:25]]
    assert [restored.judge(call) for call in calls[15:25][::-1]][::-1] == verdicts


@pytest.mark.parametrize(
    ("rating", "objective", "subjective", "agreement"),
    [
        (True, True, True, True),
        (True, False, True, None),
        (False, False, False, False),
        (None, True, None, None),
    ],
)
def test_the_arms_that_always_ask(calls, rating, objective, subjective, agreement):
    call, verdict = replace(calls[0], objective=objective), Verdict(asked=True)
    rewards = [
        make_arm(name, MODELS).learn(call, verdict, rating) for name in ("subjective", "agreement")
    ]
    assert rewards == [subjective, agreement]


def test_the_published_rule_asks_exactly_within_its_band(calls):
    assert [threshold(n) for n in (0, 25, 50, 500)] == pytest.approx([1, 0.925, 0.85, 0.85])
    verdicts = teach(make_arm("active_gp_paper", MODELS), calls[:120])[50:]
    assert [each.asked for each in verdicts] == [
        0.15 <= each.probability <= 0.85 for each in verdicts
    ]
    assert {each.asked for each in verdicts} == {True, False}


def test_ratings_can_overturn_what_active_gp_starts_from(calls):
    arm = ActiveGP(MODELS)
    assert accuracy(arm, calls[300:]) > 0.85
    teach(arm, calls[:300] * 2, rate=lambda call: not call.objective)
    assert accuracy(arm, calls[300:]) < 0.15


def test_active_gp_sees_through_noisy_ratings_within_its_allowance(calls):
    arm, rng = ActiveGP(MODELS), Random(0)
    verdicts = teach(arm, calls[:300], rate=lambda call: RATERS["noisy"].rate(call.objective, rng))
    assert sum(each.asked for each in verdicts) <= 18 + 0.09 * 300
    assert accuracy(arm, calls[300:]) > 0.88


def test_active_gp_recovers_from_an_opening_run_of_noes(calls):
    arm = ActiveGP(MODELS)
    teach(arm, [call for call in calls if not call.objective][:60])
    teach(arm, calls[:200])
    assert accuracy(arm, calls[300:]) > 0.9


def test_a_full_model_forgets_the_commoner_answer_first(calls):
    arm = ActiveGP(MODELS, ActiveSettings(most_labels=12), rule=QueryRule(warm_up=1000))
    teach(arm, [c for c in calls if not c.objective][:3] + [c for c in calls if c.objective][:30])
    assert arm.classifier.labels.tolist() == [-1] * 3 + [1] * 9


@pytest.mark.parametrize("yes", [0.9999, 0.5])
def test_a_sure_model_and_an_unsure_one_both_ask_about_one_call_in_eleven(yes):
    rule, rng, asked = QueryRule(), Random(0), 0
    for _ in range(3000):
        drawn = rng.random() < rule.chance(yes)[0]
        rule, asked = rule.after(drawn, yes), asked + drawn
    assert asked == pytest.approx(0.09 * 3000, abs=25)


def test_the_chance_follows_the_doubt_and_is_never_under_two_per_cent():
    rule = QueryRule(calls=100, credit=25, usual_doubt=0.2)
    chances = [rule.chance(yes)[0] for yes in (0.5, 0.9, 0.99, 1)]
    assert chances == pytest.approx([0.198, 0.126, 0.054, 0.02], abs=1e-3)
    assert replace(rule, credit=-3).chance(0.5)[0] == 0.02


def test_a_draw_asks_with_the_chance_that_it_reports():
    rng = Random(0)
    for given, chance in ((0.3, 0.3), (0.0, 0.02)):
        verdict = Verdict(False, 0.9, ask_probability=given)
        asked = np.mean([verdict.drawn(rng).asked for _ in range(20_000)])
        assert (verdict.chance, asked) == pytest.approx((chance, chance), rel=0.15)


def agents_call(*replies, tools=()):
    turns = tuple(SpokenTurn("a table for two", reply, tools=tools) for reply in replies)
    return Observation(np.empty((len(turns), 0)), turns=turns, has_acts=False)


def test_with_no_acts_and_no_ratings_a_call_that_goes_round_in_circles_looks_the_worse():
    judge = ActiveGP(MODELS).judge
    stuck = judge(agents_call(*["Wie bitte?"] * 5))
    served = judge(agents_call("Wann denn?", "Tisch 4 ist um 19 Uhr reserviert."))
    assert stuck.probability < 0.5 < served.probability


@pytest.mark.parametrize("differ_in", ["words", "tools"])
def test_ratings_teach_it_which_words_or_tools_go_with_success(differ_in):
    def call(kind, number):
        if differ_in == "words":
            return agents_call(f"Request {number}", f"It is {kind} and that is {kind} for you")
        return agents_call(f"Request {number}", "Done", tools=(ToolResult(kind),))

    arm = ActiveGP(MODELS, rule=QueryRule(warm_up=40))
    teach(
        arm,
        [replace(call(("lost", "booked")[n % 2], n), objective=bool(n % 2)) for n in range(40)],
    )
    assert arm.judge(call("lost", 99)).probability < 0.35
    assert arm.judge(call("booked", 99)).probability > 0.65


def test_a_call_with_no_turns_can_be_judged_and_learned():
    arm = ActiveGP(MODELS)
    teach(arm, [agents_call(), agents_call("Hello")], rate=lambda call: True)
    assert 0.5 < arm.judge(agents_call()).probability < 1


def test_a_population_mixes_raters_and_each_caller_keeps_theirs():
    people = callers(parse_population("Honest:3, lenient:1"), Random(0))
    made = [next(people) for _ in range(8000)]
    assert len(set(made)) == len({caller for caller, _ in made}) == 800
    assert np.mean([rater == RATERS["lenient"] for _, rater in made]) == pytest.approx(
        0.25, abs=0.04
    )


def test_lenient_yeses_to_nothing_but_failures_do_not_make_failure_look_better(calls):
    arm, rng = ActiveGP(MODELS), Random(0)
    failures = [call for call in calls[:300] if not call.objective]
    teach(arm, failures, rate=lambda call: RATERS["lenient"].rate(False, rng))
    chances = np.array([arm.judge(call).probability for call in calls[300:]])
    success = np.array([call.objective for call in calls[300:]])
    assert chances[success].mean() > chances[~success].mean() + 0.2


def test_a_learner_from_an_earlier_release_keeps_its_retired_settings(calls):
    (earlier := ActiveGP(MODELS)).begin_without_words("active_gp")
    stored = dict(earlier.to_arrays())
    settings, rule = by_name(stored["settings"]), by_name(stored["rule"])
    del settings["sweeps"], settings["misfit"], rule["doubt_of_failure"]
    settings |= {"refused": 0, "not_understood": 0, "no_details": 2, "novel_distance": 0}
    stored |= {"settings": named(settings), "rule": named(rule | {"spare": 1, "warm_up": 0})}
    first, second = ActiveGP(MODELS), ActiveGP(MODELS)
    first.restore(stored)
    second.restore(first.to_arrays())

    told = FEATURE_NAMES.index("system inform_requested")
    untold = next(call for call in calls if not call.features[:, told].any())
    assert second.point(untold)[-2] == pytest.approx(earlier.point(untold)[-2] - 2)
    assert any("No rated call" in each.reason for each in teach(second, calls[:10]))


def test_in_a_scenario_it_takes_no_side_before_it_has_ratings():
    refusal = replace(agents_call(*["Sorry, that is against the rules."] * 2), has_domain=False)
    assert ActiveGP(MODELS).judge(refusal).probability == 0.5
