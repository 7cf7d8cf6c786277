from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from trial_site.calls.admission import obstacle, open_call, start_call
from trial_site.calls.ending import end_call, suspend_call
from trial_site.calls.models import FAULTS, Call, EndReason, Stage
from trial_site.calls.protocol import MAX_TEXT_CHARACTERS
from trial_site.calls.question import may_be_asked, take_rating
from trial_site.studies.models import Study
from trial_site.studies.participation import current_task, find_participant, join, own_calls
from trial_site.studies.pinned import Pinned, Unavailable


@require_safe
@never_cache
def call_page(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    participant = find_participant(study, request.session)
    call = open_call(participant) if participant else None
    last = participant.calls.first() if participant else None
    if last and not call and may_be_asked(last):
        return redirect("call-result", last.pk)
    try:
        if not call and (reason := obstacle(study)):
            raise Unavailable(reason)
        notice = Pinned(study).domain().notice
    except Unavailable as error:
        return render(request, "calls/paused.html", {"study": study, "reason": error}, status=503)
    context = {
        "study": study,
        "call": call,
        "task": call.task if call else current_task(participant or join(study, request.session)),
        "notice": notice,
        "max_text": MAX_TEXT_CHARACTERS,
        "resume_secs": int(settings.RESUME_SECS),
    }
    return render(request, "calls/call.html", context)


@require_POST
def start(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    participant = find_participant(study, request.session)
    if participant is None:
        return JsonResponse({"error": "Open the study's link first."}, status=403)
    if not open_call(participant) and obstacle(study):
        return JsonResponse({"error": "This study is paused."}, status=503)
    # A tab left open must not start a call whose task it does not show.
    if request.POST.get("task") != str(current_task(participant).number):
        return JsonResponse({"error": "That task is over. Reload the page."}, status=409)
    return JsonResponse({"call": reverse("call-result", args=[start_call(participant).pk])})


@require_POST
def hang_up(request: HttpRequest, call_id: UUID) -> HttpResponse:
    """For a page that has no socket. Unless it left in good order, a fault ended the call."""
    call = _own_call(request, call_id)
    end_call(call.pk, call.end_reason if call.end_reason in FAULTS else EndReason.HUNG_UP)
    return redirect("call-result", call.pk)


@require_POST
def no_microphone(request: HttpRequest, call_id: UUID) -> HttpResponse:
    """For a page that has no socket. It cannot stop a call that another tab is holding."""
    suspend_call(_own_call(request, call_id).pk, EndReason.MICROPHONE, connection="")
    return HttpResponse(status=204)


@require_safe
@never_cache
def result(request: HttpRequest, call_id: UUID) -> HttpResponse:
    call = _own_call(request, call_id)
    study = call.participant.study
    if call.stage == Stage.OPEN:
        return redirect("study", study.slug)
    context = {"study": study, "call": call, "ask": may_be_asked(call)}
    return render(request, "calls/result.html", context)


@require_POST
def rate(request: HttpRequest, call_id: UUID) -> HttpResponse:
    call = _own_call(request, call_id)
    if (answer := request.POST.get("answer")) not in ("yes", "no"):
        return HttpResponseBadRequest("The answer must be yes or no.")
    take_rating(call, answer == "yes")
    return redirect("call-result", call.pk)


def _own_call(request: HttpRequest, call_id: UUID) -> Call:
    return get_object_or_404(own_calls(request.session), pk=call_id)
