"""How long the work takes, and what that makes of the pay by the hour."""

from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_UP, Decimal
from statistics import median

from trial_site.review.models import Listing
from trial_site.studies.costs import CENT, prolific_minimum
from trial_site.studies.models import COMPLETE, Outcome, Study
from trial_site.studies.plan_settings import StudyPlan


@dataclass(frozen=True)
class Pace:
    """Prolific divides its reward by the median time with waits, and counts no bonus.

    Elsewhere waits are left out, since they are paid on top.
    """

    plan: StudyPlan
    secs: float

    @staticmethod
    def of(study: Study) -> "Pace | None":
        if study.plan.platform != "prolific":
            finished = study.participants.filter(outcome=Outcome.FINISHED)
            times = [a - w for a, w in finished.values_list("active_secs", "waited_secs")]
        elif (listing := Listing.of(study)) and listing.median_secs:
            times = [listing.median_secs]
        else:
            complete = study.participants.filter(outcome__in=COMPLETE)
            times = list(complete.values_list("active_secs", flat=True))
        return Pace(study.plan, median(times)) if times and median(times) >= 1 else None

    @property
    def hourly(self) -> Decimal:
        return (self.plan.approval_pay * 3600 / round(self.secs)).quantize(CENT, ROUND_DOWN)

    @property
    def in_words(self) -> str:
        took = f"Those who finished took a median of {self.secs / 60:.1f} minutes"
        rate = f"{self.plan.money(self.hourly)} an hour"
        if self.plan.platform != "prolific":
            return f"{took}, besides paid waits. Today's pay comes to {rate}."
        return f"{took}, with waits. So Prolific reckons its reward at {rate}."

    @property
    def shortfall(self) -> str:
        """In words, or "" if Prolific's minimum is met."""
        minimum = self.plan.platform == "prolific" and prolific_minimum(self.plan)
        if not minimum or self.hourly >= minimum:
            return ""
        money, least = self.plan.money, (minimum * round(self.secs) / 3600).quantize(CENT, ROUND_UP)
        return (
            f"With waits, the reward comes to {money(self.hourly)} an hour, and Prolific's minimum "
            f"is {money(minimum)}. It will ask for {money(least - self.plan.approval_pay)} more "
            "for each worker who finished. Make that adjustment on Prolific."
        )
