"""A rate from a model's predictions, corrected by people's answers about a sample of the calls.

Each call has a prediction f, and a chance π of being drawn, both fixed before its answer y. Then
f + (y − f) / π where it was drawn, and f where it was not, has the mean of y, however poor the
model is (Zrnic and Candès, 2024, "Active statistical inference"). Those values go into the usual
intervals, which allow for callers and learners.

The weights 1 / π are scaled to add up to the number of calls (Hájek, 1971), so a model that is off
by a constant loses nothing. The rate is that of the answers that would be given if every call were
drawn: a question with no answer is left out, as it is where all are asked.

Every report carries a copy of this file, so it needs only numpy.
"""

from dataclasses import dataclass, replace

import numpy as np

from trial_site.analysis.intervals import Numbers, Sample, Skew

_NOTHING = 1e-9


@dataclass(frozen=True)
class Corrected:
    """Each array has a row for each call, and may have a column for each of many studies."""

    # In per cent. Their mean is the estimate, though one alone may lie far outside 0 to 100.
    values: np.ndarray
    skew: Skew | None

    @staticmethod
    def of(
        answers: np.ndarray, predictions: np.ndarray, chances: np.ndarray, drawn: np.ndarray
    ) -> "Corrected":
        """Answers and predictions run from 0 to 1, and an answer that was not given is NaN.

        Every chance is above 0, and some drawn call has an answer. An answer about a call that was
        not drawn is ignored. With no model, give every call the same prediction.
        """
        size, odds = len(answers), 1 / chances - 1
        undrawn = (~drawn).sum(axis=0)
        scale = undrawn / np.maximum(_NOTHING, (drawn * odds).sum(axis=0))
        weights = drawn * (1 + scale * odds)
        given = drawn & ~np.isnan(answers)
        answers, answered = np.where(given, answers, 0), (weights * given).sum(axis=0)
        stray = predictions.mean(axis=0) - np.average(predictions, axis=0, weights=weights)
        rate = np.clip(((weights * answers).sum(axis=0) + size * stray) / answered, 0, 1)
        errors = given * (answers - rate) - predictions
        errors = weights * (errors - np.average(errors, axis=0, weights=weights))
        pulls = 100 * (predictions - predictions.mean(axis=0) + errors) / answered

        def one_more(room: np.ndarray) -> Numbers:
            """How far one more wrong prediction would move the rate.

            A model may be wrong where it is surest, so the calls that are seldom drawn count most.
            """
            unseen = room * odds
            usual = (unseen**2).sum(axis=0) / np.maximum(_NOTHING, unseen.sum(axis=0))
            return 100 * np.minimum(scale * usual, undrawn) / answered

        centred = np.clip(predictions + rate - predictions.mean(axis=0), 0, 1)
        skew = None if drawn.all() else Skew.of(pulls, one_more(centred), one_more(1 - centred))
        return Corrected(100 * rate + size * pulls, skew)

    def sample(
        self, learners: np.ndarray, callers: np.ndarray, scenarios: np.ndarray | None = None
    ) -> Sample:
        """For `of_mean` and `of_difference`, as a rate. A fixed system has one learner."""
        return replace(Sample.of(self.values, learners, callers, None, scenarios), skew=self.skew)
