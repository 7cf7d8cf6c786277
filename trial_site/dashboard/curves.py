"""Learning curves: each learner's moving average, then their mean and its standard error."""

import numpy as np

from trial_site.dashboard.frame import MEASURES, Frame
from trial_site.dashboard.tables import Rows, Table

_POINTS = 150
_PAPER_WINDOW = 150


def usual_window(frame: Frame) -> int:
    """The paper's 150 calls, or fewer while the study is young."""
    return int(np.clip(frame["number"].max(initial=0) // 25 * 5, 10, _PAPER_WINDOW))


def learning_curves(frame: Frame, window: int) -> list[Table]:
    training = frame.where(frame["evaluation"] == 0)
    arms = {name: training.of_arm(name) for name in frame.arms}
    tables = [
        Table(
            key, measure.title, [row for each in arms.items() for row in _curve(*each, key, window)]
        )
        for key, measure in MEASURES.items()
        if key != "quality"
    ]
    asked = [row for each in arms.items() for row in _curve(*each, "asked", None)]
    return [*tables, Table("asked", "Questions the arm asked", asked)]


def _curve(name: str, arm: Frame, key: str, window: int | None) -> Rows:
    """It stops where the arm's slowest learner is. With no window, it is a running total."""
    learners = [arm["learner"] == pk for pk in arm.arms[name]]
    learners = [own for own in learners if own.any()]
    reach = min((int(arm["number"][own].max()) for own in learners), default=0)
    ends = np.unique(np.linspace(1, reach, min(reach, _POINTS)).round().astype(int))
    starts = np.maximum(ends - (window or reach), 0)
    sums, counts = np.zeros((2, len(learners), len(ends)))
    for row, own in enumerate(learners):
        known = own & ~np.isnan(arm[key])
        numbers = arm["number"][known].astype(int)
        for table, weights in ((sums, arm[key][known]), (counts, None)):
            running = np.bincount(numbers, weights, minlength=reach + 1).cumsum()
            table[row] = running[ends] - running[starts]
    rows: Rows = []
    for end, own_sums, own_counts in zip(ends.tolist(), sums.T, counts.T, strict=True):
        if (present := own_counts > 0).any():
            values = own_sums[present]
            values = MEASURES[key].scale * values / own_counts[present] if window else values
            error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else None
            rows.append(
                {
                    "arm": name,
                    "call": end,
                    "mean": round(float(values.mean()), 4),
                    "standard_error": error and round(float(error), 4),
                    "learners": len(values),
                    "sample_size": int(own_counts.sum()),
                }
            )
    return rows
