from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from dialogue.scoring.notes import MAX_ENTRY_CHARACTERS
from trial_site.calls.ending import end_call, has_exchange, suspend_call
from trial_site.calls.models import FAULTS, Call, EndReason, Rating, Stage
from trial_site.calls.notes import keep_note, note_fields, note_is_open
from trial_site.calls.question import may_be_asked, take_rating
from trial_site.calls.steps import next_step
from trial_site.learning.late_ratings import learn_late_rating
from trial_site.live.admission import admit, own_calls
from trial_site.live.current_task import current_task
from trial_site.live.protocol import MAX_TEXT_CHARACTERS
from trial_site.participants.answers import QUALITY, asked, read_answers
from trial_site.participants.stale_pages import for_participant, someone_elses, stale
from trial_site.questionnaires.definition import Question
from trial_site.studies.models import Participant
from trial_site.studies.pinned import Pinned, Unavailable
from trial_site.studies.sessions import former_participants, latest_withdrawn
from trial_site.web.text import plain_text

# A socket notes its presence more often than this.
_STILL_HELD = timedelta(seconds=12)
_NOTE_CLOSED = gettext_noop("The note of this call is closed, and stands as it was last saved.")
_ANSWERED = gettext_noop("You had already answered about this call, and that first answer stands.")
_FAULTS: dict[str, str] = {
    EndReason.CONNECTION: gettext_noop("The connection or the server was lost."),
    EndReason.SERVER_ERROR: gettext_noop("The server failed."),
    EndReason.OUTAGE: gettext_noop("A service that the system needs was down."),
    EndReason.UPGRADE: gettext_noop("The system was upgraded."),
}


def call_page(request: HttpRequest, participant: Participant, call: Call | None) -> HttpResponse:
    task = call.task if call else current_task(participant)
    domain = Pinned(participant.study).table()
    context = {
        "study": participant.study,
        "participant": participant,
        "call": call,
        "task": task,
        "note": note_fields(participant.study, task, call),
        "max_entry": MAX_ENTRY_CHARACTERS,
        "notice": domain.notice if domain else "",
        "max_text": MAX_TEXT_CHARACTERS,
        "resume_secs": int(settings.RESUME_SECS),
    }
    return render(request, "calls/call.html", context)


def _for_caller(view: Callable[[HttpRequest, Call], HttpResponse]) -> Callable[..., HttpResponse]:
    """A call's address already names the participant whom its page was drawn for."""

    @wraps(view)
    def wrapped(request: HttpRequest, call_id: UUID) -> HttpResponse:
        call = own_calls(request.session).filter(pk=call_id).first()
        if call and not call.participant.withdrawn_at:
            return view(request, call)
        if former := former_participants(request.session).filter(calls=call_id).first():
            return someone_elses(request, former.study)
        # A withdrawal leaves no record of whose call it was.
        erased = call or not Call.objects.filter(pk=call_id).exists()
        if erased and (withdrawn := latest_withdrawn(request.session)):
            return redirect("study", withdrawn.study.slug)
        raise Http404

    return wrapped


@require_POST
@for_participant
def start(request: HttpRequest, participant: Participant) -> HttpResponse:
    over = JsonResponse({"error": _("That task is over. Reload the page.")}, status=409)
    try:
        # A tab left open must not start a call whose task it does not show.
        at_work = next_step(participant) == "call" or participant.calls.filter(stage=Stage.OPEN)
        if not at_work or request.POST.get("task") != str(current_task(participant).number):
            return over
        admitted = admit(participant, typed=participant.may_type and "typed" in request.POST)
    except Unavailable:
        return JsonResponse({"error": _("This study is paused.")}, status=503)
    if isinstance(admitted, Call):
        return JsonResponse({"call": reverse("call-result", args=[admitted.pk])})
    return JsonResponse(vars(admitted), status=202) if admitted else over


@require_POST
@_for_caller
def hang_up(request: HttpRequest, call: Call) -> HttpResponse:
    """For a page that has no socket. A lost connection, or a microphone never heard, ended it."""
    in_another_tab = call.connection and call.last_seen_at >= timezone.now() - _STILL_HELD
    faulty = call.end_reason in FAULTS and not in_another_tab
    faulty &= not (call.end_reason == EndReason.MICROPHONE and has_exchange(call))
    end_call(call.pk, call.end_reason if faulty else EndReason.HUNG_UP)
    return redirect("call-result", call.pk)


@require_POST
@_for_caller
def no_microphone(request: HttpRequest, call: Call) -> HttpResponse:
    """For a page that has no socket. It cannot stop a call that another tab is holding."""
    suspend_call(call.pk, EndReason.MICROPHONE, connection="")
    return HttpResponse(status=204)


@require_safe
@never_cache
@_for_caller
def result(request: HttpRequest, call: Call) -> HttpResponse:
    study = call.participant.study
    if call.stage == Stage.OPEN:
        return redirect("study", study.slug)
    context: dict[str, object] = {"study": study, "participant": call.participant, "call": call}
    if note_is_open(call):
        context |= {"note": note_fields(study, call.task, call), "max_entry": MAX_ENTRY_CHARACTERS}
        return render(request, "calls/note.html", context)
    context |= {
        "ask": may_be_asked(call),
        "qualities": list(map(_, QUALITY)) if call.evaluation else (),
        "fault": _(_FAULTS[call.end_reason]) if call.end_reason in _FAULTS else "",
        "questions": asked([each.item for each in _questions_about(call)]),
        "more_to_answer": next_step(call.participant) in ("questionnaire", "preference"),
    }
    return render(request, "calls/result.html", context)


def has_more_to_give(call: Call) -> bool:
    """Whether its own page still wants a note or a rating."""
    return note_is_open(call) or may_be_asked(call)


@require_POST
@_for_caller
def note(request: HttpRequest, call: Call) -> HttpResponse:
    """The page's script saves it as it is typed. Its button says that it is done."""
    entries = {
        field.key: plain_text(request.POST.get(field.name, ""), MAX_ENTRY_CHARACTERS)
        for field in note_fields(call.participant.study, call.task)
    }
    is_done = "done" in request.POST
    if not (entries and keep_note(call, entries, is_done)):
        return stale(request, call.participant, _(_NOTE_CLOSED))
    return redirect("call-result", call.pk) if is_done else HttpResponse(status=204)


def _questions_about(call: Call) -> list[Question]:
    """They go with spot checks alone, so that their answers are a fair sample."""
    return call.participant.study.plan.questions_after("call") if call.spot_check else []


@require_POST
@_for_caller
def rate(request: HttpRequest, call: Call) -> HttpResponse:
    if (answer := request.POST.get("answer")) not in ("yes", "no"):
        return HttpResponseBadRequest(_("The answer must be yes or no."))
    points = {str(point): point for point in range(len(QUALITY))} if call.evaluation else {}
    questions = _questions_about(call)
    quality = points.get(request.POST.get("quality", ""))
    with transaction.atomic():
        taken = take_rating(call, answer == "yes", quality, read_answers(questions, request.POST))
        if taken and Rating.objects.filter(call=call).exists():
            learn_late_rating(call, answer == "yes")
    if not taken:
        answered = hasattr(call, "rating") or hasattr(call, "late_answer")
        reason = _(_ANSWERED) if answered else _("No question was put about this call.")
        return stale(request, call.participant, reason)
    return redirect("call-result", call.pk)
