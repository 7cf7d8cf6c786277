"""Workers keep their terms and their pay: the work was done and the money has left."""

from django.db.models import Q

from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, EndReason, Stage
from trial_site.learning.rebuilding import apply_exclusion
from trial_site.review.models import Listing, Transfer
from trial_site.studies.models import COMPLETE, Outcome, Participant, Payment, Study
from trial_site.upkeep.decisions.record import Decisions, has_agreed, own_fields

# These go with the calls, which are the backup's, or with a wait that is over.
_NOT_PAY = ("answers", "erased_at", "waiting_since", "waits_for_capacity")
_DECISIONS = ("pay_refused_for", "excluded_for")
# A worker can come back from any other.
_FINAL = (*COMPLETE, Outcome.PART_PAID, Outcome.SCREENED_OUT)


def keep_pay(record: Decisions, studies: dict[int, Study], is_later: bool) -> None:
    known = [e for e in record[Participant] if e.study_id in studies and not _only_visited(e)]
    workers = {each.pk: _keep_worker(studies[each.study_id], each) for each in known}
    listed = (each for each in record[Listing] if each.prolific_id and each.study_id in studies)
    listings = {each.pk: _keep_listing(studies[each.study_id], each, is_later) for each in listed}
    transfers = {each.payment_id: each for each in record[Transfer]}
    # In order, so that an approval is undone before the next one comes.
    for payment in sorted(record[Payment], key=lambda each: each.marked_at):
        if worker := workers.get(payment.participant_id):
            kept, transfer = _keep_payment(worker, payment), transfers.get(payment.pk)
            if kept and transfer and transfer.listing_id in listings:
                _keep_transfer(kept, listings[transfer.listing_id], transfer)
    in_a_call = {each.participant_id for each in record[Call]}
    ended = (e for e in known if e.pk not in in_a_call and not _is_ahead(workers[e.pk], e))
    _end_as_recorded({workers[each.pk].pk for each in ended})


def end_open_calls() -> None:
    """As lost, and so paid."""
    for call in Call.objects.filter(stage=Stage.OPEN):
        end_call(call.pk, EndReason.CONNECTION)


def _end_as_recorded(workers: set[int]) -> None:
    """The record of each of these says how their open call really ended, and what it earned."""
    for call in Call.objects.filter(stage=Stage.OPEN).select_related("participant"):
        if call.participant_id in workers:
            end_call(call.pk, EndReason.CONNECTION)
            call.participant.save()


def _only_visited(participant: Participant) -> bool:
    return not (has_agreed(participant) or participant.outcome or participant.withdrawn_at)


def _is_ahead(restored: Participant, before: Participant) -> bool:
    """The home may itself have come from an older backup than this one."""
    return restored.last_seen_at > before.last_seen_at


def _keep_worker(study: Study, before: Participant) -> Participant:
    fields = own_fields(before, but=_NOT_PAY)
    same_id = Q(platform_id=before.platform_id) & ~Q(platform_id="")
    worker = study.participants.filter(pseudonym=before.pseudonym).first()
    # The platform pays one person once, even if they came in again under another pseudonym.
    if not (worker := worker or study.participants.filter(same_id).first()):
        return study.participants.create(**fields)
    if _is_ahead(worker, before):
        fields = {name: getattr(worker, name) or fields[name] for name in _DECISIONS}
    else:
        fields["credited_calls"] = max(worker.credited_calls, before.credited_calls)
        fields["outcome"] = before.outcome or (worker.outcome if worker.outcome in _FINAL else "")
        study.participants.filter(same_id).exclude(pk=worker.pk).update(platform_id="")
    # Until consent, a later link takes a new pseudonym, which shuts out whoever had this one.
    if worker.accepted_at or worker.calls.exists():
        fields["pseudonym"] = worker.pseudonym
    fields["withdrawn_at"] = worker.withdrawn_at or before.withdrawn_at
    apply_exclusion(worker, fields.pop("excluded_for"))
    study.participants.filter(pk=worker.pk).update(**fields)
    return worker


def _keep_payment(worker: Participant, before: Payment) -> Payment | None:
    fields = own_fields(before)
    same = worker.payments.filter(kind=before.kind, marked_at=before.marked_at)
    # What either side knows of it holds, such as that it was undone.
    if not same.update(**{name: value for name, value in fields.items() if value}):
        # Two homes may each have marked the one approval.
        Payment.objects.bulk_create([Payment(participant=worker, **fields)], ignore_conflicts=True)
    return same.first()


def _keep_listing(study: Study, before: Listing, is_later: bool) -> Listing:
    listing = study.listings.get_or_create(address=before.address)[0]
    if is_later or not listing.prolific_id:
        study.listings.filter(pk=listing.pk).update(**own_fields(before))
    return listing


def _keep_transfer(payment: Payment, listing: Listing, before: Transfer) -> None:
    """Whichever side has seen it further holds."""
    restored = Transfer.objects.filter(payment=payment).first()
    states = Transfer.State.values
    if not restored or states.index(restored.state) <= states.index(before.state):
        Transfer.objects.update_or_create(
            own_fields(before) | {"listing": listing}, payment=payment
        )
