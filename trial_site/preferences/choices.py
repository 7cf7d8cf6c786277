"""How often workers prefer one arm to another, and the main comparison of that.

An arm's share is the per cent of its pairs with the other in which it was chosen, where "neither"
is half. The difference is its share less the other's. Whoever walks out of a call, and never
chooses, counts as choosing the other arm, so that no arm gains by driving workers away.

Every report carries a copy of this file, so it needs only numpy and scipy.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trial_site.analysis.intervals import (
    Interval,
    Sample,
    miss_at,
    width_of_difference,
    with_calls_to_come,
)
from trial_site.analysis.results import Findings

OUTCOME = "preference"
Row = dict[str, Any]
# The first arm's share, by a pair's choice or by why it has none.
_FIRSTS_SHARE = {"first": 100, "neither": 50, "second": 0}
_FIRSTS_SHARE |= {"walked_out_of_first": 0, "walked_out_of_second": 100}
_OUTAGES = {"outage_in_first": 0, "outage_in_second": 100}


class Pair(NamedTuple):
    participant: str
    excluded: bool
    pair: int
    # `training`, `evaluation`, or `both` where the evaluation began in the middle of it.
    phase: str
    # One of these two is empty.
    choice: str
    missing: str
    first_arm: str
    second_arm: str
    # The last call that counts on each side, if any: its id, its learner, and its number there.
    first_call: str | None
    second_call: str | None
    first_learner: int | None
    second_learner: int | None
    first_number: int | None
    second_number: int | None
    # Empty in a study that has none.
    first_scenario: str = ""
    second_scenario: str = ""

    @property
    def arms(self) -> tuple[str, str]:
        return self.first_arm, self.second_arm

    def share_of(self, arm: str, also: Mapping[str, int] = {}) -> int | None:
        """100, 50 or 0; or None if it has no result. `also` gives some of those one."""
        firsts = _FIRSTS_SHARE.get(self.choice or self.missing, also.get(self.missing))
        return firsts if firsts is None or arm == self.first_arm else 100 - firsts

    def of_side(self, arm: str, fact: str) -> Any:
        return getattr(self, f"{'first' if arm == self.first_arm else 'second'}_{fact}")


def pairs_from(rows: Iterable[Mapping[str, str]]) -> list[Pair]:
    """From those of `pairs.csv`, without excluded workers'."""

    def value(name: str, cell: str) -> Any:
        if name.endswith(("pair", "learner", "number")):
            return int(cell) if cell else None
        # An apostrophe keeps a spreadsheet from taking a name such as -a for a formula.
        return cell == "True" if name == "excluded" else cell.lstrip("'")

    pairs = (Pair(*(value(name, row[name]) for name in Pair._fields)) for row in rows)
    return [each for each in pairs if not each.excluded]


def share_chosen(
    values: np.ndarray,
    callers: np.ndarray,
    learners: Sequence[np.ndarray],
    miss: float,
    scenarios: Sequence[np.ndarray] = (),
    kept: float = 1,
) -> Interval:
    """`values` has a row for each pair, and may have a column for each of many studies.

    Pairs are clustered by worker, and by the `learners` and the `scenarios` of each arm that has
    any. What each of those adds to the workers' variance is summed (Cameron, Gelbach and Miller,
    2011).

    Of G workers, none may be of a kind that makes up 1 − (miss / 2)^(1/G) of the crowd (Clopper
    and Pearson, 1934). What those could change is added to each end, in squares as in Wilson's
    interval. So there is an interval even where all agree. A simulation may have `kept` only a
    share of its workers.
    """
    mean, alone, workers = values.mean(axis=0), np.zeros(len(values), int), len(set(callers))
    if not miss or workers < 2:
        return Interval(mean, mean * np.nan, mean * np.nan)

    def squared_width(systems: np.ndarray, met: np.ndarray | None = None) -> np.ndarray:
        nothing = Sample.of(np.zeros_like(values), alone, callers, None, met)
        sample = Sample.of(values, systems, callers, None, met)
        return np.nan_to_num(width_of_difference(sample, nothing, miss)) ** 2

    by_workers = squared_width(alone)
    others = [*map(squared_width, learners), *(squared_width(alone, each) for each in scenarios)]
    added = sum(np.maximum(0, each - by_workers) for each in others)
    width, unmet = np.sqrt(by_workers + added), 1 - (miss / 2) ** (kept / workers)
    below, above = np.hypot(width, unmet * mean), np.hypot(width, unmet * (100 - mean))
    return Interval(mean, mean - below, mean + above)


def difference_at_a_look(share: Interval, unseen: float) -> Interval:
    """`unseen` is the share of the pairs that an arm that learns has yet to be in."""
    so_far = Interval(*(2 * each - 100 for each in (share.mean, share.low, share.high)))
    return with_calls_to_come(so_far, (share.mean, 100 - share.mean), (unseen, unseen), (0, 100))


@dataclass(frozen=True)
class Preferred:
    """Each arm against the baseline, by the pairs in which those two met."""

    findings: Findings
    # Without excluded workers'.
    pairs: Sequence[Pair]

    def tables(self) -> dict[str, list[Row]]:
        """As `results.main_rows` gives them for any other outcome."""
        readings = [
            {"reading": reading} | row
            for arm in self.findings.stated.arms
            for pairs in [self._in_range(arm)]
            for reading, shares in _readings(arm, pairs)
            if (row := self._row(arm, pairs, shares))
        ]
        return {"main": self.main_rows(), "readings": readings}

    def main_rows(self) -> list[Row]:
        rows = []
        for arm in self.findings.stated.arms:
            pairs = self._in_range(arm)
            if row := self._row(arm, pairs, [each.share_of(arm) for each in pairs]):
                asked = row["calls"] + sum(each.missing == "unanswered" for each in pairs)
                answered = round(100 * sum(bool(each.choice) for each in pairs) / asked, 4)
                rows.append(row | {"measure": OUTCOME, "share_rated": answered})
        return rows

    def _in_range(self, arm: str) -> list[Pair]:
        stated = self.findings.stated
        phase, arms = "evaluation" if stated.evaluation else "training", {arm, stated.baseline}
        return [
            each
            for each in self.pairs
            if each.phase == phase
            and set(each.arms) == arms
            and all(
                (number := each.of_side(name, "number")) is None
                or stated.first <= number <= stated.last[name]
                for name in arms
            )
        ]

    def _row(self, arm: str, pairs: list[Pair], shares: list[int | None]) -> Row:
        findings, stated = self.findings, self.findings.stated
        if not (known := [e for e, share in zip(pairs, shares, strict=True) if share is not None]):
            return {}
        values = np.array([each for each in shares if each is not None], float)
        callers = np.unique([each.participant for each in known], return_inverse=True)[1]
        setting, both = findings.calls.setting, (arm, stated.baseline)
        # A block's calls have several learners and scenarios, so its choice is about them all.
        sides = both if setting.calls_in_block == 1 else ()
        learners = [_groups(known, e, "learner") for e in sides if e in setting.learning]
        has_scenarios = any(each.first_scenario for each in known)
        scenarios = [_groups(known, each, "scenario") for each in sides if has_scenarios]
        unseen = {
            name: lacking / (len(setting.arms[name]) * stated.span(name))
            for name, lacking in findings.lacking.items()
        }
        miss = miss_at(1 - max(unseen.values()), len(stated.arms))
        may_change = max(unseen[name] * (name in findings.changing) for name in both)
        so_far = share_chosen(values, callers, learners, miss, scenarios)
        gap = difference_at_a_look(so_far, may_change)
        # A plain 95% interval for the share would be a test that ignores the looks.
        share = Interval(*(50 + each / 2 for each in (gap.mean, gap.low, gap.high)))
        ends = gap.ends(-100, 100)
        return (
            {"arm": arm, **share.ends(0, 100), "calls": len(known), "callers": len(set(callers))}
            | {"baseline": stated.baseline, "baseline_mean": round(100 - float(share.mean), 4)}
            | {"difference": ends["mean"]}
            | {f"difference_{end}": ends[end] for end in ("low", "high")}
        )


def _readings(arm: str, pairs: list[Pair]) -> Iterator[tuple[str, list[int | None]]]:
    for reading, end in (("missing_at_worst", 0), ("missing_at_best", 100)):
        yield reading, [end if e.missing == "unanswered" else e.share_of(arm) for e in pairs]
    yield "outages_as_failures", [each.share_of(arm, _OUTAGES) for each in pairs]


def _groups(pairs: list[Pair], arm: str, fact: str) -> np.ndarray:
    """Each pair's learner or scenario on one arm. Where a worker left first, those take turns."""
    own = [each.of_side(arm, fact) for each in pairs]
    met = sorted({each for each in own if each not in (None, "")}) or [0]
    return np.array([met[n % len(met)] if e in (None, "") else e for n, e in enumerate(own)])
