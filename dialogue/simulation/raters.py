"""Simulated answers to "Did you find all the information you were looking for?"."""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Rater:
    yes_to_failure: float
    no_to_success: float

    def rate(self, success: bool, rng: Random) -> bool:
        flipped = rng.random() < (self.no_to_success if success else self.yes_to_failure)
        return success != flipped


RATERS = {
    "honest": Rater(0.0, 0.0),
    "noisy": Rater(0.15, 0.15),
    # The rates of DSTC2's crowd workers.
    "lenient": Rater(0.69, 0.016),
}
