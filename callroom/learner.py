"""A policy joined to a reward: the one "after the call" step, for the site and the lab alike."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from callroom.first_format import with_names
from dialogue.arrays import Arrays, nest, pack, part, unpack_any
from dialogue.guard import Guard
from dialogue.pipeline.loop import Exchange, Policy
from dialogue.responder import ModelRequest
from policy.learning import Episode, LearningPolicy
from reward.arm import Arm, Observation, SpokenTurn, Verdict, transcript_of
from reward.features import call_features

_KIND, _VERSION = "learner", 2
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class CallRecord:
    """What learning needs of a finished call."""

    episode: Episode
    # A row for each turn.
    reward_features: np.ndarray
    objective: bool | None
    caller: str
    # Called only for a reward that reads them.
    find_turns: Callable[[], tuple[SpokenTurn, ...]] = tuple
    greeting: str = ""
    has_acts: bool = True
    has_domain: bool = True
    requests: list[ModelRequest] = field(default_factory=list)

    @cached_property
    def turns(self) -> tuple[SpokenTurn, ...]:
        return self.find_turns()

    @staticmethod
    def of(
        exchanges: Sequence[Exchange], objective: bool | None, caller: str = "", seed: int = 0
    ) -> "CallRecord":
        episode = Episode.of(exchanges, seed=seed)
        return CallRecord(episode, call_features(exchanges), objective, caller)


@dataclass(frozen=True)
class LearnerParts:
    # None for an agent.
    policy: Policy | None
    arm: Arm
    # The policy keeps what it knows, and learns no more.
    frozen: bool = False
    # Where either part is outside code.
    guard: Guard | None = None

    @cached_property
    def _stateful(self) -> LearningPolicy | None:
        return self.policy if isinstance(self.policy, LearningPolicy) else None

    @property
    def reads_transcript(self) -> bool:
        return bool(getattr(self.arm, "reads_transcript", False))

    @property
    def reads_words(self) -> bool:
        return bool(getattr(self.arm, "reads_words", False))

    def judge_again(self, call: CallRecord, stored: float | None) -> float | None:
        """Its probability by the model as it now stands. No endpoint is asked twice."""
        return stored if self.reads_transcript else self.judge(call).probability

    def judge(self, call: CallRecord) -> Verdict:
        """Whether to ask may still have to be `drawn`."""
        verdict = self._run(self.arm.judge, self._observe(call))
        if self.guard:
            is_sound = isinstance(verdict, Verdict) and all(
                0 <= (each or 0) <= 1
                for each in (verdict.probability, verdict.ask_probability, verdict.predicted_rating)
            )
            self.guard.require(is_sound, "a Verdict, with any probability from 0 to 1")
        return verdict

    def learn(self, call: CallRecord, verdict: Verdict, rating: bool | None) -> float | None:
        """Update the reward model, then the policy. Returns the share of success rewarded.

        A rating trains only if the arm asked for it.
        """
        asked_for = rating if verdict.asked else None
        success = self._run(self.arm.learn, self._observe(call), verdict, asked_for)
        if success is None:
            return None
        if self.guard:
            self.guard.require(0 <= success <= 1, "a reward from 0 to 1")
        if self._stateful and not self.frozen:
            self._run(self._stateful.learn, replace(call.episode, success=float(success)))
        return float(success)

    def to_arrays(self) -> Arrays:
        policy = self._run(self._stateful.to_arrays) if self._stateful else {}
        return nest("policy", policy) | nest("arm", self._run(self.arm.to_arrays))

    def to_bytes(self) -> bytes:
        # One is written after every call and few are kept, so speed matters more than size.
        return self._run(pack, _KIND, _VERSION, self.to_arrays(), False)

    def restored(self, content: bytes) -> "LearnerParts":
        """These parts, which must be fresh, as they were stored."""
        arrays = stored_arrays(content)
        if self._stateful:
            self._run(self._stateful.restore, part("policy", arrays))
        self._run(self.arm.restore, part("arm", arrays))
        return self

    def _observe(self, call: CallRecord) -> Observation:
        objective = call.objective if getattr(self.arm, "sees_objective", False) else None
        return Observation(
            call.reward_features,
            caller_number(call.caller),
            objective,
            transcript_of(call.greeting, call.turns) if self.reads_transcript else (),
            call.requests,
            call.turns if self.reads_words else (),
            call.has_acts,
            call.has_domain,
        )

    def _run(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        return self.guard.run(work, *arguments) if self.guard else work(*arguments)


def stored_arrays(content: bytes) -> Arrays:
    """Each array has a checksum, which reading it tests."""
    version, arrays = unpack_any(_KIND, [1, _VERSION], content)
    return with_names(arrays) if version == 1 else arrays


def caller_number(caller: str) -> int:
    return zlib.crc32(caller.encode())


def counts_as_success(reward: float | None) -> bool | None:
    return None if reward is None else reward >= 0.5
