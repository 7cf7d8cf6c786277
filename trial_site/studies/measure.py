"""What is declared of an outcome. Every report carries a copy of this file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    key: str
    # As a heading, and as in a sentence.
    title: str
    name: str
    # The column of a call's facts that it comes from.
    fact: str
    # These and the numbers below are in the units that tables show.
    bounds: tuple[float, float]
    # What a call counts as when its arm is taken to have failed.
    worst: float
    unit: str = "point"
    digits: int = 1
    # A yes or no, shown in per cent.
    is_rate: bool = False
    # The reward for a yes, less one for each turn.
    is_return: bool = False
    # The smallest that is planned for. None if this cannot be the main outcome.
    usual_difference: float | None = None
    # Of one value, for planning with no pilot and no corpus to go by.
    assumed_deviation: float | None = None
    meaning: str = ""
    # It rests on objective success, so it needs tasks, and each scorer gives its own.
    is_scored: bool = False
    # Where the worker gives it, so that it can be missing: with a `rating` or a `questionnaire`.
    given_with: str = ""
    # What one value is about: a `call`, a `block` of calls, or a worker's whole `study`.
    about: str = "call"

    @property
    def scale(self) -> int:
        return 100 if self.is_rate else 1

    @property
    def best(self) -> float:
        return self.bounds[self.worst == self.bounds[0]]

    def amount(self, size: float) -> str:
        return f"{size:g} {self.unit}{'s' * (size != 1)}"
