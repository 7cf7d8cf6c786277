"""Learning curves: each learner's moving average, then their mean and its standard error."""

import numpy as np

from trial_site.analysis.counting import CallColumns
from trial_site.dashboard.tables import FigureTable, Rows
from trial_site.studies.turn_taking_outcomes import TURN_TAKING

_UNDRAWN = ("quality", "reply_time", *(each.key for each in TURN_TAKING))
_POINTS = 150
_PAPER_WINDOW = 150


def usual_window(counted: CallColumns) -> int:
    """The paper's 150 calls, or fewer while the study is young."""
    return int(np.clip(counted["number"].max(initial=0) // 25 * 5, 10, _PAPER_WINDOW))


def learning_curves(counted: CallColumns, window: int) -> list[FigureTable]:
    training = counted.where(counted["evaluation"] == 0)
    arms = {name: training.of_arm(name) for name in counted.arms}
    tables = [
        FigureTable(
            key, measure.title, [row for each in arms.items() for row in _curve(*each, key, window)]
        )
        for key, measure in counted.measures.items()
        if key not in _UNDRAWN and measure.given_with != "questionnaire"
    ]
    asked = [row for each in arms.items() for row in _curve(*each, "asked", None)]
    return [*tables, FigureTable("asked", "Questions the arm asked", asked)]


def _curve(name: str, arm: CallColumns, key: str, window: int | None) -> Rows:
    """It stops where the arm's slowest learner is. With no window, it is a running total."""
    learners = [arm["learner"] == pk for pk in arm.arms[name]]
    learners = [own for own in learners if own.any()]
    reach = min((int(arm["number"][own].max()) for own in learners), default=0)
    ends = np.unique(np.linspace(1, reach, min(reach, _POINTS)).round().astype(int))
    starts = np.maximum(ends - (window or reach), 0)
    weights = arm.weights(key) if window else ~np.isnan(arm[key])
    own_values = arm.values(key) if window else arm[key]
    sums, totals, counts = np.zeros((3, len(learners), len(ends)))
    for row, own in enumerate(learners):
        known = own & (weights > 0)
        numbers, stands_for = arm["number"][known].astype(int), weights[known]
        for table, each in (
            (sums, stands_for * own_values[known]),
            (totals, stands_for),
            (counts, None),
        ):
            running = np.bincount(numbers, each, minlength=reach + 1).cumsum()
            table[row] = running[ends] - running[starts]
    present = counts > 0
    sizes = present.sum(axis=0)
    values = np.where(present, sums / (np.where(present, totals, 1) if window else 1), 0)
    means = values.sum(axis=0) / np.maximum(1, sizes)
    squares = (present * (values - means) ** 2).sum(axis=0)
    if window and arm.is_corrected(key):
        means = np.clip(means, *arm.measures[key].bounds)
    errors = np.sqrt(squares / np.maximum(1, sizes * (sizes - 1)))
    versions = _versions(arm)
    points = (ends, means.round(4), errors.round(4), sizes, counts.sum(axis=0).astype(int))
    return [
        {"arm": name, "call": end, "mean": mean, "standard_error": error if size > 1 else None}
        | {"learners": size, "sample_size": calls}
        | ({"agent_version": versions[end]} if versions else {})
        for end, mean, error, size, calls in zip(*(each.tolist() for each in points), strict=True)
        if size
    ]


def _versions(arm: CallColumns) -> dict[int, str]:
    """By the call's number: what the arm's agent last called itself. Empty if it never has."""
    if (arm["agent_version"] == "").all():
        return {}
    latest, versions = "", {}
    for number, own in zip(arm["number"].tolist(), arm["agent_version"].tolist(), strict=True):
        versions[int(number)] = latest = own or latest
    return versions
