"""When `active_gp` asks: about the calls that it most doubts, within an allowance of questions."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class QueryRule:
    # Every call is asked about at first, whatever the model thinks.
    warm_up: float = 10
    # Each call adds this much of a question to the credit, up to a limit.
    rate: float = 0.11
    most_credit: float = 40
    # The doubt that is worth a question rises between these as the credit falls below `ample`.
    least_doubt: float = 0.05
    most_doubt: float = 0.3
    ample: float = 15
    # A model that is sure of everything must still be checked: by this many calls at the latest.
    longest_gap: float = 40
    # Credit above this is spent on calls that are unlike the rated ones, or contradict them.
    spare: float = 32

    # What has happened so far.
    credit: float = 18
    calls: float = 0
    gap: float = 0

    def asks(self, doubt: float, curious: bool) -> bool:
        if self.calls < self.warm_up:
            return True
        shortage = max(0.0, 1 - self.credit / self.ample)
        worth_asking = self.least_doubt + (self.most_doubt - self.least_doubt) * shortage
        spare = curious and self.credit >= self.spare
        return self.credit >= 1 and (doubt > worth_asking or spare or self.gap >= self.longest_gap)

    def after(self, asked: bool) -> "QueryRule":
        credit = min(self.most_credit, self.credit + self.rate - asked)
        return replace(self, credit=credit, calls=self.calls + 1, gap=0 if asked else self.gap + 1)
