"""What every arm is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from dialogue.arrays import Arrays
from dialogue.responder import ModelRequest

# No call stands for more than fifty in a success rate.
LEAST_CHANCE = 0.02


@dataclass(frozen=True)
class ToolResult:
    name: str
    # As JSON text.
    arguments: str = ""
    answer: str = ""
    failed: bool = False


@dataclass(frozen=True)
class SpokenTurn:
    """What the caller said, and the reply. A time that is not known is 0."""

    said: str
    reply: str
    # The recogniser's, in its best guess.
    confidence: float = 1.0
    # From the last reply to this one, and how much of that the caller waited.
    secs: float = 0.0
    wait_secs: float = 0.0
    was_interrupted: bool = False
    tools: tuple[ToolResult, ...] = ()


def transcript_of(greeting: str, turns: Iterable[SpokenTurn]) -> tuple[tuple[str, str], ...]:
    lines = (line for turn in turns for line in (("Caller", turn.said), ("System", turn.reply)))
    return (("System", greeting), *lines)


@dataclass(frozen=True)
class Observation:
    """A finished call as an arm sees it."""

    # One row of turn features for each turn.
    features: np.ndarray
    # The same number for all of one caller's calls.
    caller: int = 0
    # None unless the arm declares `sees_objective`.
    objective: bool | None = None
    # Who spoke, and their words. Empty unless the arm declares `reads_transcript`.
    transcript: tuple[tuple[str, str], ...] = ()
    # Such an arm adds each request that it makes to an endpoint.
    requests: list[ModelRequest] = field(default_factory=list)
    # Empty unless the arm declares `reads_words`.
    turns: tuple[SpokenTurn, ...] = ()
    # False for an agent's call. Its features, if it has any, are Callroom's reading of the caller.
    has_acts: bool = True
    # False in a study of scenarios, whose calls are no search of a table.
    has_domain: bool = True


@dataclass(frozen=True)
class Verdict:
    """What an arm decided before any rating. An arm that makes no prediction leaves it out."""

    asked: bool
    probability: float | None = None
    # Why it asked, in words for the dashboard.
    reason: str = field(default="", compare=False)
    # With this, `asked` is left to a draw, and the ratings give a success rate.
    ask_probability: float | None = None
    # The probability that the caller says yes, where that is not the probability of success.
    predicted_rating: float | None = None

    def drawn(self, rng: Random) -> "Verdict":
        """With the question settled. `judge` draws nothing, so whoever calls it does this."""
        if self.ask_probability is None:
            return self
        return replace(self, asked=rng.random() < self.chance)

    @property
    def chance(self) -> float:
        """That the arm asks."""
        if self.ask_probability is None:
            return float(bool(self.asked))
        return max(LEAST_CHANCE, float(self.ask_probability))

    @property
    def prediction(self) -> float | None:
        """Of the rating."""
        return self.probability if self.predicted_rating is None else self.predicted_rating

    @property
    def success(self) -> bool | None:
        return None if self.probability is None else self.probability >= 0.5


class Arm(ABC):
    sees_objective = False
    # Such an arm judges each call once: a rebuild takes its stored verdict.
    reads_transcript = False
    # Such an arm is given each call's `turns`. What it learns is rebuilt if words are erased.
    reads_words = False
    # Such an arm cannot judge a call that has no turn features.
    needs_features = False
    # Whether it asks about every call, so that its ratings are a fair sample.
    always_asks = False
    # The mean of the chances that it gives its calls, if it gives any. `plan` goes by this.
    usual_chance = 0.0

    @abstractmethod
    def judge(self, call: Observation) -> Verdict:
        """Decide about a call, changing nothing."""

    @abstractmethod
    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> float | None:
        """Learn from a judged call. `rating` is None unless the arm asked and got an answer.

        Returns how much of the reward for success the call earns, from 0 to 1, or None to skip it.
        """

    def to_arrays(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:  # noqa: B027 (most arms have no state)
        """Take back the state that `to_arrays` gave."""


class NoReward(Arm):
    """For a system that learns nothing."""

    def judge(self, call: Observation) -> Verdict:
        return Verdict(asked=False)

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> None:
        return None
