"""Days pass. Recordings and ids go on time and for good, but no id goes while pay is due."""

from datetime import datetime, timedelta

from hypothesis.stateful import invariant, rule

from tests.trial_site.any_order.trial import Trial
from trial_site.review.expiry import expire
from trial_site.studies.models import Participant


class Clock(datetime):
    """In Django's place. It stays behind the real one, by which files are dated."""

    behind = timedelta(0)

    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) - cls.behind


class WithExpiry(Trial):
    def wait(self, **time):
        Clock.behind -= timedelta(**time)

    def is_owed(self, worker):
        """None where that is open: an approval may be due though they have earned nothing more."""
        if worker.refused:
            return False
        if worker.earned > sum(each.amount for each in worker.marks):
            return True
        return None if worker.standing == "finished" and not worker.marks else False

    @rule()
    def let_the_periods_run_out(self):
        """A day for the period, and one for its notice. Those who still have an id come back."""
        self.lose_connections()
        for _ in range(2):
            self.wait(days=1, minutes=1)
            expire()
        self.erase(self.voiced)
        named = set(Participant.objects.values_list("platform_id", flat=True))
        for name, worker in self.workers.items():
            if worker.has_id:
                assert self.is_owed(worker) in (None, name in named)
            if name not in named:
                worker.stop()
                worker.has_id, worker.is_gone = False, True
                self.erase({worker.submission})
            elif not worker.is_gone:
                self.arrive(name)

    @invariant()
    def an_erased_id_stays_erased(self):
        named = set(
            Participant.objects.exclude(platform_id="").values_list("platform_id", flat=True)
        )
        assert not named & {name for name, worker in self.workers.items() if not worker.has_id}
