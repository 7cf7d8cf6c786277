"""The lists of what is due, marking them as paid, and undoing that."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dialogue.errors import InputError
from trial_site.celery import wake
from trial_site.design.confirmations import people
from trial_site.participants.earnings import left_part_way, may_still_finish, settle, workers
from trial_site.privacy.retention import Kept
from trial_site.review import expiry, pay
from trial_site.review.confirmations import (
    about_erasing_ids,
    about_marking,
    about_settling,
    about_undoing,
)
from trial_site.review.lapse import lapse_warning
from trial_site.review.models import Listing
from trial_site.review.pace import Pace
from trial_site.review.submissions import BEYOND_APPROVAL
from trial_site.store.database import one_at_a_time
from trial_site.studies import stale_forms as shown
from trial_site.studies.access import for_admins
from trial_site.studies.costs import counted
from trial_site.studies.models import COMPLETE, Payment, Study

_PAGE, _LATEST_LISTS = 50, 5


@for_admins
@shown.may_ask
def payments(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        changes = {"settle": _settle, "undo": _undo, "erase_ids": _erase_ids}
        change = changes.get(request.POST.get("action", ""), _mark)
        try:
            with one_at_a_time():
                study.refresh_from_db()
                done = change(request, study)
            messages.success(request, done)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.path)
    due, marks = pay.due(study), _marks(study).select_related("participant", "transfer")
    finished = study.participants.filter(outcome__in=COMPLETE).exclude(platform_id="")
    finished = finished.exclude(submission_state__in=BEYOND_APPROVAL)
    kept = expiry.held_for_pay(study)
    payable = [line for line in due if not line.held]
    context = {
        "study": study,
        "lists": [_list_of(study, kind, payable) for kind in Payment.Kind],
        "held": [(line, study.plan.money(line.amount)) for line in due if line.held],
        "lapse": lapse_warning(study),
        "pace": Pace.of(study),
        "ids_kept": kept and people(study, list(kept.values())),
        "reward": study.plan.money(study.plan.approval_pay),
        "at_work": sum(map(may_still_finish, workers(study).filter(outcome=""))),
        "left": len(left_part_way(study)),
        "refused": study.participants.exclude(pay_refused_for=""),
        "came_back": finished.filter(payments__for_part=True, payments__undone_at=None).distinct(),
        "is_listed": Listing.current().filter(study=study).exists(),
        "marked": _latest_lists(study),
        "page": Paginator(marks.order_by("-pk"), _PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "staff/payments.html", context)


def _marks(study: Study) -> QuerySet[Payment]:
    return Payment.objects.filter(participant__study=study)


def _total(study: Study, of: Iterable[pay.AmountDue | Payment]) -> str:
    return study.plan.money(sum((each.amount for each in of), Decimal(0)))


def _list_of(study: Study, kind: str, due: list[pay.AmountDue]) -> dict[str, Any]:
    lines = [line for line in due if line.kind == kind]
    with_amounts = kind == Payment.Kind.BONUS or study.plan.platform != "prolific"
    return {
        "kind": kind,
        "count": len(lines),
        "total": _total(study, lines),
        "text": "\n".join(
            f"{line.payee},{line.amount:.2f}" if with_amounts else line.payee for line in lines
        ),
        "shown": shown.stamp(study, {"lines": [line.key for line in lines]}),
    }


def _latest_lists(study: Study) -> list[dict[str, Any]]:
    standing, lists = _marks(study).filter(undone_at=None, transfer=None), []
    latest = standing.order_by("-marked_at").values_list("marked_at", "kind").distinct()
    for at, kind in latest[:_LATEST_LISTS]:
        own = standing.filter(marked_at=at, kind=kind).select_related("participant")
        marks = list(own.only("kind", "amount", "marked_at", "participant__pseudonym"))
        stamp = shown.stamp(study, {"payments": list(map(pay.key_of, marks))})
        total = _total(study, marks)
        lists.append({"at": at, "kind": kind, "count": len(marks), "total": total, "shown": stamp})
    return lists


def _settle(request: HttpRequest, study: Study) -> str:
    if not (left := left_part_way(study)):
        raise shown.Stale("Nothing was changed: they have come back, or are listed already.")
    shown.confirm(request, about_settling(study, left))
    settle(study)
    return f"Listed {counted(len(left), 'worker')} for part pay."


def _mark(request: HttpRequest, study: Study) -> str:
    keys = shown.facts_shown(request, study).get("lines", [])
    lines, left_out = pay.still_to_mark(study, keys)
    if not lines:
        raise shown.Stale("\n".join(["Nothing was changed.", *left_out]))
    shown.confirm(request, about_marking(study, lines, left_out))
    marked = pay.mark_paid(study, keys, by=request.user.get_username())
    return f"Marked {counted(marked, 'worker')} as paid {_total(study, lines)}."


def _undo(request: HttpRequest, study: Study) -> str:
    named = set(shown.facts_shown(request, study).get("payments", []))
    standing = _marks(study).filter(undone_at=None).select_related("participant")
    marks = standing.filter(pk__in=[each.pk for each in standing if pay.key_of(each) in named])
    if not marks or len(marks) != len(named):
        raise shown.Stale("Nothing was changed: some of that has been undone since.")
    if marks.exclude(transfer=None).exists():
        raise InputError("Nothing was changed: that went through Prolific, whose record decides.")
    shown.confirm(request, about_undoing(study, list(marks)))
    return f"Undid {counted(pay.undo(marks, by=request.user.get_username()), 'mark')}."


def _erase_ids(request: HttpRequest, study: Study) -> str:
    if not (held := expiry.held_for_pay(study)):
        raise shown.Stale("Nothing was changed: no id is kept past its time for pay.")
    shown.confirm(request, about_erasing_ids(study, held))
    expiry.erase(Kept.PLATFORM_IDS, list(held))
    wake("expire")
    return f"Erased the ids of {counted(len(held), 'worker')}."
