"""What an admin does on Prolific. Each act reads the account first, and asks before it spends."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from dialogue.errors import InputError
from trial_site.design.confirmations import people
from trial_site.review import pay
from trial_site.review.models import Listing
from trial_site.review.prolific import drafts, owed, terms, transfers, unexplained
from trial_site.review.prolific.api import (
    BONUSES_AT_ONCE,
    InDoubt,
    Prolific,
    cents,
    from_cents,
    is_mock,
)
from trial_site.review.prolific.reading import read
from trial_site.review.prolific.watching import lease
from trial_site.store.database import one_at_a_time
from trial_site.studies import shown
from trial_site.studies.costs import counted, screening_in_words
from trial_site.studies.models import Payment, Study
from trial_site.studies.shown import Confirmation

MOST_PLACES = 100_000
# Each is a request of its own, while the admin waits.
_RETURNS_AT_ONCE = 50
# From each move to Prolific's word for it, the states that allow it, and what then is so.
MOVES = {
    "publish": ("PUBLISH", ("unpublished",), "published"),
    "pause": ("PAUSE", ("active",), "paused"),
    "resume": ("START", ("paused",), "recruiting again"),
    "stop": ("STOP", ("active", "paused"), "stopped"),
}
_Act = Callable[[HttpRequest, Prolific, Listing], str]


def _places(request: HttpRequest) -> int:
    given = request.POST.get("places", "").strip()
    if not (given.isdecimal() and len(given) < 7 and 0 < int(given) <= MOST_PLACES):
        raise InputError(f"Give a number of places from 1 to {MOST_PLACES:,}.")
    return int(given)


def _confirm(request: HttpRequest, title: str, words: list[str], button: str) -> None:
    asides = ["This is the mock. No money moves."] * is_mock()
    shown.confirm(request, Confirmation(title, words, f"Confirm and {button}", asides))


def _require_funds(api: Prolific, listing: Listing, total_cents: float) -> None:
    money, funds = listing.study.plan.money, api.balance(listing.workspace).available_balance
    if funds < total_cents:
        raise InputError(
            f"Nothing was changed: this takes {money(from_cents(total_cents))}, and the workspace "
            f"has {money(from_cents(funds))}. Add money on Prolific."
        )


def _price_of_places(api: Prolific, listing: Listing, reward: float, places: int) -> list[str]:
    """The reward is in cents."""
    money = listing.study.plan.money
    _require_funds(api, listing, total := api.cost_cents(reward, places))
    return [
        f"{counted(places, 'place')} at {money(from_cents(reward))} each.",
        f"{money(from_cents(total))} in all with Prolific's fees and VAT, which it sets aside now.",
    ]


def _require_ready(listing: Listing) -> None:
    if (state := listing.study.effective_state) != Study.State.OPEN:
        raise InputError(f"The study here is {state}, and would turn workers away. Open it first.")
    if not listing.is_published and (differences := terms.differences(listing)):
        raise InputError("\n".join([*differences, "Update the draft first."]))


def create(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    plan, places, projects = listing.study.plan, _places(request), api.projects()
    if not projects:
        raise InputError("This account has no project. Make one on Prolific first.")
    words = [
        f"{counted(places, 'place')} at {plan.money(plan.approval_pay)} each, with this study's "
        "link and codes, for workers who have a microphone.",
        "A draft costs nothing, and no worker sees it.",
    ]
    question = Confirmation(
        "Make the draft?",
        words,
        "Confirm and make it",
        choice="In which project?",
        options=projects,
    )
    shown.confirm(request, question)
    if (project := request.POST.get("choice", "")) not in projects:
        raise InputError("Nothing was changed: choose a project.")
    with lease(listing) as taken:
        listing.refresh_from_db()
        if listing.prolific_id or not taken:
            raise shown.Stale("Nothing was changed: the draft is made, or is being made.")
        try:
            drafts.create_draft(api, listing, project, places)
        except InDoubt as error:
            raise InDoubt(f"{error} Try again: if it made the draft, that one is used.") from error
    read(api, listing)
    return "The draft is on Prolific. Choose who may take part there, and then publish it here."


def link(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    if not listing.study.plan.prolific_study:
        raise shown.Stale("Nothing was changed: the settings name no study on Prolific.")
    drafts.link_existing(api, listing)
    read(api, listing)
    return "The study is linked."


def refresh(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    transfers.read_back(api, listing, read(api, listing))
    return "This is what Prolific holds now."


def update(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    remote = read(api, listing).study
    if listing.is_published:
        raise shown.Stale("Nothing was changed: it is no longer a draft.")
    drafts.update_draft(api, listing, remote)
    read(api, listing)
    return f"The draft has this study's terms, and {counted(listing.places, 'place')}."


def move(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    action, account = request.POST["action"], read(api, listing)
    if listing.state not in MOVES[action][1]:
        raise shown.Stale(f"Nothing was changed: on Prolific it is {listing.state}.")
    if action in ("publish", "resume"):
        _require_ready(listing)
    if action == "publish":
        plan, needed = listing.study.plan, terms.needed_places(listing.study)
        words = _price_of_places(api, listing, account.study.reward, listing.places)
        words.append(
            f"Workers are told of {counted(plan.calls_per_worker, 'call')} in "
            f"{counted(plan.minutes, 'minute')}. Prolific lets none of its terms change later."
        )
        if needed and needed != listing.places:
            words.append(f"The quota takes {counted(needed, 'worker')}.")
        _confirm(request, "Publish the study?", words + screening_in_words(plan), "publish")
    elif action == "resume" and terms.screening_is_used_up(listing):
        raise InputError("Nothing was changed: its screening places are used up. Add some first.")
    elif action == "resume" and (words := terms.differences(listing)):
        _confirm(request, "Resume on these terms?", words, "resume")
    elif action == "stop":
        words = ["It recruits nobody more, unless you add places. Those at work may finish."]
        _confirm(request, "Stop the study on Prolific?", words, "stop")
    return _move(api, listing, action)


def _move(api: Prolific, listing: Listing, action: str) -> str:
    word, allowed, done = MOVES[action]
    try:
        api.move_study(listing.prolific_id, word)
    except InDoubt:
        if read(api, listing).study.status in allowed:
            raise
    Listing.objects.filter(pk=listing.pk).update(paused_by_site=False)
    read(api, listing)
    return f"The study is {done} on Prolific."


def set_places(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    """It names the new total, so that a second request adds none."""
    places, account = _places(request), read(api, listing)
    if listing.is_published and places != listing.places:
        if places < listing.places:
            raise shown.Stale(f"Nothing was changed: it has {listing.places}, and can only gain.")
        _require_ready(listing)
        words = _price_of_places(api, listing, account.study.reward, places - listing.places)
        listing.needed_places = terms.needed_places(listing.study)
        words += terms.differences(listing)
        _confirm(request, f"Go up to {counted(places, 'place')}?", words, "add them")
    if places != listing.places:
        api.change_study(listing.prolific_id, {"total_available_places": places})
    drafts.note_places_set(listing)
    read(api, listing)
    return f"The study has {counted(places, 'place')} on Prolific."


def set_screening_places(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    """As a new total too. A study that paused for want of them recruits again."""
    places, _ = _places(request), read(api, listing)
    study, there = listing.study, terms.screening_on(listing)
    if not (listing.is_published and there.slots and there.fixed_screen_out_reward):
        raise shown.Stale("Nothing was changed: Prolific has published no pay for screening.")
    if places < there.slots:
        raise shown.Stale(f"Nothing was changed: it has {there.slots}, and can only gain.")
    stalled = listing.state == "paused" and terms.screening_is_used_up(listing)
    resumes = stalled and places > there.slots and study.effective_state == Study.State.OPEN
    if places > there.slots:
        reward = there.fixed_screen_out_reward
        words = _price_of_places(api, listing, reward, places - there.slots)
        words += ["The study then recruits again."] * resumes
        _confirm(request, f"Go up to {counted(places, 'screening place')}?", words, "add them")
        code = terms.screening_code(study.plan, round(reward), places)
        api.change_study(listing.prolific_id, {"completion_codes": [code]})
    with one_at_a_time():
        study.refresh_from_db()
        study.definition |= {"screening_places": places}
        study.save(update_fields=["definition"])
    if stalled and not resumes:
        Listing.objects.filter(pk=listing.pk).update(paused_by_site=True)
    read(api, listing)
    done = f"The study has {counted(places, 'screening place')} on Prolific."
    return f"{done} {_move(api, listing, 'resume')}" if resumes else done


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
    _confirm(request, "Approve these submissions?", words, "approve")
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
    _require_funds(api, listing, total)
    money = listing.study.plan.money
    words = [
        f"This pays {people(listing.study, [line.amount for line in lines])}, for good. "
        f"The largest bonus is {money(max(line.amount for line in lines))}.",
        f"That is {money(from_cents(total))} with Prolific's fees and VAT.",
        "If Prolific shows a bonus for a worker that is not marked here, you are asked about it.",
    ]
    _confirm(request, "Pay these bonuses?", words, "pay")
    return _queue(request, listing, lines)


def explain_bonuses(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    keys = set(shown.facts_shown(request, listing.study).get("lines", []))
    was_pay = request.POST["action"] == "was_pay"
    with one_at_a_time():
        asked = unexplained.in_question(pay.due(listing.study))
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
        _confirm(request, "Was that their pay for this study's work?", words, "mark as paid")
        for line in lines:
            unexplained.count_as_pay(line, by=request.user.get_username())
    return f"Marked the bonuses of {counted(len(lines), 'worker')} as their pay."


def ask_returns(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    found = list(owed.returns_to_ask(listing, read(api, listing)).items())[:_RETURNS_AT_ONCE]
    if not found:
        raise shown.Stale("Nothing was changed: there is nobody to ask.")
    words = [f"To {who}: “{reason}”" for _, (who, reason) in found]
    title = f"Ask {counted(len(found), 'worker')} to return their submission?"
    _confirm(request, title, words, "ask")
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
    _confirm(request, "Were they not paid?", words, "list them")
    note, by = "Prolific never showed it.", request.user.get_username()
    return f"{counted(transfers.fail(stuck, note, by), 'payment')} listed as due again."


BEFORE_LISTING: dict[str, _Act] = {"create": create, "link": link}
ONCE_LISTED: dict[str, _Act] = {
    "refresh": refresh,
    "update": update,
    "places": set_places,
    "screening_places": set_screening_places,
    "was_pay": explain_bonuses,
    "was_other": explain_bonuses,
    "approval": approve,
    "bonus": pay_bonuses,
    "returns": ask_returns,
    "take_back": take_back,
} | dict.fromkeys(MOVES, move)
