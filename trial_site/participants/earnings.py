"""What each participant has earned. No rating or success has a part."""

from decimal import ROUND_UP, Decimal

from django.db.models import QuerySet

from trial_site.studies.costs import CENT
from trial_site.studies.models import COMPLETE, Outcome, Participant, Study
from trial_site.studies.presence import places_lapsed_before

# Less than this is no longer than a page takes to load.
_LEAST_PAID_WAIT_SECS = 5


def workers(study: Study) -> QuerySet[Participant]:
    """Those who have agreed to its terms, even if they have since taken their consent back."""
    return study.participants.exclude(accepted_at=None, agreed_pay=None)


def price(participant: Participant) -> Decimal:
    """What finishing the study pays them: as they agreed, or until then as it offers."""
    agreed = participant.agreed_pay
    return participant.study.plan.pay if agreed is None else agreed


def earned(participant: Participant) -> Decimal:
    """Their price, or its share for the calls made, and any wait at the same rate by the minute."""
    plan, full = participant.study.plan, price(participant)
    if participant.outcome == Outcome.SCREENED_OUT:
        return (plan.screening_pay or Decimal("0.00")) - left_to_prolific(participant)
    calls = min(participant.credited_calls, plan.calls_per_worker)
    work = full if participant.outcome in COMPLETE else full * calls / (plan.calls_per_worker or 1)
    waited = participant.waited_secs if participant.waited_secs >= _LEAST_PAID_WAIT_SECS else 0
    minutes = participant.agreed_minutes or plan.minutes
    return (work + full * round(waited) / (60 * minutes)).quantize(CENT, ROUND_UP)


def left_to_prolific(participant: Participant) -> Decimal:
    """The pay for being screened out, which Prolific gives for their code. No list has it."""
    plan = participant.study.plan
    applies = participant.outcome == Outcome.SCREENED_OUT and plan.platform == "prolific"
    return (applies and plan.screening_pay) or Decimal("0.00")


def earned_in_all(participant: Participant) -> Decimal:
    """What they are told, whoever pays it."""
    return earned(participant) + left_to_prolific(participant)


def may_still_finish(participant: Participant) -> bool:
    return (
        not (participant.outcome or participant.withdrawn_at)
        and participant.study.state != Study.State.CLOSED
        and participant.last_seen_at >= places_lapsed_before()
    )


def left_part_way(study: Study) -> list[Participant]:
    """Those who earned something and went away, and could yet come back to finish."""
    unsettled = workers(study).filter(outcome="", withdrawn_at=None)
    return [each for each in unsettled if not may_still_finish(each) and earned(each)]


def settle(study: Study) -> None:
    """End their work before listing it. If they finished later, both sums would be paid."""
    for each in left_part_way(study):
        unchanged = study.participants.filter(pk=each.pk, last_seen_at=each.last_seen_at)
        unchanged.filter(outcome="").update(outcome=Outcome.PART_PAID)
