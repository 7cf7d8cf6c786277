"""What can be done for each worker, given where they stand here and on Prolific."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Max

from trial_site.participants.earnings import may_still_finish
from trial_site.prolific.syncing import Account
from trial_site.review import pay
from trial_site.review.models import Listing
from trial_site.review.submissions import AT_WORK, AWAITING_REVIEW
from trial_site.studies.models import COMPLETE, Outcome, Participant, Payment

_UNFINISHED = "You did not finish the study."
_REASONS: dict[str, str] = {
    Outcome.DECLINED: "You did not consent.",
    Outcome.NO_DEVICE: "Your device could not make calls.",
    Outcome.SCREENED_OUT: "The study was not a match for you.",
}


@dataclass(frozen=True)
class Standing:
    participant: Participant
    # What can be sent now.
    lines: list[pay.AmountDue]
    # Why the rest of what is due cannot.
    held: str
    # For the worker, if they should be asked to return their submission.
    return_reason: str


def standings(listing: Listing) -> list[Standing]:
    """Of everyone who has a submission or is owed something."""
    due = defaultdict(list)
    for line in pay.due(listing.study):
        due[line.participant.pk].append(line)
    everyone = pay.with_payments(listing.study.participants.all())
    return [_standing(e, due[e.pk]) for e in everyone if e.submission_state or due[e.pk]]


def _standing(participant: Participant, due: list[pay.AmountDue]) -> Standing:
    state, approved = participant.submission_state, pay.is_approved(participant)
    approvable = any(line.kind == Payment.Kind.APPROVAL for line in due)
    should_return = (
        state in (AWAITING_REVIEW, *AT_WORK)
        and not (participant.return_requested or approvable or approved)
        and _has_stopped(participant, submitted=state == AWAITING_REVIEW)
    )
    unseen = "Marked as approved here, and not yet there." * (approved and state == AWAITING_REVIEW)
    return Standing(
        participant,
        [line for line in due if not line.held],
        next((line.held for line in due if line.held), unseen),
        _return_reason(participant, is_owed=bool(due)) if should_return else "",
    )


def _has_stopped(participant: Participant, submitted: bool) -> bool:
    ended = participant.outcome or participant.withdrawn_at or participant.pay_refused_for
    return bool(
        (submitted or participant.outcome != Outcome.SCREENED_OUT)
        and participant.platform_id
        and (ended or (submitted and not may_still_finish(participant)))
    )


def _return_reason(participant: Participant, is_owed: bool) -> str:
    if participant.pay_refused_for:
        return participant.pay_refused_for
    if participant.outcome in COMPLETE:
        return "You are paid for the whole study by bonuses, in place of an approval."
    why = _REASONS.get(participant.outcome, _UNFINISHED)
    why = "You withdrew from the study." if participant.withdrawn_at else why
    return why + " Once you have returned it, your part is paid as a bonus." * is_owed


def returns_to_ask(listing: Listing, account: Account) -> Mapping[str, tuple[str, str]]:
    """From a submission's id to whose it is and the reason that they will read."""
    found = {
        submission.id: (each.participant.pseudonym, each.return_reason)
        for each in standings(listing)
        if each.return_reason and (submission := account.submission_of(each.participant.pk))
    }
    # Whoever began before this may be a worker whose id has since been erased.
    nameless = listing.study.participants.filter(platform_id="")
    horizon = nameless.aggregate(latest=Max("last_seen_at"))["latest"]
    for each in account.strangers:
        is_new = not horizon or (
            each.started_at and each.started_at.timestamp() > horizon.timestamp()
        )
        if each.status == AWAITING_REVIEW and not each.return_requested and is_new:
            found[each.id] = (each.participant_id, "We have no record that you opened the study.")
    return found
