"""Sending each confirmed payment once.

A confirmation marks the payments and queues their transfers in one transaction. An approval may
be repeated, but a bonus may not: it is stored as sent before its request leaves, and after that
only Prolific's own record settles it. Nothing here sends it again.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from trial_site.prolific.api import (
    BONUSES_AT_ONCE,
    InDoubt,
    NotNow,
    Prolific,
    Refused,
    cents,
    from_cents,
    without_ids,
)
from trial_site.prolific.syncing import Account
from trial_site.review import pay
from trial_site.review.models import Listing, Transfer
from trial_site.review.submissions import APPROVED, AWAITING_REVIEW, BARS_PART_PAY
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Participant, Payment

_State, _Kind = Transfer.State, Payment.Kind


def queue(listing: Listing, lines: Iterable[pay.AmountDue], by: str) -> None:
    """Call it in the transaction that found these lines due."""
    now = timezone.now()
    for line in lines:
        payment = pay.mark(line, by, now)
        expected = _known_cents(payment) + cents(line.amount) if line.kind == _Kind.BONUS else 0
        listing.transfers.create(payment=payment, expected_cents=expected)


def _other_marks(bonus: Payment) -> list[int]:
    """In cents."""
    marks = pay.payments_to(bonus.participant)
    return [cents(each.amount) for each in marks if each.kind == _Kind.BONUS and each != bonus]


def _known_cents(bonus: Payment) -> int:
    """What Prolific may show for its worker before it has arrived."""
    return sum(_other_marks(bonus)) + cents(bonus.participant.other_bonuses)


def _of(listing: Listing, state: str, kind: str) -> list[Transfer]:
    own = listing.transfers.filter(state=state, payment__kind=kind)
    return list(own.select_related("payment__participant").order_by("pk"))


def _rows(transfers: Iterable[Transfer]) -> QuerySet[Transfer]:
    return Transfer.objects.filter(pk__in=[each.pk for each in transfers])


def fail(transfers: Sequence[Transfer], note: str, by: str = "Prolific") -> int:
    """Those that are still as they were read become due again."""
    with one_at_a_time():
        failed = [
            each.payment_id
            for each in transfers
            if _rows([each]).filter(state=each.state).update(state=_State.FAILED, note=note)
        ]
        return pay.undo(Payment.objects.filter(pk__in=failed), by)


def _settle(transfer: Transfer) -> None:
    _rows([transfer]).filter(state=transfer.state).update(state=_State.PAID, note="")


def send_approvals(api: Prolific, listing: Listing, account: Account) -> None:
    for transfer in _of(listing, _State.QUEUED, _Kind.APPROVAL):
        submission = account.submission_of(transfer.payment.participant_id)
        state = submission.status if submission else "missing"
        note = f"Their submission is {state}."
        # It may have been taken back while the others were sent.
        if not _rows([transfer]).filter(state=_State.QUEUED).exists():
            continue
        if submission and state == AWAITING_REVIEW:
            try:
                api.approve(submission.id)
                state = APPROVED
            except Refused as error:
                state, note = api.state_of(submission.id), without_ids(error)
        if state == APPROVED:
            _settle(transfer)
        else:
            fail([transfer], note)


def read_back(api: Prolific, listing: Listing, account: Account) -> None:
    for transfer in _of(listing, _State.SENT, _Kind.BONUS):
        if _is_among(transfer, account.bonuses_in_cents(api, transfer.payment.participant_id)):
            _settle(transfer)


def _is_among(transfer: Transfer, shown: list[int]) -> bool:
    """A larger total proves nothing: someone may have given them another bonus meanwhile."""
    amount, surplus = cents(transfer.payment.amount), sum(shown) - transfer.expected_cents
    if surplus > 0:
        return shown.count(amount) > _other_marks(transfer.payment).count(amount)
    return surplus == 0


def send_bonuses(api: Prolific, listing: Listing, account: Account) -> None:
    queued = _of(listing, _State.QUEUED, _Kind.BONUS)
    for start in range(0, len(queued), BONUSES_AT_ONCE):
        batch, amounts = [], dict[str, int]()
        for transfer in queued[start : start + BONUSES_AT_ONCE]:
            if amount := _to_send(api, transfer, account):
                batch.append(transfer)
                amounts |= amount
        if batch:
            _send(api, listing, batch, amounts)


def _to_send(api: Prolific, transfer: Transfer, account: Account) -> dict[str, int]:
    """Empty if it cannot go, and is due again."""
    payment = transfer.payment
    submission = account.submission_of(payment.participant_id)
    if not submission or (payment.for_part and submission.status in BARS_PART_PAY):
        fail([transfer], f"Their submission is {submission.status if submission else 'missing'}.")
        return {}
    there = sum(account.bonuses_in_cents(api, payment.participant_id))
    if (unexplained := there - _known_cents(payment)) > 0:
        # It may be this very pay, or a gift. Only an admin can tell.
        with one_at_a_time():
            if fail([transfer], "Prolific shows a bonus that is not marked here."):
                worker = Participant.objects.filter(pk=payment.participant_id)
                worker.update(unexplained_bonuses=from_cents(unexplained))
        return {}
    transfer.expected_cents = there + cents(payment.amount)
    return {submission.id: cents(payment.amount)}


def _send(api: Prolific, listing: Listing, batch: list[Transfer], amounts: dict[str, int]) -> None:
    try:
        bulk = api.set_up_bonuses(listing.prolific_id, amounts)
        if not _claim(batch):
            return
        try:
            api.pay_bonuses(bulk)
        except NotNow:
            _rows(batch).filter(state=_State.SENT).update(state=_State.QUEUED, sent_at=None)
            raise
        except InDoubt as error:
            _rows(batch).update(note=f"{error} It may have been paid.")
            raise
        _rows(batch).update(note="Prolific has accepted it.")
    except Refused as error:
        fail(batch, without_ids(error))


def _claim(batch: list[Transfer]) -> bool:
    """All of them or none, since another process may be sending them too."""
    with one_at_a_time():
        if _rows(batch).filter(state=_State.QUEUED).count() < len(batch):
            return False
        for each in batch:
            each.state, each.sent_at = _State.SENT, timezone.now()
            each.note = "No answer has been recorded. It may have been paid."
        Transfer.objects.bulk_update(batch, ["state", "sent_at", "note", "expected_cents"])
    return True


def stuck(listing: Listing) -> QuerySet[Transfer]:
    """Those that an admin may take back: unsent, or sent too long ago to be still on their way."""
    long_ago = timezone.now() - timedelta(seconds=settings.PROLIFIC_BONUS_SECS)
    unsent = Q(state=_State.QUEUED, payment__marked_at__lt=long_ago)
    found = listing.transfers.filter(unsent | Q(state=_State.SENT, sent_at__lt=long_ago))
    return found.select_related("payment__participant").order_by("pk")


def doubt_after_restore(watched: Iterable[Listing]) -> None:
    """What the backup had yet to send may have gone since.

    Unless the replaced home `watched` the listing, so may bonuses that the backup knows nothing of.
    """
    now = timezone.now()
    Transfer.objects.filter(state=_State.QUEUED, payment__kind=_Kind.BONUS).update(
        state=_State.SENT, sent_at=now, note="It may have been sent before the restore."
    )
    Listing.objects.update(due_at=now, busy_until=now)
    Listing.objects.exclude(prolific_id__in=[each.prolific_id for each in watched]).update(
        no_bonuses_until=now + timedelta(seconds=settings.PROLIFIC_BONUS_SECS)
    )
