"""Reviewing participants, and paying them. Pay sees no ratings, and exclusion sees no arms."""

from decimal import Decimal

from django.contrib import messages
from django.core import signing
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from trial_site.calls.models import Call
from trial_site.learning.rebuilding import set_exclusion
from trial_site.roles import for_admins, for_researchers, require_owner
from trial_site.studies import pay
from trial_site.studies.answers import plain_text
from trial_site.studies.flags import flags_of
from trial_site.studies.models import Participant, Payment, Study
from trial_site.studies.withdrawal import withdraw

_PAGE = 50
_PURPOSES = ("pay", "exclusion")


@for_researchers
def review(request: HttpRequest, study: Study, purpose: str) -> HttpResponse:
    if purpose not in _PURPOSES:
        raise Http404
    participants = study.participants.exclude(accepted_at=None).order_by("pk")
    if wanted := plain_text(request.GET.get("q", ""), limit=64).lower():
        by_id = Q(platform_id=wanted) if request.user.is_superuser else Q(pk=None)
        participants = participants.filter(Q(pseudonym__contains=wanted) | by_id)
    page = Paginator(participants, _PAGE).get_page(request.GET.get("page"))
    flags = flags_of(list(page), with_ratings=purpose == "exclusion")
    rows = [(each, flags[each.pk], study.plan.money(pay.earned(each))) for each in page]
    context = {"study": study, "purpose": purpose, "page": page, "rows": rows}
    return render(request, "staff/review.html", context | _time_and_rate(study))


def _time_and_rate(study: Study) -> dict[str, object]:
    found = pay.time_and_rate(study)
    return {"minutes": found[0], "hourly": study.plan.money(found[1])} if found else {}


@for_researchers
def participant_page(
    request: HttpRequest, study: Study, purpose: str, pseudonym: str
) -> HttpResponse:
    if purpose not in _PURPOSES:
        raise Http404
    participant = get_object_or_404(study.participants, pseudonym=pseudonym)
    if request.method == "POST":
        require_owner(request, study)
        _decide(request, participant, purpose)
        return redirect(request.path)
    calls = Call.objects.filter(participant=participant).select_related("task", "rating")
    context = {
        "study": study,
        "purpose": purpose,
        "who": participant,
        "reason": participant.pay_refused_for if purpose == "pay" else participant.excluded_for,
        "earned": study.plan.money(pay.earned(participant)),
        "flags": flags_of([participant], with_ratings=purpose == "exclusion")[participant.pk],
        "calls": calls.prefetch_related("turns").order_by("started_at")[:200],
    }
    return render(request, "staff/participant.html", context)


def _decide(request: HttpRequest, participant: Participant, purpose: str) -> None:
    reason = "" if "undo" in request.POST else plain_text(request.POST.get("reason", ""), limit=200)
    if not reason and "undo" not in request.POST:
        messages.error(request, "Give a reason.")
    elif purpose == "exclusion" and participant.study.is_frozen:
        messages.error(request, "Close the study first. This would change the policies on trial.")
    elif purpose == "exclusion":
        set_exclusion(participant, reason)
    else:
        Participant.objects.filter(pk=participant.pk).update(pay_refused_for=reason)


@require_POST
@for_admins
def erase(request: HttpRequest, study: Study, pseudonym: str) -> HttpResponse:
    participant = get_object_or_404(study.participants, pseudonym=pseudonym)
    if "sure" in request.POST:
        withdraw(participant)
        messages.success(request, "Their calls are erased. What they have earned is still due.")
    return redirect("participant", study.slug, "pay", pseudonym)


@for_admins
def payments(request: HttpRequest, study: Study) -> HttpResponse:
    salt = f"callroom.pay.{study.pk}"
    if "settle" in request.POST:
        pay.settle(study)
        return redirect(request.path)
    if request.method == "POST":
        try:
            keys = signing.loads(request.POST.get("lines", ""), salt=salt)
        except signing.BadSignature:
            keys = []
        marked = pay.mark_paid(study, keys, by=request.user.get_username())
        messages.success(request, f"Marked {marked} as paid. Any others were marked before.")
        return redirect(request.path)
    due, lists = pay.due(study), []
    for kind in Payment.Kind:
        lines = [line for line in due if line.kind == kind]
        with_amounts = kind == Payment.Kind.BONUS or study.plan.platform != "prolific"
        lists.append(
            {
                "kind": kind,
                "count": len(lines),
                "total": study.plan.money(sum((line.amount for line in lines), Decimal(0))),
                "text": "\n".join(
                    f"{line.payee},{line.amount:.2f}" if with_amounts else line.payee
                    for line in lines
                ),
                "signed": signing.dumps([line.key for line in lines], salt=salt, compress=True),
            }
        )
    paid = Payment.objects.filter(participant__study=study).select_related("participant")
    context = {
        "study": study,
        "lists": lists,
        "at_work": sum(map(pay.may_still_finish, study.participants.exclude(accepted_at=None))),
        "left": len(pay.left_part_way(study)),
        "refused": study.participants.exclude(pay_refused_for=""),
        "page": Paginator(paid.order_by("-pk"), _PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "staff/payments.html", context | _time_and_rate(study))


@for_researchers
def reports(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        seen = request.POST.get("up_to", "")
        study.reports.filter(pk__lte=int(seen[:18]) if seen.isdecimal() else 0).update(read=True)
        return redirect(request.path)
    found = study.reports.select_related("participant").order_by("-pk")
    page = Paginator(found, _PAGE).get_page(request.GET.get("page"))
    return render(request, "staff/reports.html", {"study": study, "page": page})
