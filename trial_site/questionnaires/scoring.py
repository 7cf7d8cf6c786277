"""Scores. A table of answers has a row for each answer set."""

from collections.abc import Sequence

import numpy as np

from trial_site.questionnaires.definition import Answer, Questionnaire


def as_table(questionnaire: Questionnaire, rows: Sequence[Sequence[Answer]]) -> np.ndarray:
    """Of numbers, with NaN for no answer, if no question takes words. That is much the quicker."""
    numeric = all(item.kind in ("scale", "number") for item in questionnaire.items)
    return np.array(rows, dtype=float if numeric else object).reshape(-1, len(questionnaire.items))


def points_of(questionnaire: Questionnaire, table: np.ndarray, subscale: str) -> np.ndarray:
    """A column for each of its questions, with reversed ones turned round. NaN is no answer."""
    places = questionnaire.subscales[subscale]
    points = table.take(places, axis=1).astype(float, copy=False)
    turned = [questionnaire.items[place].reversed for place in places]
    points *= np.where(turned, -1, 1)
    points += np.where(turned, sum(scale_of(questionnaire, subscale)), 0)
    return points


def scale_of(questionnaire: Questionnaire, subscale: str) -> tuple[int, int]:
    scale = questionnaire.items[questionnaire.subscales[subscale][0]].scale
    assert scale
    return scale


def scores_from(questionnaire: Questionnaire, points: np.ndarray, subscale: str) -> np.ndarray:
    """A skipped question counts as the mean of the others. NaN if over half were skipped."""
    (low, high), questions = scale_of(questionnaire, subscale), points.shape[1]
    answered = np.count_nonzero(~np.isnan(points), axis=1)
    mean = np.nansum(points, axis=1) / np.where(2 * answered >= questions, answered, np.nan)
    if questionnaire.score == "percent":
        return 100 * (mean - low) / (high - low)
    return mean * questions if questionnaire.score == "sum" else mean
