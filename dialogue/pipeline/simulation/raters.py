"""Simulated answers to "Did you find all the information you were looking for?"."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from random import Random

from dialogue.errors import InputError

# As in a crowd study: a few workers are on at a time, and each makes several calls.
_AT_ONCE, _CALLS_EACH = 4, 10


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


def parse_population(text: str) -> dict[Rater, float]:
    """A rater's name, or a mix with shares, such as `honest:3,lenient:1`."""
    shares: dict[Rater, float] = {}
    for entry in text.lower().split(","):
        name, _, share = (each.strip() for each in entry.partition(":"))
        if name not in RATERS:
            raise InputError(f"There is no rater '{name}'. The raters are: {', '.join(RATERS)}.")
        try:
            weight = float(share or 1)
        except ValueError:
            weight = math.nan
        if not 0 < weight < math.inf:
            raise InputError(
                f"The share of {name} raters must be a positive number, not '{share}'."
            )
        shares[RATERS[name]] = shares.get(RATERS[name], 0.0) + weight
    return shares


def callers(population: dict[Rater, float], rng: Random) -> Iterator[tuple[str, Rater]]:
    """Who makes each call. A caller keeps one way of rating."""
    for group in count():
        raters = rng.choices(list(population), list(population.values()), k=_AT_ONCE)
        for call in range(_AT_ONCE * _CALLS_EACH):
            yield f"{group}-{call % _AT_ONCE}", raters[call % _AT_ONCE]
