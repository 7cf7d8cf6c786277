"""A learner that takes simulated calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from random import Random

from dialogue.simulation.calls import Simulator
from dialogue.simulation.raters import Rater
from reward.arms.interface import Verdict
from trial_site.learner import CallRecord, Learner


@dataclass(frozen=True)
class Outcome:
    number: int
    record: CallRecord
    verdict: Verdict
    # None unless the arm asked.
    rating: bool | None
    reward_success: bool | None

    def to_json(self) -> dict[str, object]:
        return {
            "call": self.number,
            "turns": len(self.record.actions),
            "objective": self.record.objective,
            "rating": self.rating,
            "asked": self.verdict.asked,
            "reward_success": self.reward_success,
            "probability": self.verdict.probability,
        }


def learn_from_simulation(
    learner: Learner, simulator: Simulator, rater: Rater, rng: Random
) -> Iterator[Outcome]:
    for number in count(1):
        call = simulator.call(learner.policy, rng)
        record = CallRecord.of(call.exchanges, call.objective)
        verdict = learner.judge(record)
        answer = rater.rate(call.objective, rng)
        rating = answer if verdict.asked else None
        yield Outcome(number, record, verdict, rating, learner.learn(record, verdict, rating))
