"""Asking an admin what a bonus was for, where Prolific shows one that is not marked here."""

from django.db.models import F
from django.utils import timezone

from trial_site.review import pay
from trial_site.studies.models import Participant, Payment, Study


def in_question(study: Study) -> list[pay.AmountDue]:
    if not study.participants.filter(unexplained_bonuses__gt=0).exists():
        return []
    bonuses = (each for each in pay.due(study) if each.kind == Payment.Kind.BONUS)
    return [each for each in bonuses if each.participant.unexplained_bonuses]


def key_of(line: pay.AmountDue) -> str:
    return f"{line.key} {line.participant.unexplained_bonuses:.2f}"


def in_words(line: pay.AmountDue) -> str:
    money, there = line.participant.study.plan.money, line.participant.unexplained_bonuses
    return (
        f"{line.participant} is owed {money(line.amount)}, and has had {money(there)} in bonuses "
        "on Prolific that are not marked here."
    )


def count_as_pay(line: pay.AmountDue, by: str) -> None:
    """As far as it goes. The mark can be undone like any that is made by hand."""
    worker = line.participant
    amount = min(line.amount, worker.unexplained_bonuses)
    pay.mark(pay.AmountDue(worker, line.kind, amount, line.for_part), by, timezone.now())
    rest = worker.unexplained_bonuses - amount
    Participant.objects.filter(pk=worker.pk).update(other_bonuses=F("other_bonuses") + rest)


def set_aside(line: pay.AmountDue) -> None:
    Participant.objects.filter(pk=line.participant.pk).update(
        other_bonuses=F("other_bonuses") + F("unexplained_bonuses"), unexplained_bonuses=0
    )
