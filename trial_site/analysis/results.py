"""The rows of the comparison's tables. Every report carries a copy, so it needs only numpy."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trial_site.analysis.counting import CallColumns, key_by
from trial_site.analysis.intervals import (
    MISS,
    Interval,
    Sample,
    around,
    miss_at,
    of_difference,
    of_mean,
    width_of_difference,
    with_calls_to_come,
)
from trial_site.studies.measure import Measure

Row = dict[str, Any]
_FOR_LOOKS_IN_VERSION_1 = 0.02
_SET_BESIDE_BOTS = ("objective", "rated", "turns")


@dataclass(frozen=True)
class Stated:
    """The one comparison that a study states before it opens."""

    outcome: str
    evaluation: bool
    baseline: str
    # Each of these is set against the baseline.
    arms: tuple[str, ...]
    # The range of each learner's calls. Its end goes by the arm's name.
    first: int
    last: Mapping[str, int]

    def span(self, arm: str) -> int:
        return self.last[arm] - self.first + 1


@dataclass(frozen=True)
class Findings:
    stated: Stated
    calls: CallColumns

    @cached_property
    def _with_outages(self) -> dict[str, CallColumns]:
        stated, every = self.stated, self.calls.all_ended().kept()
        # The calls that replace an excluded worker's take their places in the range.
        kept = every.where(every["counted"] | every["outage"]).numbered()
        kept = kept.where(
            (kept["evaluation"] == stated.evaluation) & (kept["number"] >= stated.first)
        )
        return {
            name: kept.where(kept["number"] <= last).of_arm(name)
            for name, last in stated.last.items()
        }

    @cached_property
    def chosen(self) -> dict[str, CallColumns]:
        """The calls of each arm that are in the range."""
        return {name: arm.where(arm["counted"]) for name, arm in self._with_outages.items()}

    def _planned(self, arm: str) -> int:
        return len(self.calls.arms[arm]) * self.stated.span(arm)

    @property
    def lacking(self) -> dict[str, int]:
        return {name: self._planned(name) - len(arm) for name, arm in self.chosen.items()}

    @property
    def is_final(self) -> bool:
        return not any(self.lacking.values())

    @property
    def changing(self) -> list[str]:
        """The arms whose later calls may differ from their earlier ones."""
        learning = () if self.stated.evaluation else self.calls.setting.learning
        return [name for name in self.stated.last if name in learning]

    def departs_from(self, version: int) -> bool:
        """Whether that version of the analysis may give another result."""
        key = self.stated.outcome
        corrects = key in self.calls.measures and any(
            arm.is_corrected(key) for arm in self.chosen.values()
        )
        return version == 1 or (version == 2 and corrects)

    def rows(self) -> list[Row]:
        """One for each arm that has values: its mean, and its difference from the baseline."""
        key, scorers = self.stated.outcome, self.calls.scorers
        if self.calls.version == 1 and scorers and self.calls.measures[key].is_scored:
            key = key_by(key, scorers[0], scorers)
        rows = []
        for name, arm in self.chosen.items():
            if arm.count(key):
                row = mean_row(name, arm, key)
                if arm.measures[key].given_with:
                    row["share_rated"] = share_given(arm, key)
                rows.append(row | self._against_baseline(name, self.chosen, key))
        return rows

    def readings(self) -> list[Row]:
        """Each difference again, with what is in doubt taken in other ways."""
        return [
            {"reading": reading, "arm": name, "mean": _mean(arms[name], key)}
            | {"baseline_mean": _mean(arms[self.stated.baseline], key)}
            | difference
            for name in self.stated.arms
            for reading, arms, key in self._readings(name)
            if (difference := self._against_baseline(name, arms, key))
        ]

    def _readings(self, name: str) -> Iterator[tuple[str, dict[str, CallColumns], str]]:
        key, baseline, scorers = self.stated.outcome, self.stated.baseline, self.calls.scorers
        measure = self.calls.measures[key]
        ends = {"missing_at_worst": (measure.worst, measure.best)}
        ends["missing_at_best"] = (measure.best, measure.worst)
        for reading, (own, other) in ends.items() if measure.given_with else ():
            pair = ((name, own), (baseline, other))
            yield reading, {arm: _filled(self.chosen[arm], key, end) for arm, end in pair}, key
        if measure.about == "call":
            yield "outages_as_failures", self._with_outages, key
        for scorer in scorers[:-1] if measure.is_scored else ():
            yield f"scored_by {scorer}", self.chosen, key_by(key, scorer, scorers)

    def _against_baseline(self, name: str, arms: dict[str, CallColumns], key: str) -> Row:
        baseline = self.stated.baseline
        if name == baseline or not (arms[name].count(key) and arms[baseline].count(key)):
            return {}
        ends = _gap(self.difference(name, arms, key), arms[name], key)
        return {"baseline": baseline, "difference": ends["mean"]} | {
            f"difference_{end}": ends[end] for end in ("low", "high")
        }

    def difference(self, name: str, arms: dict[str, CallColumns], key: str) -> Interval:
        """It holds for the whole planned range, however often it is looked at."""
        measure, pair = self.calls.measures[key], (name, self.stated.baseline)
        seen = {
            each: (arm.count(key) if measure.is_scored else len(arm)) / self._planned(each)
            for each, arm in self.chosen.items()
        }
        share = 1 if self.is_final else min(seen.values())
        first, second = (arms[each].sample(key) for each in pair)
        own, other = ((1 - seen[each]) * (each in self.changing) for each in pair)
        comparisons, version = len(self.stated.arms), self.calls.version
        return at_a_look(first, second, measure, share, (own, other), comparisons, version)


def at_a_look(
    first: Sample,
    second: Sample,
    measure: Measure,
    share: float,
    unseen: tuple[float, float],
    comparisons: int,
    version: int,
) -> Interval:
    """`share` of the planned calls are in. `unseen` is the share to come in an arm that learns."""
    if version == 1:
        miss = miss_at(share, comparisons, _FOR_LOOKS_IN_VERSION_1)
        return around(
            first.mean - second.mean, width_of_difference(first, second, miss, one_t=True)
        )
    so_far = of_difference(first, second, miss_at(share, comparisons), measure.is_rate)
    ends = (measure.worst, measure.best)
    return with_calls_to_come(so_far, (first.mean, second.mean), unseen, ends)


def main_rows(stated: Stated, calls: CallColumns, locked_version: int) -> dict[str, list[Row]]:
    """An analysis that was locked under earlier rules stays the main one."""
    findings = Findings(stated, calls)
    tables = {"main": findings.rows()}
    if findings.departs_from(locked_version):
        locked = Findings(stated, calls.as_in_version(locked_version))
        tables = {"main": locked.rows(), "main_corrected": tables["main"]}
    return tables | {"readings": findings.readings()}


def _filled(arm: CallColumns, key: str, value: float) -> CallColumns:
    return arm.with_column(key, np.where(arm.asked_for(key) & np.isnan(arm[key]), value, arm[key]))


def share_given(arm: CallColumns, key: str) -> float | None:
    """In per cent of the calls that were to have it. What stands in for a lost call is none."""
    measure = arm.measures[key]
    given = arm[key if measure.given_with == "questionnaire" else measure.fact]
    return per_cent(~np.isnan(given[arm.asked_for(key)]))


def per_cent(flags: np.ndarray) -> float | None:
    return round(100 * float(flags.mean()), 4) if len(flags) else None


def _mean(arm: CallColumns, key: str) -> float:
    return round(float(arm.sample(key).mean), 4)


def mean_row(name: str, arm: CallColumns, key: str) -> Row:
    sample, measure = arm.sample(key), arm.measures[key]
    ends = of_mean(sample, measure.is_rate and arm.version > 1).ends(*measure.bounds)
    sizes = {"calls": sample.size, "callers": len(sample.callers), "learners": sample.learners}
    if arm.is_corrected(key):
        sizes["ratings"] = int((arm.asked_for(key) & ~np.isnan(arm["rating"])).sum())
    return {"arm": name, "measure": key} | ends | sizes


def _gap(difference: Interval, calls: CallColumns, key: str) -> Row:
    least, most = calls.measures[key].bounds
    return difference.ends(least - most, most - least)


def furthest_common_call(counted: CallColumns, evaluation: bool) -> int:
    """As far as every arm has come: later calls are better ones."""
    phase = counted.where(counted["evaluation"] == evaluation)
    reached = (int(phase.of_arm(name)["number"].max(initial=0)) for name in phase.arms)
    return min(filter(None, reached), default=1)


def keys_of(calls: CallColumns, scores: bool) -> list[str]:
    """Those of questionnaires' scores, or all the others."""
    return [k for k, m in calls.measures.items() if (m.given_with == "questionnaire") == scores]


def side_by_side(
    chosen: CallColumns, keys: Iterable[str], baseline: str, withheld: str, together: bool
) -> tuple[list[Row], list[Row]]:
    """The means, and each arm's difference from the baseline in every measure but `withheld`.

    With `together`, the differences' intervals all hold at once, by Bonferroni's rule.
    """
    arms, measures = {name: chosen.of_arm(name) for name in chosen.arms}, chosen.measures
    known = [(name, key) for key in keys for name, arm in arms.items() if arm.count(key)]
    pairs = [
        (name, key)
        for name, key in known
        if name != baseline and measures[key].key != withheld and (baseline, key) in known
    ]
    miss, differences = MISS / max(1, len(pairs)) if together else MISS, []
    for name, key in pairs:
        samples = arms[name].sample(key), arms[baseline].sample(key)
        gap = _gap(of_difference(*samples, miss, measures[key].is_rate), chosen, key)
        differences.append({"arm": name, "measure": key, "baseline": baseline} | gap)
    return [mean_row(name, arms[name], key) for name, key in known], differences


def exploratory_rows(kept: CallColumns, baseline: str, withheld: str) -> dict[str, list[Row]]:
    """For each phase, over the calls that every arm has reached."""
    tables = {}
    for evaluation, phase in ((False, "training"), (True, "evaluation")):
        last = furthest_common_call(kept, evaluation)
        chosen = kept.where((kept["evaluation"] == evaluation) & (kept["number"] <= last))
        of_calls, of_scores = (
            side_by_side(chosen, keys_of(kept, scores), baseline, withheld, together=True)
            for scores in (False, True)
        )
        tables[f"{phase}_arms"], tables[f"{phase}_differences"] = of_calls
        tables[f"{phase}_score_differences"] = of_scores[1]
    return tables


def beside_simulated(real: CallColumns, simulated: CallColumns) -> list[Row]:
    """Each arm's means with real callers and with bots, and what the bots add, in training."""
    rows = []
    for name in real.arms:
        pair = [each.where(~each["evaluation"]).of_arm(name) for each in (real, simulated)]
        if name in real.setting.learning:
            last = min(each["number"].max(initial=0) for each in pair)
            pair = [each.where(each["number"] <= last) for each in pair]
        for key in _SET_BESIDE_BOTS:
            if not (key in real.measures and all(each.count(key) for each in pair)):
                continue
            measure = real.measures[key]
            if measure.is_scored and real.scorers[-1:] != simulated.scorers[-1:]:
                continue
            gap = of_difference(pair[1].sample(key), pair[0].sample(key), MISS, measure.is_rate)
            people, bots = (mean_row(name, each, key) for each in pair)
            rows += [people | {"with": "real"}, bots | {"with": "simulated"}]
            rows.append({"arm": name, "measure": key, "with": "difference"} | _gap(gap, real, key))
    return rows


def account_rows(calls: CallColumns) -> list[Row]:
    """What happened in each arm's calls, and which of them are left out."""
    rows = []
    for name in calls.arms:
        every = calls.all_ended().of_arm(name)
        kept = every.kept()
        arm, lost = kept.where(kept["counted"]), kept.where(~kept["counted"])
        unrated, turns = np.isnan(arm["rating"]), np.nansum(arm["turn_count"])
        notes, replies, cut = (
            _known(arm[n]) for n in ("note_is_blank", "reply_secs", "cut_replies")
        )
        rows.append(
            {
                "arm": name,
                "calls": len(arm),
                "broken": int(arm["failed"].sum()),
                "walked_out": int((arm["walked_out"] & unrated).sum()),
                "share_drawn": per_cent(arm.asked_for("rated")),
                "share_rated": share_given(arm, "rated"),
                "missing_ratings": int((arm.asked_for("rated") & unrated & ~arm["lost"]).sum()),
                "share_of_blank_notes": per_cent(notes),
                "share_typed": round(100 * arm["typed_turns"].sum() / turns, 4) if turns else None,
                "reply_secs": round(float(replies.mean()), 4) if len(replies) else None,
                "cut_replies": int(cut.sum()) if len(cut) else None,
                "untranscribed": int(np.isnan(arm["turn_count"]).sum()) or None,
                "got_no_answer": int(kept["got_no_answer"].sum()),
                "tokens": int(np.nansum([every["tokens_in"], every["tokens_out"]])),
                "cost": round(float(np.nansum(every["cost"])), 4),
                "left_out_outage": int(lost["outage"].sum()),
                "left_out_fault": int((lost["fault"] == 1).sum() - lost["outage"].sum()),
                "left_out_nothing_said": int((lost["fault"] == 0).sum()),
                "left_out_excluded": len(every) - len(kept),
            }
        )
    return rows


def _known(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]
