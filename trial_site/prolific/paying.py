"""An admin's acts on submissions. Each reads the account first, and asks before it spends."""

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from dialogue.errors import InputError
from trial_site.design.confirmations import people
from trial_site.prolific import owed, transfers, unexplained
from trial_site.prolific.api import (
    BONUSES_AT_ONCE,
    Prolific,
    cents,
    from_cents,
)
from trial_site.prolific.spending import confirm, require_funds
from trial_site.prolific.syncing import read
from trial_site.review import pay
from trial_site.review.models import Listing
from trial_site.store.database import one_at_a_time
from trial_site.studies import stale_forms as shown
from trial_site.studies.costs import counted
from trial_site.studies.models import Payment

# Each is a request of its own, while the admin waits.
_RETURNS_AT_ONCE = 50


def refresh(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    transfers.read_back(api, listing, read(api, listing))
    return "This is what Prolific holds now."


def _still_due(request: HttpRequest, listing: Listing, kind: str) -> list[pay.AmountDue]:
    """Those of the page's lines that can still be sent just as it showed them."""
    keys = set(shown.facts_shown(request, listing.study).get("lines", []))
    lines = (line for line in pay.due(listing.study) if listing.is_published and not line.held)
    if not (found := [line for line in lines if line.kind == kind and line.key in keys]):
        raise shown.Stale("Nothing was changed: those have been paid, or have changed since.")
    return found


def _queue(request: HttpRequest, listing: Listing, lines: list[pay.AmountDue]) -> str:
    with one_at_a_time():
        listing.study.refresh_from_db()
        fresh = _still_due(request, listing, lines[0].kind)
        if [line.key for line in fresh] != [line.key for line in lines]:
            raise shown.Stale("Nothing was changed: what is due has just changed. Try again.")
        transfers.queue(listing, fresh, by=request.user.get_username())
    return f"Paying {people(listing.study, [line.amount for line in lines])}."


def approve(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    account, money = read(api, listing), listing.study.plan.money
    lines = _still_due(request, listing, Payment.Kind.APPROVAL)
    total = from_cents(api.cost_cents(account.study.reward, len(lines)))
    words = [
        f"This pays {people(listing.study, [line.amount for line in lines])}, for good.",
        f"That is {money(total)} with Prolific's fees and VAT, from what it set aside.",
    ]
    confirm(request, "Approve these submissions?", words, "approve")
    return _queue(request, listing, lines)


def pay_bonuses(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    if listing.no_bonuses_until > timezone.now():
        raise InputError(
            "The site was restored from a backup, and a bonus sent just before that may not show "
            f"on Prolific yet. Bonuses can go from {listing.no_bonuses_until:%H:%M} UTC."
        )
    account, total = read(api, listing), 0.0
    lines = _still_due(request, listing, Payment.Kind.BONUS)
    for start in range(0, len(lines), BONUSES_AT_ONCE):
        amounts = {
            submission.id: cents(line.amount)
            for line in lines[start : start + BONUSES_AT_ONCE]
            if (submission := account.submission_of(line.participant.pk))
        }
        total += api.set_up_bonuses(listing.prolific_id, amounts).total_amount
    require_funds(api, listing, total)
    money = listing.study.plan.money
    words = [
        f"This pays {people(listing.study, [line.amount for line in lines])}, for good. "
        f"The largest bonus is {money(max(line.amount for line in lines))}.",
        f"That is {money(from_cents(total))} with Prolific's fees and VAT.",
        "If Prolific shows a bonus for a worker that is not marked here, you are asked about it.",
    ]
    confirm(request, "Pay these bonuses?", words, "pay")
    return _queue(request, listing, lines)


def explain_bonuses(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    keys = set(shown.facts_shown(request, listing.study).get("lines", []))
    was_pay = request.POST["action"] == "was_pay"
    with one_at_a_time():
        asked = unexplained.in_question(listing.study)
        if not (lines := [each for each in asked if unexplained.key_of(each) in keys]):
            raise shown.Stale("Nothing was changed: that has been answered, or has changed since.")
        if not was_pay:
            for line in lines:
                unexplained.set_aside(line)
            return f"Listed {people(listing.study, [e.amount for e in lines])} under Bonuses again."
        words = [
            *map(unexplained.in_words, lines),
            "This marks as much as paid, and sends nothing.",
        ]
        confirm(request, "Was that their pay for this study's work?", words, "mark as paid")
        for line in lines:
            unexplained.count_as_pay(line, by=request.user.get_username())
    return f"Marked the bonuses of {counted(len(lines), 'worker')} as their pay."


def ask_returns(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    found = list(owed.returns_to_ask(listing, read(api, listing)).items())[:_RETURNS_AT_ONCE]
    if not found:
        raise shown.Stale("Nothing was changed: there is nobody to ask.")
    words = [f"To {who}: “{reason}”" for _, (who, reason) in found]
    title = f"Ask {counted(len(found), 'worker')} to return their submission?"
    confirm(request, title, words, "ask")
    for submission, (_, reason) in found:
        api.request_return(submission, reason)
    read(api, listing)
    return f"Asked {counted(len(found), 'worker')}."


def take_back(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    transfers.read_back(api, listing, read(api, listing))
    if not (stuck := list(transfers.stuck(listing))):
        raise shown.Stale("Nothing was changed: Prolific has paid those, or they are due again.")
    amounts = [each.payment.amount for each in stuck]
    words = [
        f"After {settings.PROLIFIC_BONUS_SECS / 60:.0f} minutes, Prolific shows no such payment to "
        f"{people(listing.study, amounts)}: "
        f"{', '.join(str(each.payment.participant) for each in stuck)}.",
        "This lists them as due again, and sends nothing. If Prolific is only slow, and you pay "
        "them again before it catches up, they are paid twice. Check its own pages first.",
    ]
    confirm(request, "Were they not paid?", words, "list them")
    note, by = "Prolific never showed it.", request.user.get_username()
    return f"{counted(transfers.fail(stuck, note, by), 'payment')} listed as due again."
