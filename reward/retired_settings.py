"""What `active_gp` did in earlier releases. A learner that was stored with it goes on doing so."""

from dataclasses import dataclass, replace

import numpy as np

from reward.classifier import Classifier
from reward.expectation_propagation import MOST_SWEEPS
from reward.features import FEATURE_NAMES
from reward.likelihood import Flips

# The values that the later settings had, in effect.
BEFORE_THEY_WERE_SETTINGS = {"sweeps": MOST_SWEEPS, "doubt_of_failure": 1.0, "misfit": 0.0}


@dataclass(frozen=True)
class ThresholdRule:
    """Up to release 0.3.0, it asked for certain about the calls that it most doubted."""

    warm_up: float
    # Each call adds this much of a question to the credit, up to a limit.
    rate: float
    most_credit: float
    # The doubt that is worth a question rises between these as the credit falls below `ample`.
    least_doubt: float
    most_doubt: float
    ample: float
    # How much doubt counts when the call looks like a failure.
    doubt_of_failure: float
    longest_gap: float

    credit: float
    calls: float
    gap: float

    def reason_to_ask(self, success: float, flips: Flips) -> str:
        """Empty if there is none."""
        if self.calls < self.warm_up:
            return "It asks about each of its first calls."
        if self.credit < 1:
            return ""
        yes = flips.chance_of_yes(success)
        doubt = min(yes, 1 - yes) - flips.no_to_success
        doubt *= self.doubt_of_failure if success < 0.5 else 1
        shortage = max(0.0, 1 - self.credit / self.ample)
        worth_asking = self.least_doubt + (self.most_doubt - self.least_doubt) * shortage
        if doubt > worth_asking:
            return f"Its doubt, {doubt:.2f}, was above {worth_asking:.2f}."
        return f"It had not asked for {self.gap:.0f} calls." if self.gap >= self.longest_gap else ""

    def after(self, asked: bool, yes: float) -> "ThresholdRule":
        credit = min(self.most_credit, self.credit + self.rate - asked)
        return replace(self, credit=credit, calls=self.calls + 1, gap=0 if asked else self.gap + 1)


# How each reward began in release 0.3.0, for making a lost first version again.
_USUAL = ThresholdRule(10, 0.09, 40, 0.05, 0.3, 15, 0.3, 40, credit=18, calls=0, gap=0)
FIRST_RULES = {
    "active_gp": _USUAL,
    "active_gp_informed": replace(
        _USUAL, warm_up=0, rate=0.045, least_doubt=0.06, most_doubt=0.25, ample=4, credit=4
    ),
}
FIRST_LENGTHSCALE = 0.8


@dataclass(frozen=True)
class RetiredSettings:
    """Up to release 0.2.0."""

    # Log odds taken off the RNN's score, for signs of trouble.
    refused: float
    not_understood: float
    no_details: float
    # Credit above `spare` is spent on calls that are further than this from every rated one.
    novel_distance: float
    spare: float

    def trouble(self, features: np.ndarray) -> float:
        shares = dict(zip(FEATURE_NAMES, features.mean(axis=0).tolist(), strict=True))
        return (
            self.refused * shares["refused"]
            + self.not_understood * shares["caller null"]
            + self.no_details * (not shares["system inform_requested"])
        )

    def reason_to_ask(
        self, credit: float, rated: Classifier, point: np.ndarray, success: float
    ) -> str:
        if credit < self.spare:
            return ""
        if len(rated.labels):
            distances = np.linalg.norm(rated.points[:, :-2] - point[:-2], axis=1)
            # Of equally near calls, the latest.
            nearest = len(distances) - 1 - int(np.argmin(distances[::-1]))
            agrees = (rated.labels[nearest] > 0) == (success >= 0.5)
            if agrees and distances[nearest] <= self.novel_distance:
                return ""
        return "No rated call was like this one, or the nearest contradicted it."
