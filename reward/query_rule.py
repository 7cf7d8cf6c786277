"""How likely `active_gp` is to ask about a call: in proportion to its doubt, within an allowance.

The doubt is the deviation of the rating that it expects, √(q (1 − q)). Chances in proportion to it
give the narrowest interval for the success rate (Zrnic and Candès, 2024).
"""

from dataclasses import dataclass, replace

from reward.arm import LEAST_CHANCE

# Of the usual doubt: it follows about this many calls.
_MEMORY = 500
_MOST_HASTE = 2.0


@dataclass(frozen=True)
class QueryRule:
    # Every call is asked about at first, whatever the model thinks.
    warm_up: float = 5
    # Each call adds this much of a question to the credit, and each question takes one.
    rate: float = 0.09
    # With less credit than this it asks less often than its rate, and with more, more often.
    ample: float = 25
    # The share of its questions that go evenly to all calls, in case the model is wrong.
    evenly: float = 0.2

    # What has happened so far.
    credit: float = 30
    calls: float = 0
    usual_doubt: float = 0.25

    def chance(self, yes: float) -> tuple[float, str]:
        """For a call with this probability of a yes; and the reason, in words."""
        if self.calls < self.warm_up:
            return 1.0, "It asks about each of its first calls."
        share = self.evenly + (1 - self.evenly) * _doubt(yes) / self.usual_doubt
        haste = min(_MOST_HASTE, self.credit / self.ample)
        chance = min(1.0, max(LEAST_CHANCE, self.rate * haste * share))
        return chance, f"It was drawn with a chance of {chance:.0%}, which follows its doubt."

    def after(self, asked: bool, yes: float) -> "QueryRule":
        step = (_doubt(yes) - self.usual_doubt) / min(_MEMORY, self.calls + 10)
        credit = min(_MOST_HASTE * self.ample, self.credit + self.rate - asked)
        return replace(
            self, credit=credit, calls=self.calls + 1, usual_doubt=self.usual_doubt + step
        )


def _doubt(yes: float) -> float:
    return float(max(1e-6, yes * (1 - yes)) ** 0.5)
