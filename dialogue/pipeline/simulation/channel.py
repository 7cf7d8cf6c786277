"""The error channel: a caller's true acts become an N-best list with imperfect confidences."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap
from operator import attrgetter
from random import Random

from dialogue.acts import (
    BOUND_KINDS,
    DONTCARE,
    EXTREME_KINDS,
    NAME,
    SLOTLESS_KINDS,
    THIS,
    Act,
    ActHypothesis,
    Acts,
)
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import number_text

N_BEST = 5
# These match the error model of PyDial's 15% benchmark.
# How often the truth is still somewhere in the list when the top hypothesis is wrong:
_TRUTH_SURVIVES = 0.27
# Most of a turn's acts are made and sorted here. These two do it several times faster.
_act, _ORDER = lru_cache(4096)(Act), attrgetter("kind", "slot", "value")


@dataclass(frozen=True)
class Confidences:
    # Beta distributions of the top one. These have means of 0.87 and 0.76, and overlap widely.
    when_right: tuple[float, float] = (2.54, 0.38)
    when_wrong: tuple[float, float] = (1.95, 0.61)
    # The share of the rest that goes to "nothing was said".
    to_nothing: float = 0.0


# Means of 0.75 and 0.72: never sure, and hardly less so when wrong.
VAGUE = Confidences((15.0, 5.0), (10.8, 4.2), 0.6)


@dataclass(frozen=True)
class ErrorChannel:
    domain: Domain
    # The semantic error rate: the probability that the top hypothesis is not what was said.
    error_rate: float
    confidences: Confidences = Confidences()

    def transmit(self, acts: Acts, rng: Random) -> tuple[ActHypothesis, ...]:
        truth = tuple(sorted(acts, key=_ORDER))
        if self.error_rate == 0:
            return (ActHypothesis(truth, 1.0),)
        ranked = list(dict.fromkeys([self._confuse(truth, rng) for _ in range(N_BEST)]))
        right = rng.random() >= self.error_rate
        if right:
            ranked.insert(0, truth)
        elif rng.random() < _TRUTH_SURVIVES:
            ranked.insert(min(1 + int(rng.expovariate(1.0)), N_BEST - 1), truth)
        del ranked[N_BEST:]
        confidences = self.confidences
        top = rng.betavariate(*(confidences.when_right if right else confidences.when_wrong))
        heard = scored(ranked, top, rng)
        return _with_nothing(heard, confidences.to_nothing) if confidences.to_nothing else heard

    def _confuse(self, truth: Acts, rng: Random) -> Acts:
        """Substitute, delete or insert one item."""
        domain = self.domain
        while True:
            acts, draw = list(truth), rng.random()
            if not acts or draw < 0.15:
                acts.append(_any_act(domain, rng))
            elif draw < 0.4:
                del acts[rng.randrange(len(acts))]
            else:
                position = rng.randrange(len(acts))
                act = acts[position]
                acts[position] = (
                    near_act(domain, act, rng) if draw < 0.85 else _any_act(domain, rng)
                )
            if len(acts) > 1:
                acts = sorted({(act.kind, act.slot): act for act in acts}.values(), key=_ORDER)
            if (confused := tuple(acts)) != truth:
                return confused


def scored(ranked: list[Acts], top: float, rng: Random) -> tuple[ActHypothesis, ...]:
    """The others share what the top confidence leaves."""
    shares = [rng.expovariate(1.0) ** 2 for _ in ranked[1:]]
    shared = sum(shares)
    scores = [top, *[(1 - top) * share / shared for share in shares]]
    total = sum(scores)
    scores.sort(reverse=True)
    return tuple(map(ActHypothesis, ranked, [score / total for score in scores]))


def _with_nothing(heard: tuple[ActHypothesis, ...], share: float) -> tuple[ActHypothesis, ...]:
    top, *others = heard
    chances = {each.acts: each.probability * (1 - share) for each in others}
    chances[top.acts] = top.probability
    chances[()] = chances.get((), 0.0) + (1 - top.probability) * share
    return tuple(starmap(ActHypothesis, sorted(chances.items(), key=lambda each: -each[1])))


def near_act(domain: Domain, act: Act, rng: Random) -> Act:
    """The same kind of act, with another value or slot."""
    if act.kind == "request":
        return _act("request", rng.choice(domain.requestable))
    if act.kind in BOUND_KINDS:
        limit = rng.choice(list(domain.measures[act.slot].said))
        return _act(act.kind, act.slot, number_text(limit))
    if act.kind in EXTREME_KINDS:
        return _act(rng.choice(EXTREME_KINDS), act.slot)
    if act.slot == NAME:
        return _act(act.kind, NAME, rng.choice(domain.names))
    if act.slot in domain.informable:
        return _act(act.kind, act.slot, rng.choice(domain.informable[act.slot]))
    return _any_act(domain, rng)


def _any_act(domain: Domain, rng: Random) -> Act:
    draw = rng.random()
    slot = rng.choice(list(domain.informable))
    if draw < 0.4:
        return _act("inform", slot, rng.choice(domain.informable[slot]))
    if draw < 0.47:
        return _act("inform", rng.choice((slot, THIS)), DONTCARE)
    if draw < 0.67 and domain.requestable:
        return _act("request", rng.choice(domain.requestable))
    return _act(rng.choice(SLOTLESS_KINDS))
