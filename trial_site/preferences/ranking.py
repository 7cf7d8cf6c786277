"""The exploratory tables of preferences: each two arms' counts, and a ranking of all the arms.

In the model of Bradley and Terry (1952), arm a is chosen over arm b with the probability
1 / (1 + exp(s_b − s_a)). "Neither" is half a choice of each. The strengths s add up to zero.

Every report carries a copy of this file, so it needs only numpy and scipy.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import expit, stdtrit

from trial_site.analysis.intervals import MISS
from trial_site.preferences.choices import Pair, Row

_MOST_STEPS = 100


def bradley_terry(
    arms: int, met: np.ndarray, shares: np.ndarray, callers: np.ndarray, imagined: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The strengths, and their covariance. `met` has each pair's arms, and `shares` the first's.

    Each arm has so many `imagined` ties, spread over the others, so that one that always wins has
    a finite strength. The covariance comes from leaving out each worker in turn, in one Newton step
    (Mancl and DeRouen, 2001), and the imagined ties add their own variance.
    """
    ties = np.array(list(combinations(range(arms), 2)))
    sides = np.eye(arms)[np.concatenate([met, ties])]
    # The first arm is held at zero until the end.
    signs = (sides[:, 0] - sides[:, 1])[:, 1:]
    results = np.concatenate([shares, np.full(len(ties), 0.5)])
    weights = np.concatenate([np.ones(len(met)), np.full(len(ties), imagined / (arms - 1))])
    strengths = np.zeros(arms - 1)
    for _ in range(_MOST_STEPS):
        expected = expit(signs @ strengths)
        scores = signs * (weights * (results - expected))[:, None]
        slopes = signs * (weights * expected * (1 - expected))[:, None]
        information = slopes.T @ signs
        step = np.linalg.solve(information, scores.sum(axis=0))
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    order = np.argsort(callers, kind="stable")
    workers = np.split(order, np.flatnonzero(np.diff(callers[order])) + 1)
    moves = np.array(
        [
            np.linalg.solve(information - slopes[own].T @ signs[own], scores[own].sum(axis=0))
            for own in workers
        ]
    )
    unsure = np.linalg.solve(information, (signs * np.sqrt(weights)[:, None])[len(met) :].T / 2)
    centring = (np.eye(arms) - 1 / arms)[:, 1:]
    return centring @ strengths, centring @ (moves.T @ moves + unsure @ unsure.T) @ centring.T


def ranking_rows(pairs: Sequence[Pair], arms: Sequence[str], withheld: bool) -> list[Row]:
    """The strongest first. An arm's ranks are those that no other arm rules out, all at once."""
    known = [each for each in pairs if each.share_of(each.first_arm) is not None]
    counts = Counter(name for each in known for name in each.arms)
    if len(names := [name for name in arms if name in counts]) < 3:
        return []
    callers = np.unique([each.participant for each in known], return_inverse=True)[1]
    met = np.array([list(map(names.index, each.arms)) for each in known])
    shares = np.array([each.share_of(each.first_arm) for each in known]) / 100
    strengths, covariance = bradley_terry(len(names), met, shares, callers)
    variances, freedom = np.diag(covariance), callers.max()
    widths = -stdtrit(freedom, MISS / 2) * np.sqrt(variances)
    t = -stdtrit(freedom, MISS / (len(names) * (len(names) - 1)))
    gaps = np.sqrt(np.maximum(0, variances[:, None] + variances - 2 * covariance))
    beats = strengths[:, None] - strengths > t * gaps + 1e-9
    rows = []
    for place, name in enumerate(names):
        strength, width = float(strengths[place]), float(widths[place])
        ends = {
            "low": round(strength - width, 4),
            "high": round(strength + width, 4),
            "best_rank": 1 + int(beats[:, place].sum()),
            "worst_rank": len(names) - int(beats[place].sum()),
        }
        row = {"arm": name, "strength": round(strength, 4)}
        rows.append(row | (dict.fromkeys(ends) if withheld or not freedom else ends))
        rows[-1]["pairs"] = counts[name]
    return sorted(rows, key=lambda row: -row["strength"])


def count_rows(pairs: Sequence[Pair], arms: Sequence[str]) -> list[Row]:
    """What became of the pairs of each two arms."""
    by_arms: dict[frozenset[str], list[Pair]] = {}
    for each in pairs:
        by_arms.setdefault(frozenset(each.arms), []).append(each)
    rows = []
    for other, arm in combinations(arms, 2):
        if own := by_arms.get(frozenset((arm, other))):
            chosen = Counter(each.share_of(arm) for each in own if each.choice)
            left = Counter(each.share_of(arm) for each in own if not each.choice)
            rows.append(
                {"arm": arm, "other": other, "chosen": chosen[100], "neither": chosen[50]}
                | {"other_chosen": chosen[0], "walked_out_of": left[0]}
                | {"other_walked_out_of": left[100], "no_result": left[None]}
                | {"came_first": sum(each.first_arm == arm for each in own), "pairs": len(own)}
                | {"later_chosen": sum(each.choice == "second" for each in own)}
            )
    return rows


def preference_rows(
    pairs: Sequence[Pair], arms: Sequence[str], withheld: bool
) -> dict[str, list[Row]]:
    """For each phase. While the main outcome is `withheld`, the ranking has no intervals."""
    tables = {}
    for phase in ("training", "evaluation"):
        own = [each for each in pairs if each.phase == phase]
        tables[f"{phase}_preferences"] = count_rows(own, arms)
        tables[f"{phase}_ranking"] = ranking_rows(own, arms, withheld)
    return tables
