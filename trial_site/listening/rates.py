"""Each arm's rate by listeners' labels, their agreement, and the accuracy of the model's labels.

The rate is the one that listeners would give if they labelled every call of the round. The model
only makes its interval narrower (`corrected.py`).

Every report carries a copy of this file, so it needs only numpy and scipy.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from trial_site.analysis.corrected import Corrected
from trial_site.analysis.intervals import MISS, Sample, of_difference, of_mean

Row = dict[str, Any]
_YES = {"yes": 1.0, "no": 0.0}
# With fewer answers than this in an arm, no interval can be relied on.
FEWEST_ANSWERS = 10


class Labelled(NamedTuple):
    """One question about one call of a round."""

    round: int
    question: int
    call: str
    participant: str
    excluded: bool
    arm: str
    learner: int
    # Empty in a study that has none.
    scenario: str
    model_probability: float | None
    # None before the draw.
    chance: float | None
    drawn: bool
    # Each `yes`, `no`, `cannot_tell` or empty.
    first_label: str
    second_label: str
    first_listener: int | None
    second_listener: int | None


def labelled_from(rows: Iterable[Mapping[str, str]]) -> list[Labelled]:
    """From those of `labels.csv`, without excluded workers'."""

    def value(name: str, cell: str) -> Any:
        if name in ("excluded", "drawn"):
            return cell == "True"
        if name in ("model_probability", "chance"):
            return float(cell) if cell else None
        if name.endswith(("round", "question", "learner", "listener")):
            return int(cell) if cell else None
        return cell

    found = (Labelled(*(value(name, row[name]) for name in Labelled._fields)) for row in rows)
    return [each for each in found if not each.excluded]


@dataclass(frozen=True)
class Judged:
    """One question about some calls. Each array has a row for each call."""

    # The model's probability of a yes. NaN where there is none.
    predictions: np.ndarray
    # Whether people have labelled it, and the chance of that.
    is_labelled: np.ndarray
    chances: np.ndarray
    # A column for each of two listeners: 1, 0, or NaN.
    labels: np.ndarray
    callers: np.ndarray
    learners: np.ndarray
    scenarios: np.ndarray

    def where(self, chosen: np.ndarray) -> "Judged":
        return Judged(*(vars(self)[name][chosen] for name in self.__dataclass_fields__))

    @cached_property
    def answers(self) -> np.ndarray:
        """The mean of a call's labels. NaN if nobody could tell."""
        given = (~np.isnan(self.labels)).sum(axis=1)
        return np.nansum(self.labels, axis=1) / np.where(given, given, np.nan)

    @cached_property
    def sample(self) -> Sample | None:
        """None until there are enough answers."""
        if (~np.isnan(self.answers)).sum() < FEWEST_ANSWERS:
            return None
        return self._corrected(self.answers, self._trusted())

    def _corrected(self, answers: np.ndarray, predictions: np.ndarray) -> Sample:
        """It allows for a whole wrong prediction that the sample missed, where half is usual.

        A model may be sure and wrong, and the trust in it comes from these same few labels.
        """
        found = Corrected.of(answers, predictions, self.chances, self.is_labelled)
        scenarios = self.scenarios if self.scenarios[0] else None
        sample = found.sample(self.learners, self.callers, scenarios)
        if not (skew := sample.skew):
            return sample
        return replace(sample, skew=replace(skew, shift=2 * skew.shift, variance=2 * skew.variance))

    def _trusted(self) -> np.ndarray:
        """The predictions, drawn towards their mean as far as the labels say that they are poor.

        So a useless model costs little (Angelopoulos, Duchi and Zrnic, 2023, "PPI++").
        """
        known, given = ~np.isnan(self.predictions), ~np.isnan(self.answers)
        middle = self.predictions[known].mean() if known.any() else 0.5
        leans = np.where(known, self.predictions - middle, 0)
        weights = (1 / self.chances[given] - 1) / self.chances[given] + 1e-9
        spread = np.cov(leans[given], self.answers[given], aweights=weights, ddof=0)
        return middle + np.clip(spread[0, 1] / (spread[0, 0] + 1e-12), 0, 1) * leans

    def accuracy(self) -> Sample | None:
        """How often the model's label is a listener's, over all the calls that it labelled."""
        own = self.where(~np.isnan(self.predictions))
        if (~np.isnan(own.answers)).sum() < FEWEST_ANSWERS:
            return None
        right = np.where(own.predictions >= 0.5, own.answers, 1 - own.answers)
        return own._corrected(right, np.full(len(right), 0.5))


def agreement(labels: np.ndarray, weights: np.ndarray, callers: np.ndarray) -> Row:
    """Of calls with two labels: the share that agree, and Krippendorff's alpha for yes and no.

    alpha = 1 − d (n − 1) / (2 p (1 − p) n), where d of the calls have labels that differ, and p of
    the n labels are yes. Each call stands for so many as its weight, since doubtful ones are drawn
    more often. The interval is a jackknife over callers.
    """
    parts = np.column_stack([labels[:, 0] != labels[:, 1], labels.mean(axis=1), [1] * len(labels)])
    parts = np.column_stack([parts * weights[:, None], [2] * len(labels)])
    caller = np.unique(callers, return_inverse=True)[1]
    by_caller = np.stack([np.bincount(caller, column) for column in parts.T], axis=1)
    # All the calls, and then all but each caller's.
    differ, yes, total, n = (parts.sum(axis=0) - np.vstack([np.zeros(4), by_caller])).T
    with np.errstate(invalid="ignore", divide="ignore"):
        expected = 2 * yes * (total - yes) / total
        alphas = 1 - differ * (n - 1) / (np.where(expected > 1e-9, expected, np.nan) * n)
    freedom = len(by_caller) - 1
    width = -stdtrit(freedom, MISS / 2) * np.sqrt(freedom * alphas[1:].var())
    width = width if width > 1e-6 else np.nan
    found = {"agree": 100 * (1 - differ[0] / total[0]), "alpha": alphas[0]}
    found |= {"alpha_low": np.maximum(-1, alphas[0] - width)}
    found |= {"alpha_high": np.minimum(1, alphas[0] + width)}
    return {name: None if np.isnan(e) else round(float(e), 4) for name, e in found.items()}


def label_rows(
    rows: Iterable[Labelled], arms: Sequence[str], learning: Collection[str], baseline: str
) -> dict[str, list[Row]]:
    """Three tables for each round. `rows` are without excluded workers'."""
    rounds = defaultdict[int, dict[int, list[Labelled]]](lambda: defaultdict(list))
    for each in rows:
        rounds[each.round][each.question].append(each)
    tables = {}
    for number, questions in sorted(rounds.items()):
        rates, agreements, pairs = [], [], []
        for question, own in sorted(questions.items()):
            every, names = _judged(own, learning), np.array([each.arm for each in own])
            by_arm = {arm: every.where(names == arm) for arm in arms if arm in names}
            rates += [{"question": question, "arm": a} | _rate(e) for a, e in by_arm.items()]
            agreements.append({"question": question} | _agreement(every))
            samples = {arm: each.sample for arm, each in by_arm.items() if each.sample}
            if base := samples.pop(baseline, None):
                pairs += [(question, arm, sample, base) for arm, sample in samples.items()]
        tables[f"round_{number}_rates"] = rates
        tables[f"round_{number}_differences"] = [
            {"question": question, "arm": arm, "baseline": baseline}
            | of_difference(sample, base, MISS / len(pairs), is_rate=True).ends(-100, 100)
            for question, arm, sample, base in pairs
        ]
        tables[f"round_{number}_agreement"] = agreements
    return tables


def _judged(rows: list[Labelled], learning: Collection[str]) -> Judged:
    own = dict(zip(Labelled._fields, zip(*rows, strict=True), strict=True))
    is_labelled = np.fromiter(map(bool, own["first_label"]), bool)
    # The sample goes out in a random order, so each call of it is as likely to have been reached.
    reached = is_labelled.sum() / max(1, sum(own["drawn"]))
    labels = np.full((len(rows), 2), np.nan)
    for at in np.flatnonzero(is_labelled).tolist():
        labels[at] = [_YES.get(own[f"{each}_label"][at], np.nan) for each in ("first", "second")]
    places = {name: place for place, name in enumerate(sorted(set(own["participant"])))}
    return Judged(
        np.array(own["model_probability"], float),
        is_labelled,
        reached * np.array(own["chance"], float),
        labels,
        np.fromiter(map(places.get, own["participant"]), int),
        np.array(own["learner"]) * np.fromiter(map(learning.__contains__, own["arm"]), bool),
        np.array(own["scenario"]),
    )


def _rate(arm: Judged) -> Row:
    said = arm.predictions[~np.isnan(arm.predictions)] >= 0.5
    accuracy = _ends(arm.accuracy())
    return {
        **_ends(arm.sample),
        "calls": len(arm.callers),
        "labelled": int(arm.is_labelled.sum()),
        "could_not_tell": int((arm.is_labelled & np.isnan(arm.answers)).sum()),
        "labelled_by_model": len(said),
        "models_labels_alone": round(100 * float(said.mean()), 4) if len(said) else None,
        "model_accuracy": accuracy["mean"],
        "model_accuracy_low": accuracy["low"],
        "model_accuracy_high": accuracy["high"],
    }


def _ends(sample: Sample | None) -> Row:
    if not sample:
        return dict.fromkeys(("mean", "low", "high"))
    return of_mean(sample, is_rate=True).ends(0, 100)


def _agreement(every: Judged) -> Row:
    twice = every.where(~np.isnan(every.labels).any(axis=1))
    found = dict.fromkeys(("agree", "alpha", "alpha_low", "alpha_high"))
    if len(twice.labels):
        found = agreement(twice.labels, 1 / twice.chances, twice.callers)
    return {"labelled_twice": len(twice.labels)} | found
