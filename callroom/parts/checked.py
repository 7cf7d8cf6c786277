"""Each kind of part behind a guard, with a check of what it gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from random import Random
from typing import Any

import numpy as np

from dialogue.acts import Act, ActHypothesis, Action, Acts, TextHypothesis
from dialogue.guard import Guard
from dialogue.pipeline.loop import Decision, Exchange
from dialogue.pipeline.state import Situation
from dialogue.pipeline.tracker import Belief
from dialogue.speech.audio import to_wav

MAX_REPLY_CHARACTERS = 1000
MAX_FEATURES = 10_000
_MOST_HYPOTHESES, _CACHED_PIECES = 100, 512


@dataclass(frozen=True)
class _Checked:
    part: Any
    guard: Guard


class CheckedPolicy(_Checked):
    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        return self.guard.run(lambda: self._sound(self.part.choose(situation, allowed, rng)))

    def _sound(self, made: object) -> Decision:
        require = self.guard.require
        require(isinstance(made, Decision) and isinstance(made.action, Action), "a Decision")
        assert isinstance(made, Decision)
        given = (made.q_mean, made.q_deviation, made.probability)
        numbers = [None if each is None else float(each) for each in given]
        require(all(math.isfinite(each or 0) for each in numbers), "finite numbers")
        require(0 <= (numbers[2] or 0) <= 1, "a probability from 0 to 1")
        features = None if made.features is None else np.array(made.features, dtype=float)
        require(
            features is None
            or (
                features.ndim == 1 and len(features) <= MAX_FEATURES and np.isfinite(features).all()
            ),
            f"its features as one row of up to {MAX_FEATURES:,} finite numbers",
        )
        return Decision(made.action, numbers[0], numbers[1], numbers[2], features)


class CheckedDecoder(_Checked):
    def decode(self, heard: Sequence[TextHypothesis], system: Acts) -> Sequence[ActHypothesis]:
        found = self.guard.run(
            lambda: _ranked(self.part.decode(heard, system), ActHypothesis, self)
        )
        acts = [act for each in found for act in each.acts]
        self.guard.require(all(isinstance(each, Act) for each in acts), "tuples of Act")
        return [replace(each, acts=tuple(each.acts)) for each in found] or [ActHypothesis((), 1.0)]


class CheckedTracker(_Checked):
    def update(self, belief: Belief, system: Acts, caller: Sequence[ActHypothesis]) -> Belief:
        return self.guard.run(lambda: self._sound(self.part.update(belief, system, caller)))

    def _sound(self, made: Belief) -> Belief:
        self.guard.require(isinstance(made, Belief) and made.method, "a Belief")

        def checked(chances: dict[str, float]) -> dict[str, float]:
            self.guard.require(all(map(_is_chance, chances.values())), "probabilities from 0 to 1")
            return {str(name): float(p) for name, p in chances.items()}

        goals = {
            slot: dict(sorted(checked(goal).items(), key=lambda item: -item[1]))
            for slot, goal in made.goals.items()
        }
        return Belief(
            goals, *map(checked, (made.method, made.requested, made.grounded, made.heard))
        )


class CheckedGenerator(_Checked):
    def reply(self, exchange: Exchange, rng: Random) -> str:
        text = self.guard.run(self.part.reply, exchange, rng)
        self.guard.require(
            isinstance(text, str) and 0 < len(text.strip()) <= MAX_REPLY_CHARACTERS,
            f"a reply of 1 to {MAX_REPLY_CHARACTERS:,} characters",
        )
        return " ".join(text.replace("\0", "").split())


class CheckedRecogniser(_Checked):
    def stream(self) -> "_CheckedStream":
        return _CheckedStream(self.guard.run(self.part.stream), self.guard)


class _CheckedStream(_Checked):
    def accept(self, samples: np.ndarray) -> None:
        self.guard.run(self.part.accept, samples)

    def partial(self) -> str:
        return str(self.guard.run(self.part.partial))

    def result(self) -> tuple[TextHypothesis, ...]:
        heard = self.guard.run(lambda: _ranked(self.part.result(), TextHypothesis, self))
        self.guard.require(all(isinstance(each.text, str) for each in heard), "text")
        return tuple(heard)

    def finished(self) -> float | None:
        return self.guard.run(self.part.finished)

    def reset(self) -> None:
        self.guard.run(self.part.reset)


class CheckedVoice:
    def __init__(self, part: Any, guard: Guard) -> None:
        self.part, self._guard = part, guard
        self.wav = lru_cache(_CACHED_PIECES)(lambda text, slow: guard.run(self._wav, text, slow))

    def _wav(self, text: str, slow: bool) -> bytes:
        samples = np.asarray(self.part.samples(text, slow), dtype=np.float32)
        is_sound = samples.ndim == 1 and len(samples) and np.abs(samples).max() < 2
        self._guard.require(is_sound, "one channel of samples, from -1 to 1")
        return to_wav(samples, self.part.sample_rate)


def _ranked(given: Any, kind: type, source: _Checked) -> list[Any]:
    found, require = list(given), source.guard.require
    require(all(isinstance(each, kind) for each in found), f"a list of {kind.__name__}")
    chances = [each.probability for each in found]
    require(
        all(map(_is_chance, [*chances, sum(chances)])), "probabilities that add up to 1 or less"
    )
    found = [replace(each, probability=float(each.probability)) for each in found]
    return sorted(found, key=lambda each: -each.probability)[:_MOST_HYPOTHESES]


def _is_chance(number: object) -> bool:
    return isinstance(number, Real) and -1e-6 <= float(number) <= 1 + 1e-3
