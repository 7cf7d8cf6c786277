"""Reviewing participants and their reports. Pay sees no ratings, and exclusion sees no arms."""

import re

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dialogue.errors import InputError
from trial_site.calls.models import Call
from trial_site.calls.steps import code_of
from trial_site.learning.rebuilding import set_exclusion
from trial_site.participants.earnings import earned, price, workers
from trial_site.privacy.withdrawal import withdraw
from trial_site.review import pay
from trial_site.review.confirmations import about_erasing
from trial_site.review.flags import flags_of
from trial_site.review.models import Listing, Transfer
from trial_site.review.pace import Pace
from trial_site.review.submissions import BEYOND_APPROVAL, RETURNED
from trial_site.store.database import one_at_a_time
from trial_site.studies import stale_forms as shown
from trial_site.studies.access import for_admins, for_researchers, may_change, require_owner
from trial_site.studies.models import COMPLETE, Outcome, Participant, Study
from trial_site.web.roles import require_admin
from trial_site.web.text import plain_text

_PAGE = 50
_PURPOSES = ("pay", "exclusion")


@for_researchers
def review(request: HttpRequest, study: Study, purpose: str) -> HttpResponse:
    if purpose not in _PURPOSES:
        raise Http404
    wanted = plain_text(request.GET.get("q", ""), limit=100).strip().lower()
    found = _matching(study, wanted, request.user.is_superuser) if wanted else workers(study)
    participants = found.order_by("pk")
    page = Paginator(participants, _PAGE).get_page(request.GET.get("page"))
    flags = flags_of(list(page), with_ratings=purpose == "exclusion")
    rows = [(each, flags[each.pk], study.plan.money(earned(each))) for each in page]
    context = {"study": study, "purpose": purpose, "page": page, "rows": rows}
    return render(request, "staff/review.html", context | {"pace": Pace.of(study)})


def _matching(study: Study, wanted: str, by_id: bool) -> QuerySet[Participant]:
    """With or without consent. A code on Prolific is shared by all who ended in the same way."""
    plan = study.plan
    outcomes = {
        plan.completion_code.lower(): COMPLETE,
        plan.no_consent_code.lower(): (Outcome.DECLINED,),
        plan.unusable_device_code.lower(): (Outcome.NO_DEVICE,),
        (plan.screened_out_code or "").lower(): (Outcome.SCREENED_OUT,),
    }
    # Elsewhere it ends with the pseudonym, whatever the study's code was at the time.
    match = Q(pseudonym__contains=wanted) | Q(pseudonym=wanted.partition("-")[2])
    match |= Q(outcome__in=outcomes.get(wanted, ()))
    if wanted == plan.no_consent_code.lower() and plan.platform == "prolific":
        match |= Q(withdrawn_at__isnull=False, outcome__in=("", Outcome.PART_PAID))
    if by_id:
        match |= Q(platform_id=wanted) | Q(submission_id=wanted)
    return study.participants.filter(match)


@for_researchers
def participant_page(
    request: HttpRequest, study: Study, purpose: str, pseudonym: str
) -> HttpResponse:
    if purpose not in _PURPOSES:
        raise Http404
    participant = get_object_or_404(study.participants, pseudonym=pseudonym)
    if request.method == "POST":
        require_owner(request, study)
        try:
            with one_at_a_time():
                study.refresh_from_db()
                if "rebind" in request.POST:
                    _rebind(request, participant.locked())
                elif "returned" in request.POST:
                    _say_if_returned(request, participant.locked())
                else:
                    _decide(request, participant.locked(), purpose)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.path)
    calls = Call.objects.filter(participant=participant).select_related("task", "rating")
    sent = set(Transfer.objects.filter(payment__participant=participant).values_list("payment"))
    context = {
        "study": study,
        "purpose": purpose,
        "may_change": may_change(request.user, study),
        "may_say_if_returned": _may_say_if_returned(participant),
        "is_returned": participant.submission_state in BEYOND_APPROVAL,
        "who": participant,
        "reason": participant.pay_refused_for if purpose == "pay" else participant.excluded_for,
        "earned": study.plan.money(earned(participant)),
        "paid": study.plan.money(pay.paid(participant)),
        "agreed": study.plan.money(price(participant)),
        "payments": [
            (
                each,
                study.plan.money(each.amount),
                "" if (each.pk,) in sent else shown.stamp(study, {"payments": [pay.key_of(each)]}),
            )
            for each in pay.payments_to(participant)
        ],
        "code": code_of(participant),
        "shown": shown.stamp(study, _standing(participant, purpose)),
        "shown_link": shown.stamp(study, _binding(participant))
        if request.user.is_superuser
        else "",
        "flags": flags_of([participant], with_ratings=purpose == "exclusion")[participant.pk],
        "calls": calls.prefetch_related("turns").order_by("started_at")[:200],
    }
    return render(request, "staff/participant.html", context)


def _standing(participant: Participant, purpose: str) -> shown.Facts:
    decision = participant.pay_refused_for if purpose == "pay" else participant.excluded_for
    facts = {
        "the participant": [participant.pseudonym, purpose],
        "the decision about them": decision,
        "their standing": [participant.outcome, bool(participant.withdrawn_at)],
    }
    work = {"their number of calls": participant.credited_calls}
    return facts | work if purpose == "pay" else facts


def _binding(participant: Participant) -> shown.Facts:
    return {
        "their submission": [participant.pseudonym, participant.submission_id],
        "their approval": pay.is_approved(participant),
    }


def _rebind(request: HttpRequest, participant: Participant) -> None:
    """To the submission that is given, or with none to that of their next link."""
    require_admin(request)
    shown.require_current(request, participant.study, _binding(participant))
    submission = request.POST.get("submission", "").strip().lower()
    if not re.fullmatch(r"[a-z0-9]{0,64}", submission):
        raise InputError("Nothing was changed: a submission's id has only letters and digits.")
    Participant.objects.filter(pk=participant.pk).update(submission_id=submission)
    messages.success(request, "They can now open the study from Prolific again.")


def _may_say_if_returned(participant: Participant) -> bool:
    """Where the site reads Prolific, that record decides."""
    listing = Listing.of(participant.study)
    return (
        participant.study.plan.platform == "prolific"
        and participant.outcome in (*COMPLETE, Outcome.SCREENED_OUT)
        and not (listing and listing.is_published)
        and not Transfer.objects.filter(payment__participant=participant).exists()
    )


def _say_if_returned(request: HttpRequest, participant: Participant) -> None:
    require_admin(request)
    shown.require_current(request, participant.study, _binding(participant))
    if not _may_say_if_returned(participant):
        raise shown.Stale("Nothing was changed: the site now reads that from Prolific.")
    own = Participant.objects.filter(pk=participant.pk)
    own.update(submission_state=RETURNED if request.POST["returned"] == "yes" else "")
    pay.undo_impossible_approvals(own, by=request.user.get_username())
    messages.success(request, pay.in_words(participant.locked()))


def _decide(request: HttpRequest, participant: Participant, purpose: str) -> None:
    study = participant.study
    shown.require_current(request, study, _standing(participant, purpose))
    reason = "" if "undo" in request.POST else plain_text(request.POST.get("reason", ""), limit=200)
    if not reason and "undo" not in request.POST:
        raise InputError("Give a reason.")
    if purpose == "pay":
        pay.refuse(participant, reason)
    elif study.is_frozen:
        raise InputError("Close the study first. This would change the policies on trial.")
    else:
        set_exclusion(participant, reason)


@require_POST
@for_admins
@shown.may_ask
def erase(request: HttpRequest, study: Study, pseudonym: str) -> HttpResponse:
    participant = get_object_or_404(study.participants, pseudonym=pseudonym)
    try:
        if participant.withdrawn_at:
            raise shown.Stale("Nothing was changed: they have withdrawn already.")
        shown.confirm(request, about_erasing(participant))
        done = "Their calls are erased."
        if not withdraw(participant):
            done = "The withdrawal is noted, and will be completed shortly."
        messages.success(
            request, f"{done} {pay.in_words(study.participants.get(pk=participant.pk))}"
        )
    except InputError as error:
        messages.error(request, str(error))
    return redirect("participant", study.slug, "pay", pseudonym)


@for_researchers
def reports(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        try:
            seen = shown.facts_shown(request, study).get("reports", [])
            study.reports.filter(pk__in=seen).update(read=True)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.get_full_path())
    found = study.reports.select_related("participant").order_by("-pk")
    page = Paginator(found, _PAGE).get_page(request.GET.get("page"))
    unread = [each.pk for each in page if not each.read]
    context = {"study": study, "page": page, "unread": len(unread)}
    context["shown"] = shown.stamp(study, {"reports": unread})
    return render(request, "staff/reports.html", context)
