"""An error channel whose numbers are fitted to real calls. Its errors come in runs.

An act is missing from the top hypothesis with probability

    sigmoid(miss[group of the act] + caller's offset + again · [it was missed when last said])

The offset is drawn once for a call. A missed act is dropped or turns into a near one, often the
same one as before, and a stray act may come in.
"""

import math
from dataclasses import dataclass
from random import Random

from dialogue.acts import DONTCARE, THIS, Act, ActHypothesis, Acts
from dialogue.domains.domain import Domain
from dialogue.pipeline.simulation.channel import N_BEST, near_act, scored

ACT_GROUPS = (
    *("one of many", "one of few", DONTCARE),
    *("request", "affirm", "negate", "reqalts", "bye", "other"),
)
OUTCOMES = ("right", "nothing", "part", "false")
# A hypothesis this sure is alone in its list.
CERTAIN = 0.995
_FEW_VALUES = 10


@dataclass(frozen=True)
class Hearing:
    """How a recogniser and a decoder together hear a population."""

    # The formula's terms, and the standard deviation of callers' offsets.
    miss: dict[str, float]
    again: float
    caller_spread: float
    # A missed act turns into a near one; and that is the one that it turned into before.
    replaced: dict[str, float]
    replaced_alike: float
    # A stray act comes in, where every act was heard, one was missed, or none was said.
    stray: dict[str, float]
    stray_kinds: dict[str, float]
    # For each of OUTCOMES: evenly spaced quantiles of the top confidence.
    confidence: dict[str, list[float]]
    # Under a wrong top hypothesis, the truth is in the list; and it is then second.
    truth_survives: dict[str, float]
    truth_second: float
    # The chances of a wrong hypothesis that is not the top one.
    lower_miss: float
    lower_replaced: float
    lower_stray: dict[str, float]


def act_group(domain: Domain, act: Act) -> str:
    if act.value == DONTCARE:
        return DONTCARE
    if act.slot and act.kind != "request":
        values = domain.informable.get(act.slot)
        return "one of few" if values and len(values) <= _FEW_VALUES else "one of many"
    return act.kind if act.kind in ACT_GROUPS else "other"


def content_of(acts: Acts) -> Acts:
    """Sorted, and without the thanks that go with a goodbye, which DSTC2's decoder leaves out."""
    leaves = Act("bye") in acts
    return tuple(sorted({act for act in acts if not (leaves and act.kind == "thankyou")}))


def outcome_of(truth: Acts, top: Acts) -> str:
    if top == truth:
        return "right"
    return "false" if set(top) - set(truth) else "part" if top else "nothing"


def stray_case(truth: Acts, any_missed: bool) -> str:
    return "silent" if not truth else "missed" if any_missed else "heard"


class FittedChannel:
    """For one call."""

    def __init__(self, domain: Domain, hearing: Hearing, rng: Random) -> None:
        self._domain, self._hearing = domain, hearing
        self._offset = rng.gauss(0, hearing.caller_spread)
        self._missed: set[Act] = set()
        self._heard_as: dict[Act, Act] = {}

    def transmit(self, acts: Acts, rng: Random) -> tuple[ActHypothesis, ...]:
        hearing, truth = self._hearing, content_of(acts)
        top = self._top(truth, rng)
        outcome = outcome_of(truth, top)
        quantiles = hearing.confidence[outcome]
        place, beyond = divmod(rng.random() * (len(quantiles) - 1), 1)
        confidence = quantiles[int(place)] * (1 - beyond) + quantiles[int(place) + 1] * beyond
        if confidence >= CERTAIN:
            return (ActHypothesis(top, 1.0),)
        lower = (self._lower(truth, rng) for _ in range(N_BEST))
        ranked = list(dict.fromkeys([top, *(each for each in lower if each != truth)]))
        if top != truth and rng.random() < hearing.truth_survives[outcome]:
            ranked.insert(1 if rng.random() < hearing.truth_second else rng.randint(2, 3), truth)
        return scored(ranked[:N_BEST], confidence, rng)

    def _top(self, truth: Acts, rng: Random) -> Acts:
        hearing, heard = self._hearing, []
        for act in truth:
            group = act_group(self._domain, act)
            odds = hearing.miss[group] + self._offset + hearing.again * (act in self._missed)
            if rng.random() >= 1 / (1 + math.exp(-odds)):
                self._missed.discard(act)
                heard.append(act)
                continue
            self._missed.add(act)
            if rng.random() < hearing.replaced[group]:
                if act not in self._heard_as or rng.random() >= hearing.replaced_alike:
                    self._heard_as[act] = self._another(act, rng)
                heard.append(self._heard_as[act])
        return self._with_stray(truth, heard, hearing.stray, rng)

    def _lower(self, truth: Acts, rng: Random) -> Acts:
        hearing, heard = self._hearing, []
        for act in truth:
            if rng.random() >= hearing.lower_miss:
                heard.append(act)
            elif act.slot and rng.random() < hearing.lower_replaced:
                heard.append(self._another(act, rng))
        return self._with_stray(truth, heard, hearing.lower_stray, rng)

    def _another(self, act: Act, rng: Random) -> Act:
        """A column with one value has no other, so the search for one is short."""
        near = (near_act(self._domain, act, rng) for _ in range(N_BEST))
        return next((each for each in near if each != act), act)

    def _with_stray(
        self, truth: Acts, heard: list[Act], chances: dict[str, float], rng: Random
    ) -> Acts:
        if rng.random() < chances[stray_case(truth, not set(heard).issuperset(truth))]:
            stray = self._stray(rng)
            if all(act.slot != stray.slot for act in heard if act.slot):
                heard.append(stray)
        return content_of(tuple(heard))

    def _stray(self, rng: Random) -> Act:
        domain, kinds = self._domain, self._hearing.stray_kinds
        (kind,) = rng.choices(list(kinds), list(kinds.values()))
        if kind == "inform":
            slot = rng.choice(list(domain.informable))
            return Act(kind, slot, rng.choice(domain.informable[slot]))
        if kind == "request":
            return Act(kind, rng.choice(domain.requestable)) if domain.requestable else Act("ack")
        return Act("inform", THIS, DONTCARE) if kind == DONTCARE else Act(kind)
