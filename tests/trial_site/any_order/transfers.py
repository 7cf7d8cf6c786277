"""Paying through the mock of Prolific, which fails and lags. Its own ledger is the judge."""

from decimal import Decimal

from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from tests.trial_site.any_order.expiry import WithExpiry
from tests.trial_site.any_order.trial import AGES, WORKERS
from tests.trial_site.prolific.steps import fail_once, watch
from trial_site.prolific.mock.account import PROJECT, MockAccount, Payout
from trial_site.prolific.mock.server import FAULTS

BUTTONS = st.sampled_from(["Pay the bonuses", "Approve"])
# The requests that move money.
ENDINGS = st.sampled_from(["/pay/", "/transition/"])


class ThroughProlific(WithExpiry):
    # Nothing is marked by hand here, and nobody is refused.
    mark_paid = undo_a_mark = decide = each_is_owed_what_they_agreed_to_and_paid_once = None

    def __init__(self, folder, mock):
        super().__init__(folder)
        self.mock, self.returned = mock, set()
        mock.account = MockAccount()
        draft = self.staff_tab("prolific").press("Make the draft", places="9")
        draft.press("Confirm", choice=PROJECT).press("Publish").press("Confirm")

    def wait(self, **time):
        super().wait(**time)
        account = self.mock.account
        account.payouts = [
            Payout(each.submission, each.kind, each.cents) for each in account.payouts
        ]

    def had(self, worker, kind=None):
        own = (e for e in self.mock.account.payouts if e.submission == worker.submission)
        return sum(Decimal(each.cents) / 100 for each in own if kind in (None, each.kind))

    def is_owed(self, worker):
        """One that Prolific has paid, but does not show yet, keeps their id too."""
        return True if worker.earned > self.had(worker) else None

    def tell_prolific(self):
        for name, worker in self.workers.items():
            status = "AWAITING REVIEW" if worker.standing == "finished" else "ACTIVE"
            status = "RETURNED" if name in self.returned else status
            self.mock.account.submit(*self.mock.account.studies, name, worker.submission, status)

    @rule(ending=ENDINGS, fault=st.sampled_from(["", *FAULTS]), lags=st.booleans())
    def keep_up(self, ending="", fault="", lags=False):
        self.tell_prolific()
        self.mock.account.bonus_delay_secs = 3600 * lags
        fail_once(self.mock, ending, fault)
        watch()
        fail_once(self.mock, "", "")

    @rule(name=WORKERS)
    def return_the_submission(self, name):
        self.lose_connections()
        self.returned.add(name)
        self.keep_up()
        self.workers[name].is_gone = True
        self.workers[name].stop()

    @rule(button=BUTTONS, age=AGES)
    def send(self, button, age):
        """It is queued, and leaves the next time that the site keeps up."""
        if not age:
            self.tell_prolific()
            self.staff_tab("prolific").press("Read Prolific")
        self.press_if_offered(self.staff_tab("prolific", age), button)

    def press_if_offered(self, tab, words):
        if f"{words}</button>" in tab.text or f">{words}" in tab.text:
            question = tab.press(words)
            if 'id="question"' in question.text:
                question.press("Confirm")

    @rule()
    def look_into_what_is_overdue(self):
        self.lose_connections()
        self.wait(hours=1)
        self.keep_up()
        self.press_if_offered(self.staff_tab("prolific"), "Look into")
        for name, worker in self.workers.items():
            if not worker.is_gone:
                self.arrive(name)

    def settle(self):
        for name, worker in self.workers.items():
            if worker.standing != "finished":
                self.return_the_submission(name)
        for _ in range(2):
            self.look_into_what_is_overdue()
            for button in ("Approve", "Pay the bonuses"):
                self.send(button, 0)
            self.keep_up()
        for worker in self.workers.values():
            assert self.had(worker) >= worker.earned

    @invariant()
    def nobody_has_had_more_than_they_agreed_to(self):
        """But Prolific's approval pays its reward, whatever their terms."""
        for worker in self.workers.values():
            assert self.had(worker, "approval") in (0, self.reward)
            assert self.had(worker) <= max(worker.earned, self.had(worker, "approval"))
