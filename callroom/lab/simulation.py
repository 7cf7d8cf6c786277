"""A learner that takes simulated calls."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from random import Random

import numpy as np

from callroom.lab.simulated_words import in_words
from callroom.learner import CallRecord, LearnerParts, counts_as_success
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.calls import SimulatedCall, Simulator
from dialogue.pipeline.simulation.raters import callers, parse_population
from policy.learning import Episode
from reward.arm import Arm, NoReward, Verdict
from reward.arms.objective import Objective


@dataclass(frozen=True)
class LearnedCall:
    number: int
    turns: int
    objective: bool
    verdict: Verdict
    # What the caller would have said. The arm gets it only if it asked.
    answer: bool
    reward: float | None
    # Why a part ended the call, if one did.
    failure: str = ""

    def to_json(self) -> dict[str, object]:
        return {
            "call": self.number,
            "turns": self.turns,
            "objective": self.objective,
            "rating": self.answer if self.verdict.asked else None,
            "asked": self.verdict.asked,
            "ask_probability": self.verdict.chance,
            "reward_success": counts_as_success(self.reward),
            "probability": self.verdict.probability,
        }


def learn_from_simulation(
    learner: LearnerParts,
    simulators: Iterable[Simulator],
    raters: str,
    seed: int,
    guarded: Policy | None = None,
) -> Iterator[LearnedCall]:
    """One call from each simulator in turn. Raters draw apart, so they change no call by chance."""
    rng, rating_rng = Random(seed), Random(f"ratings {seed}")
    asking_rng = Random(f"questions {seed}")
    policy = guarded or learner.policy
    assert policy
    people = callers(parse_population(raters), rating_rng)
    for number, (simulator, (caller, rater)) in enumerate(zip(simulators, people, strict=False), 1):
        call = simulator.call(policy, rng)
        if call.failure:
            yield LearnedCall(
                number, len(call.said), False, Verdict(False), False, None, call.failure
            )
            continue
        record = record_of(call, learner.arm, caller, number)
        verdict = learner.judge(record).drawn(asking_rng)
        answer = rater.rate(call.objective, rating_rng)
        reward = learner.learn(record, verdict, answer)
        yield LearnedCall(number, len(call.said), call.objective, verdict, answer, reward)


def record_of(call: SimulatedCall, arm: Arm, caller: str, seed: int) -> CallRecord:
    if type(arm) in (Objective, NoReward):
        # They read no turn features, which take a tenth of a call's time.
        episode = Episode.of(call.exchanges, seed=seed)
        return CallRecord(episode, np.empty((0, 0)), call.objective, caller)
    record = CallRecord.of(call.exchanges, call.objective, caller, seed)
    return replace(record, find_turns=partial(in_words, call.exchanges, seed))
