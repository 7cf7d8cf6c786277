"""What is still due to each participant, for every page that pays, and marking it as paid."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal

from django.db.models import QuerySet
from django.utils import timezone

from dialogue.errors import InputError
from trial_site.participants.earnings import earned, earned_in_all, left_to_prolific, price, workers
from trial_site.privacy.retention import Kept
from trial_site.review.models import Expiry, Listing, Transfer
from trial_site.review.submissions import (
    AT_WORK,
    AWAITING_REVIEW,
    BARS_PART_PAY,
    BEYOND_APPROVAL,
    GIVEN_UP,
    REJECTED,
)
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import COMPLETE, Participant, Payment, Study

_NO_ID = "Their id has been erased."
_NOT_ABOUT_PAY = ("consent_text", "promises_in_english", "answers", "arm_order")


@dataclass(frozen=True)
class AmountDue:
    """One payment that is due."""

    participant: Participant
    kind: str
    amount: Decimal
    for_part: bool = False
    # Why it cannot be paid yet.
    held: str = field(default="", compare=False)

    @property
    def payee(self) -> str:
        return self.participant.platform_id or self.participant.pseudonym

    @property
    def key(self) -> str:
        """It changes with each payment marked, so that no list can be marked twice."""
        marked = sum(each.kind == self.kind for each in _marks_of(self.participant))
        return f"{self.participant} {self.kind} {marked} {self.amount:.2f} {self.for_part:d}"


def with_payments(participants: QuerySet[Participant]) -> list[Participant]:
    """Each gets its `marks`. `prefetch_related` would take most of a large study's page's time."""
    marks = defaultdict(list)
    for payment in Payment.objects.filter(participant__in=participants):
        marks[payment.participant_id].append(payment)
    found = list(participants.defer(*_NOT_ABOUT_PAY).order_by("pk"))
    for each in found:
        vars(each)["marks"] = marks[each.pk]
    return found


def _marks_of(participant: Participant) -> Iterable[Payment]:
    """Undone ones too."""
    return participant.marks if hasattr(participant, "marks") else participant.payments.all()


def payments_to(participant: Participant) -> list[Payment]:
    return [each for each in _marks_of(participant) if not each.undone_at]


def paid(participant: Participant) -> Decimal:
    return sum((each.amount for each in payments_to(participant)), Decimal(0))


def is_approved(participant: Participant) -> bool:
    return any(each.kind == Payment.Kind.APPROVAL for each in payments_to(participant))


def due_to(participant: Participant) -> list[AmountDue]:
    """An approval pays Prolific's published reward, or elsewhere their price. The rest is a bonus.

    It is all a bonus if they were paid for part before they finished, or if Prolific has no
    submission of theirs left to approve.
    """
    if participant.pay_refused_for or not (participant.outcome or participant.withdrawn_at):
        return []
    plan, state = participant.study.plan, participant.submission_state
    approval = plan.approval_pay if plan.platform == "prolific" else price(participant)
    lines, owed = [], earned(participant) - paid(participant)
    if state in (*GIVEN_UP, AWAITING_REVIEW):
        # Prolific never got the code for which it would have paid this.
        owed += left_to_prolific(participant)
    in_parts = (
        participant.outcome not in COMPLETE
        or state in BEYOND_APPROVAL
        or any(each.for_part for each in payments_to(participant))
    )
    approved = is_approved(participant)
    if approval and not (in_parts or approved):
        lines.append(AmountDue(participant, Payment.Kind.APPROVAL, approval))
        owed -= approval
    if owed > 0:
        lines.append(
            AmountDue(participant, Payment.Kind.BONUS, owed, for_part=in_parts and not approved)
        )
    return lines


def due(study: Study) -> list[AmountDue]:
    """With those that are held."""
    listing = Listing.of(study)
    expired = Expiry.objects.filter(participant__study=study, kept=Kept.PLATFORM_IDS)
    nameless = set(expired.values_list("participant", flat=True))
    pending = Transfer.objects.filter(state__in=Transfer.PENDING, payment__kind=Payment.Kind.BONUS)
    sending = set(pending.values_list("payment__participant", flat=True))

    def why_held(line: AmountDue) -> str:
        if line.participant.pk in nameless:
            return _NO_ID
        return _held_by_prolific(line, sending) if listing and listing.is_published else ""

    lines = (line for each in with_payments(workers(study)) for line in due_to(each))
    return [replace(line, held=why_held(line)) for line in lines]


def _held_by_prolific(line: AmountDue, sending: Container[int]) -> str:
    state = line.participant.submission_state
    if not state:
        return "Prolific has no submission of theirs."
    if line.kind == Payment.Kind.APPROVAL:
        if state in AT_WORK:
            return "They have yet to give Prolific their code."
        if state == REJECTED:
            return "Their submission is rejected. Approve it on Prolific, or refuse their pay here."
        return "" if state == AWAITING_REVIEW else "Their submission cannot be approved."
    if line.for_part and state in BARS_PART_PAY:
        return "Their part is paid once they have returned their submission."
    if line.participant.unexplained_bonuses:
        return "Prolific shows a bonus that is not marked here. Say what it was for."
    return "An earlier bonus is still on its way." if line.participant.pk in sending else ""


def in_words(participant: Participant) -> str:
    """Where their pay stands, for staff."""
    money, so_far = participant.study.plan.money, paid(participant)
    if participant.pay_refused_for:
        return "Their pay stays refused."
    listed = sum((line.amount for line in due_to(participant)), Decimal(0))
    if (rest := max(listed, earned(participant) - so_far)) > 0:
        return f"The {money(rest)} that they have earned is still due."
    return f"They keep the {money(so_far)} that they were paid." if so_far else "No pay is due."


def still_to_mark(study: Study, keys: Iterable[str]) -> tuple[list[AmountDue], list[str]]:
    """A list's lines as they were shown, even if more has been earned since; and why not others."""
    everyone = {each.pseudonym: each for each in with_payments(workers(study))}
    lines, left_out = [], []
    for key in keys:
        pseudonym, kind, _, amount, for_part = key.split()
        if not (participant := everyone.get(pseudonym)):
            left_out.append(f"{pseudonym} is left out: they are no longer in this study.")
            continue
        line = AmountDue(participant, kind, Decimal(amount), for_part == "1")
        if line.key != key:
            why = "they have been marked since that list was drawn"
        elif participant.pay_refused_for:
            why = "their pay has been refused since. If you paid them, lift that and mark them"
        elif kind == Payment.Kind.APPROVAL and participant.submission_state in BEYOND_APPROVAL:
            why = f"their submission is {participant.submission_state}, so their pay is a bonus"
        elif kind == Payment.Kind.APPROVAL and line not in due_to(participant):
            why = "what their approval pays has changed. Mark it on the new list"
        elif kind == Payment.Kind.BONUS and line.amount > _room_for(line):
            why = "they are no longer owed that much as a bonus. Go by the new list"
        else:
            lines.append(line)
            continue
        left_out.append(f"{line.payee} is left out: {why}.")
    return lines, left_out


def _room_for(bonus: AmountDue) -> Decimal:
    """Pay for part takes the place of an approval. Any other bonus comes on top of one."""
    if bonus.for_part:
        return earned_in_all(bonus.participant) - paid(bonus.participant)
    lines = due_to(bonus.participant)
    return sum((e.amount for e in lines if e.kind == bonus.kind and not e.for_part), Decimal(0))


def mark_paid(study: Study, keys: Iterable[str], by: str) -> int:
    with one_at_a_time():
        lines, now = still_to_mark(study, keys)[0], timezone.now()
        for line in lines:
            mark(line, by, now)
    return len(lines)


def mark(line: AmountDue, by: str, at: datetime) -> Payment:
    if line.kind == Payment.Kind.BONUS and line.participant.unexplained_bonuses:
        # This may be the mark that they lacked. The next bonus counts them again.
        Participant.objects.filter(pk=line.participant.pk).update(unexplained_bonuses=0)
    return line.participant.payments.create(
        kind=line.kind, amount=line.amount, for_part=line.for_part, marked_by=by, marked_at=at
    )


def key_of(payment: Payment) -> str:
    """Not its id, which after a restore may be another payment's."""
    return f"{payment.participant} {payment.kind} {payment.marked_at.timestamp()}"


def undo(payments: QuerySet[Payment], by: str) -> int:
    return payments.filter(undone_at=None).update(undone_at=timezone.now(), undone_by=by)


def refuse(participant: Participant, reason: str) -> None:
    """An empty reason lifts a refusal."""
    with one_at_a_time():
        if reason and (amount := paid(participant.locked())):
            raise InputError(
                f"Nothing was changed: {participant.study.plan.money(amount)} is marked as paid to "
                "them. If that was a mistake, an admin can undo the mark."
            )
        Participant.objects.filter(pk=participant.pk).update(pay_refused_for=reason)


def undo_impossible_approvals(participants: QuerySet[Participant], by: str) -> None:
    """Prolific skips such a submission in a pasted list, so its mark stands for no money."""
    unpaid = participants.filter(submission_state__in=(*BEYOND_APPROVAL, REJECTED))
    by_hand = Payment.objects.filter(kind=Payment.Kind.APPROVAL, transfer=None)
    undo(by_hand.filter(participant__in=unpaid), by)
