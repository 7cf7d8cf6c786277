"""A study's Prolific page. Drawing it makes no request to Prolific."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dialogue.errors import InputError
from trial_site.prolific import (
    attention,
    drafts,
    owed,
    paying,
    publishing,
    terms,
    transfers,
    unexplained,
)
from trial_site.prolific.api import Prolific, is_mock, is_set_up
from trial_site.prolific.watching import watch_soon
from trial_site.review import pay
from trial_site.review.lapse import lapse_warning
from trial_site.review.models import Listing, Transfer
from trial_site.review.pace import Pace
from trial_site.review.submissions import AWAITING_REVIEW
from trial_site.studies import stale_forms as shown
from trial_site.studies.access import for_admins
from trial_site.studies.models import Payment, Study

# Marking more in one transaction would hold up live calls.
_PAGE, _LINES_AT_ONCE = 50, 1000
_Act = Callable[[HttpRequest, Prolific, Listing], str]
_BEFORE_LISTING: dict[str, _Act] = {"create": publishing.create, "link": publishing.link}
_ONCE_LISTED: dict[str, _Act] = {
    "update": publishing.update,
    "places": publishing.set_places,
    "screening_places": publishing.set_screening_places,
    "refresh": paying.refresh,
    "approval": paying.approve,
    "bonus": paying.pay_bonuses,
    "was_pay": paying.explain_bonuses,
    "was_other": paying.explain_bonuses,
    "returns": paying.ask_returns,
    "take_back": paying.take_back,
} | dict.fromkeys(publishing.MOVES, publishing.move)


@for_admins
@shown.may_ask
def prolific_page(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        try:
            messages.success(request, _act(request, study))
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.path)
    context = {
        "study": study,
        "is_set_up": is_set_up(),
        "is_mock": is_mock(),
        "obstacle": drafts.obstacle(study),
        "reward": study.plan.money(study.plan.approval_pay),
        "places": terms.needed_places(study),
        "most_places": publishing.MOST_PLACES,
    }
    if listing := Listing.of(study):
        context |= _about(listing, request.GET.get("page"))
    return render(request, "staff/prolific.html", context)


def _act(request: HttpRequest, study: Study) -> str:
    shown.confirm(request, None)
    with Prolific() as api:
        if why := drafts.obstacle(study):
            raise InputError(why)
        listing = study.listings.get_or_create(address=settings.PROLIFIC_URL)[0]
        listing.study = study
        possible = _ONCE_LISTED if listing.prolific_id else _BEFORE_LISTING
        if not (act := possible.get(request.POST.get("action", ""))):
            raise shown.Stale("Nothing was changed: that page was out of date.")
        done = act(request, api, listing)
    watch_soon(listing)
    return done


def _about(listing: Listing, page: str | None) -> dict[str, Any]:
    study, found = listing.study, owed.standings(listing)
    money, is_open = study.plan.money, study.effective_state == Study.State.OPEN
    moves = [name for name, (_, states, _) in publishing.MOVES.items() if listing.state in states]
    differences = terms.differences(listing)
    barred = {
        "publish": not is_open or bool(differences),
        "resume": not is_open or terms.screening_is_used_up(listing),
    }
    # Those who need something come first.
    found.sort(key=lambda each: not (each.held or each.return_reason or each.lines))
    rows = Paginator(found, _PAGE).get_page(page)
    unpaid = listing.transfers.filter(state__in=Transfer.PENDING).values("state", "note")
    failed = listing.transfers.filter(state=Transfer.State.FAILED).order_by("-pk")
    return {
        "listing": listing,
        "moves": [(each, barred.get(each)) for each in moves],
        "waits_for_study": barred.keys() & moves and not is_open,
        "trouble": attention.recruiting_trouble(listing),
        "lapse": lapse_warning(study),
        "pace": Pace.of(study),
        "differences": differences,
        "pay": money(study.plan.pay),
        "screening_places": listing.is_published and terms.screening_on(listing).slots,
        "questions": _questions(study),
        "states": sorted(listing.states.items()),
        "strangers": sorted(listing.strangers.items()),
        "lists": [_list_of(listing.study, kind, found) for kind in Payment.Kind],
        "returns": sum(bool(each.return_reason) for each in found),
        "strangers_waiting": listing.strangers.get(AWAITING_REVIEW, 0),
        "pending": [
            (each["count"], money(each["total"]), Transfer.State(each["state"]).label, each["note"])
            for each in unpaid.annotate(count=Count("pk"), total=Sum("payment__amount"))
        ],
        "stuck": transfers.stuck(listing).count(),
        "failed": failed.select_related("payment__participant")[:5],
        "page": rows,
        "rows": [(each, _next_for(each), money(pay.paid(each.participant))) for each in rows],
    }


def _questions(study: Study) -> list[tuple[str, str]]:
    """Each in words, with its stamp. A pasted list that was never marked is asked about as one."""
    lines = unexplained.in_question(study)
    groups = [(unexplained.in_words(each), [each]) for each in lines[:_PAGE]]
    exact = [each for each in lines if each.amount == each.participant.unexplained_bonuses]
    if len(exact := exact[:_LINES_AT_ONCE]) > 1:
        groups.insert(0, (f"{len(exact)} of them have had exactly what they are owed.", exact))
    return [
        (words, shown.stamp(study, {"lines": list(map(unexplained.key_of, own))}))
        for words, own in groups
    ]


def _list_of(study: Study, kind: str, found: list[owed.Standing]) -> dict[str, Any]:
    due = [line for each in found for line in each.lines if line.kind == kind]
    lines = due[:_LINES_AT_ONCE]
    return {
        "kind": kind,
        "count": len(lines),
        "more": len(due) - len(lines),
        "total": study.plan.money(sum((line.amount for line in lines), Decimal(0))),
        "shown": shown.stamp(study, {"lines": [line.key for line in lines]}),
    }


def _next_for(standing: owed.Standing) -> str:
    money = standing.participant.study.plan.money
    steps = [f"{line.kind.capitalize()} of {money(line.amount)}." for line in standing.lines]
    steps += ["Ask for a return."] * bool(standing.return_reason)
    return " ".join([*steps, standing.held])
