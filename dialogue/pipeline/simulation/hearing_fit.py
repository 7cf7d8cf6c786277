"""Fitting the error channel to calls in which both what was said and what was heard are known."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logsumexp

from dialogue.acts import DONTCARE, SLOTLESS_KINDS, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.pipeline.simulation.fitted_channel import (
    ACT_GROUPS,
    CERTAIN,
    OUTCOMES,
    Hearing,
    act_group,
    outcome_of,
    stray_case,
)
from dialogue.pipeline.simulation.observed import ObservedCall

_QUANTILES = np.linspace(0, 1, 21)
_STRAY_CASES = ("heard", "missed", "silent")


class Shares:
    """How often each of several things held, among the times that it could have."""

    def __init__(self) -> None:
        self._held: dict[object, float] = defaultdict(float)
        self._seen: dict[object, float] = defaultdict(float)

    def count(self, what: object, held: bool, weight: float = 1.0) -> None:
        self._held[what] += held * weight
        self._seen[what] += weight

    def __getitem__(self, what: object) -> float:
        return round(self._held[what] / (self._seen[what] or 1), 3)


def fit_hearing(domain: Domain, calls: Sequence[ObservedCall]) -> Hearing:
    shares, confidences = Shares(), defaultdict(list)
    strays: Counter[str] = Counter()
    for call in calls:
        heard_as: dict[Act, Act] = {}
        for _, truth, (top, *lower) in call.turns:
            outcome = outcome_of(truth, top.acts)
            confidences[outcome].append(top.probability)
            missed, extra = _differences(truth, top.acts)
            for act, near in missed.items():
                shares.count(act_group(domain, act), bool(near))
                if near and act in heard_as:
                    shares.count("alike", heard_as[act] == near)
                heard_as |= {act: near} if near else {}
            shares.count(stray_case(truth, bool(missed)), bool(extra))
            strays.update(DONTCARE if act.value == DONTCARE else act.kind for act in extra)
            if outcome != "right" and top.probability < CERTAIN:
                shares.count(outcome, survives := any(each.acts == truth for each in lower))
                shares.count("second", survives and lower[0].acts == truth, survives)
            for each in (each for each in lower if each.acts != truth):
                missed, extra = _differences(truth, each.acts)
                for act in truth:
                    shares.count("lower miss", act in missed, each.probability)
                    if act.slot and act in missed:
                        shares.count("lower replaced", bool(missed[act]), each.probability)
                case = stray_case(truth, bool(missed))
                shares.count(("lower", case), bool(extra), each.probability)
    *miss, again, spread = _fit_misses(domain, calls).round(2).tolist()
    kinds = ("inform", DONTCARE, "request", *SLOTLESS_KINDS)
    return Hearing(
        miss=dict(zip(ACT_GROUPS, miss, strict=True)),
        again=again,
        caller_spread=abs(spread),
        replaced={group: shares[group] for group in ACT_GROUPS},
        replaced_alike=shares["alike"],
        stray={case: shares[case] for case in _STRAY_CASES},
        stray_kinds={kind: round(strays[kind] / strays.total(), 3) for kind in kinds},
        confidence={
            each: np.quantile(confidences[each], _QUANTILES).round(3).tolist() for each in OUTCOMES
        },
        truth_survives={each: shares[each] for each in OUTCOMES[1:]},
        truth_second=shares["second"],
        lower_miss=shares["lower miss"],
        lower_replaced=shares["lower replaced"],
        lower_stray={case: shares["lower", case] for case in _STRAY_CASES},
    )


def _differences(truth: Acts, heard: Acts) -> tuple[dict[Act, Act | None], list[Act]]:
    """Each missed act, with any near one that took its place; and the stray acts."""
    extra = [act for act in heard if act not in truth]
    missed: dict[Act, Act | None] = {}
    for act in (act for act in truth if act not in heard):
        alike = (each for each in extra if each.kind == act.kind)
        near = next((a for a in alike if a.slot == act.slot or a.kind == "request"), None)
        missed[act], extra = near, [each for each in extra if each != near]
    return missed, extra


def _fit_misses(domain: Domain, calls: Sequence[ObservedCall]) -> np.ndarray:
    """Maximum likelihood, with each call's offset integrated out by Gauss-Hermite quadrature."""
    # For each call: by group, by whether it was missed when last said, and by whether it is now.
    counts = np.zeros((len(calls), len(ACT_GROUPS), 2, 2))
    for own, call in zip(counts, calls, strict=True):
        was_missed: dict[Act, int] = {}
        for _, truth, heard in call.turns:
            for act in truth:
                missed = int(act not in heard[0].acts)
                own[ACT_GROUPS.index(act_group(domain, act)), was_missed.get(act, 0), missed] += 1
                was_missed[act] = missed
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)

    def cost(terms: np.ndarray) -> float:
        odds = terms[:-2, None, None] + terms[-2] * np.arange(2)[:, None] + terms[-1] * nodes
        chances = log_expit(np.stack([-odds, odds], axis=2)).reshape(-1, len(nodes))
        return -logsumexp(counts.reshape(len(calls), -1) @ chances, b=weights, axis=1).mean()

    return minimize(cost, np.append(np.zeros(len(ACT_GROUPS) + 1), 1.0)).x
