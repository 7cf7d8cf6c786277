"""What the docs promise a worker, kept apart from the site's own code and tables."""

from dataclasses import dataclass, field
from decimal import Decimal

CALLS = 2


@dataclass(frozen=True)
class Mark:
    kind: str
    amount: Decimal
    # The reward that Prolific showed at the time.
    reward: Decimal


@dataclass
class Worker:
    name: str
    # The pay on the first consent page that they agreed to.
    terms: Decimal | None = None
    # Also "at work", "left" (they may come back), "listed" for part pay, and "finished".
    standing: str = "outside"
    calls: int = 0
    in_a_call: bool = False
    withdrawn: bool = False
    refused: bool = False
    excluded: bool = False
    # They will not be back: their id is erased, or they have returned their submission.
    is_gone: bool = False
    has_id: bool = True
    pseudonym: str = ""
    # It is a word like any other, for the search through the site's files.
    submission: str = ""
    marks: list[Mark] = field(default_factory=list)
    words: set[str] = field(default_factory=set)

    def end_call(self):
        """Each has a heard exchange, so it is paid however it ends."""
        self.calls += self.in_a_call
        self.in_a_call = False
        if self.calls >= CALLS and self.standing == "at work":
            self.standing = "finished"

    @property
    def earned(self):
        return self.terms if self.standing == "finished" else (self.terms or 0) * self.calls / CALLS

    @property
    def is_payable(self):
        stopped = self.withdrawn or self.standing in ("left", "listed", "finished")
        return stopped and not self.refused

    def stop(self):
        if self.standing == "at work" and not self.withdrawn:
            self.standing = "listed"

    def check_pay(self, due):
        """With the marks that are still due, they get what they agreed to, and get it once."""
        assert self.is_payable or not due
        assert not (self.refused and self.marks)
        every = self.marks + due
        total = sum(each.amount for each in every)
        assert total >= self.earned or not self.is_payable
        approvals = [each for each in every if each.kind == "approval"]
        assert len(approvals) <= (self.standing == "finished")
        most = self.earned
        for approval in approvals:
            assert approval.amount == approval.reward
            # Prolific pays its reward, even if that is above their terms or rose after a bonus.
            most = max(most, approval.amount) + approval.amount - min(m.reward for m in every)
        assert total <= most
