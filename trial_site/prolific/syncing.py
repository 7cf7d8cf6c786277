"""Reading a listing and its submissions from Prolific, and what follows from them here."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from statistics import median

from django.utils import timezone

from trial_site.design.lifecycle import with_published_reward
from trial_site.participants.places import free_place, is_present
from trial_site.prolific import terms
from trial_site.prolific.api import (
    Prolific,
    Refused,
    RemoteStudy,
    RemoteSubmission,
    from_cents,
)
from trial_site.review import pay
from trial_site.review.models import Listing, Transfer
from trial_site.review.submissions import (
    APPROVED,
    AT_WORK,
    AWAITING_REVIEW,
    GIVEN_UP,
    RETURNED,
    SCREENED_OUT,
)
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Participant, Payment

# Of one worker's submissions, the one that has paid or may yet pay counts.
_WEIGHTS = {APPROVED: 4, SCREENED_OUT: 3, AWAITING_REVIEW: 2, **dict.fromkeys(AT_WORK, 1)}
# No id is erased sooner than this after a visit.
_SHORTEST_KEEPING = timedelta(hours=23)


@dataclass(frozen=True)
class Account:
    """What Prolific holds just now. The ids in it are never stored."""

    study: RemoteStudy
    # By participant's key. The last of each is the one that counts.
    submissions: dict[int, list[RemoteSubmission]]
    strangers: list[RemoteSubmission]

    def submission_of(self, participant: int) -> RemoteSubmission | None:
        return self.submissions[participant][-1] if participant in self.submissions else None

    def bonuses_in_cents(self, api: Prolific, participant: int) -> list[int]:
        own = self.submissions.get(participant, ())
        return [amount for each in own for amount in api.bonuses_in_cents(each.id)]


def read(api: Prolific, listing: Listing) -> Account:
    remote, study = _study_of(api, listing), listing.study
    listed = api.submissions(remote.id)
    listing.currency = listing.currency or api.balance(listing.workspace).currency_code
    named = study.participants.exclude(platform_id="")
    known = {name: (pk, at) for name, pk, at in named.values_list("platform_id", "pk", "joined_at")}
    own, strangers = defaultdict(list), []
    for each in sorted(listed, key=lambda each: _WEIGHTS.get(each.status, 0)):
        found = known.get(each.participant_id.lower())
        if found and not _is_of_an_earlier_visit(each, joined_at=found[1]):
            own[found[0]].append(each)
        else:
            strangers.append(each)
    account = Account(remote, dict(own), strangers)
    with one_at_a_time():
        study.refresh_from_db()
        _store_listing(listing, account, listed)
        _store_submissions(listing, account)
        _take_reward(listing)
        _mark_approved(listing, from_cents(remote.reward))
        pay.undo_impossible_approvals(named, by="Prolific")
        _free_places(listing)
    return account


def _is_of_an_earlier_visit(submission: RemoteSubmission, joined_at: datetime) -> bool:
    """Its approval was booked under an id that has since been erased, and is not booked again."""
    ended = submission.completed_at
    return bool(submission.status == APPROVED and ended and ended < joined_at - _SHORTEST_KEEPING)


def _study_of(api: Prolific, listing: Listing) -> RemoteStudy:
    try:
        return api.study(listing.prolific_id)
    except Refused as error:
        # Prolific deletes only drafts. Any other may be hidden from a new token.
        if error.status != 404 or listing.is_published:
            raise
        Listing.objects.filter(pk=listing.pk).update(prolific_id="", state="", currency="")
        raise Refused("The draft is no longer on Prolific. You can make another.", 404) from error


def _store_listing(listing: Listing, account: Account, listed: list[RemoteSubmission]) -> None:
    awaiting = (each.completed_at for each in listed if each.status == AWAITING_REVIEW)
    times = [
        (each.completed_at - each.started_at).total_seconds()
        for each in listed
        if each.status in (APPROVED, AWAITING_REVIEW) and each.completed_at and each.started_at
    ]
    found = {
        "state": account.study.status,
        "places": account.study.total_available_places,
        "terms": account.study.model_dump(mode="json"),
        "states": Counter(each.status for each in listed),
        "strangers": Counter(each.status for each in account.strangers),
        "awaiting_since": min(filter(None, awaiting), default=None),
        "median_secs": median(times) if times else None,
        "read_at": timezone.now(),
        "problem": "",
    }
    # Places that were set on Prolific were chosen with the quota as it is.
    if listing.needed_places is None or listing.places != account.study.total_available_places:
        found["needed_places"] = terms.needed_places(listing.study)
    Listing.objects.filter(pk=listing.pk).update(currency=listing.currency, **found)
    vars(listing).update(found)


def _store_submissions(listing: Listing, account: Account) -> None:
    fields = ["submission_state", "return_requested"]
    stored = listing.study.participants.values_list("pk", "submission_state", "return_requested")
    counting = {pk: own[-1] for pk, own in account.submissions.items()}
    current = {(pk, each.status, bool(each.return_requested)) for pk, each in counting.items()}
    changed = [
        Participant(pk=pk, submission_state=state, return_requested=asked)
        for pk, state, asked in current.difference(stored)
    ]
    Participant.objects.bulk_update(changed, fields, batch_size=200)


def _take_reward(listing: Listing) -> None:
    """An approval pays what Prolific published, whatever the settings say."""
    study = listing.study
    plan = with_published_reward(study.plan, listing.published_reward)
    if plan.approval_pay != study.plan.approval_pay:
        study.definition |= plan.model_dump(mode="json", include={"prolific_reward"})
        study.save(update_fields=["definition"])
        study.refresh_from_db()


def _mark_approved(listing: Listing, reward: Decimal) -> None:
    """Those approved there: by hand, by the lapse of time, or after a restored backup."""
    marked = Payment.objects.filter(kind=Payment.Kind.APPROVAL, undone_at=None)
    approved = listing.study.participants.filter(submission_state=APPROVED)
    unmarked = approved.exclude(pk__in=marked.values("participant"))
    now = timezone.now()
    approval = {"kind": Payment.Kind.APPROVAL, "amount": reward, "marked_by": "Prolific"}
    payments = Payment.objects.bulk_create(
        Payment(participant_id=pk, marked_at=now, **approval)
        for pk in unmarked.values_list("pk", flat=True)
    )
    Transfer.objects.bulk_create(
        Transfer(listing=listing, payment=each, state=Transfer.State.PAID) for each in payments
    )


def _free_places(listing: Listing) -> None:
    """Someone who ran out of time and is still calling may finish, and is paid by a bonus."""
    unsettled = listing.study.participants.filter(outcome="", withdrawn_at=None)
    for each in list(unsettled.filter(submission_state__in=GIVEN_UP).exclude(accepted_at=None)):
        if each.submission_state == RETURNED or not is_present(each):
            free_place(each)
