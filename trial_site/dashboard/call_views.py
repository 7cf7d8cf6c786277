"""Finding a call, reading it turn by turn, and correcting it."""

import hashlib
from uuid import UUID

from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dialogue.acts import top_acts
from dialogue.errors import InputError
from dialogue.languages.language import Language
from trial_site.calls import corrections
from trial_site.calls.models import Call, Turn
from trial_site.dashboard.call_search import CallFilters
from trial_site.dashboard.noted import note_beside_row
from trial_site.recordings.drawing import drawn
from trial_site.recordings.models import Recording
from trial_site.store.database import stored_rows
from trial_site.store.files import read_stored
from trial_site.studies.access import studies_of
from trial_site.web.roles import for_staff

_PAGE = 50
_CALLS = Call.objects.select_related("participant__study", "learner__arm", "verdict", "rating")


@for_staff
def call_list(request: HttpRequest) -> HttpResponse:
    studies, slug = studies_of(request.user).order_by("-created_at"), request.GET.get("study", "")
    study = studies.filter(Q(slug=slug.replace("\0", "")) if slug else Q(original=None)).first()
    if not study:
        if slug:
            raise Http404
        return redirect("staff")
    filters = CallFilters(request.GET, label_suffix="")
    # Listed once, since to count them and then take a page would search twice.
    found = [pk for (pk,) in stored_rows(filters.apply(study).values_list("pk"))]
    page = Paginator(found, _PAGE).get_page(request.GET.get("page"))
    context = {"study": study, "filters": filters, "page": page}
    return render(
        request, "dashboard/calls.html", context | {"calls": _CALLS.filter(pk__in=list(page))}
    )


@for_staff
def call_detail(request: HttpRequest, call_id: UUID) -> HttpResponse:
    own = _CALLS.filter(participant__study__in=studies_of(request.user))
    call = get_object_or_404(own, pk=call_id)
    context = {
        "study": call.participant.study,
        "call": call,
        "turns": _described_turns(call),
        "note": note_beside_row(call),
        # A voice agent numbers its own turns, so its requests stand apart from ours.
        "other_requests": call.requests.filter(Q() if call.caller_spoke else Q(turn=None)),
        "word_errors": _word_errors(call),
    }
    if recording := Recording.objects.filter(call=call).first():
        context |= {"recording": recording, "timeline": drawn(recording)}
    return render(request, "dashboard/call.html", context)


def _described_turns(call: Call) -> list[dict[str, object]]:
    requests = () if call.caller_spoke else call.requests.all()
    return [
        _described(turn) | {"requests": [r for r in requests if r.turn == turn.number]}
        for turn in call.turns.all()
    ]


def _word_errors(call: Call) -> str:
    language = Language(call.participant.study.plan.language)
    errors, words, _ = corrections.word_errors(call.turns.all(), language)
    return f"{errors} in {words} {corrections.error_unit(language)}s" if words else ""


def _described(turn: Turn) -> dict[str, object]:
    understood, belief, corrected = turn.understood(), turn.next_state().belief, turn.correction()
    acts = top_acts(understood) if corrected is None else corrected
    likely = {"method": belief.method, "requested": belief.requested} | belief.goals
    return {
        "turn": turn,
        "understood": understood,
        "belief": {
            name: sorted(((p, key) for key, p in each.items() if p >= 0.01), reverse=True)[:4]
            for name, each in likely.items()
        },
        "milliseconds": {stage: round(1000 * secs) for stage, secs in turn.timings.items()},
        "acts": " ".join(map(str, acts)),
        "version": _version(turn),
    }


def _version(turn: Turn) -> str:
    """Of its correction, for the form to name. Empty while it has none."""
    if turn.transcription is None:
        return ""
    return hashlib.sha256(repr((turn.transcription, turn.correction())).encode()).hexdigest()[:16]


def _own_turn(request: HttpRequest, turn_id: int) -> Turn:
    own = Turn.objects.filter(call__participant__study__in=studies_of(request.user))
    return get_object_or_404(own.select_related("call__participant__study"), pk=turn_id)


@for_staff
def turn_audio(request: HttpRequest, turn_id: int) -> HttpResponse:
    return _sound(_own_turn(request, turn_id).audio)


@for_staff
def call_audio(request: HttpRequest, call_id: UUID) -> HttpResponse:
    own = Recording.objects.filter(call__participant__study__in=studies_of(request.user))
    return _sound(get_object_or_404(own, call=call_id).audio)


def _sound(name: str) -> HttpResponse:
    if not name:
        raise Http404
    try:
        return HttpResponse(read_stored(name), content_type="audio/wav")
    except FileNotFoundError as error:
        raise Http404 from error


@require_POST
@for_staff
def correct(request: HttpRequest, turn_id: int) -> HttpResponse:
    given, turn = request.POST, _own_turn(request, turn_id)
    try:
        with transaction.atomic():
            # Erasures take this lock too.
            turn.call.participant.locked()
            turn = _own_turn(request, turn_id)
            if not turn.redacted and given.get("shown", "") != _version(turn):
                return _overtaken(turn)
            corrections.correct(turn, given.get("transcription", ""), given.get("acts", ""))
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=400)
    return JsonResponse({"word_errors": _word_errors(turn.call), "version": _version(turn)})


def _overtaken(turn: Turn) -> HttpResponse:
    """The page shows what is stored now, and may then replace that."""
    acts = " ".join(map(str, turn.correction() or ())) or "no acts"
    stored = "no correction" if turn.transcription is None else f"“{turn.transcription}”, {acts}"
    error = (
        f"Not saved: this turn has changed since the page was drawn. It now has {stored}. "
        "Save again to replace that."
    )
    return JsonResponse({"error": error, "version": _version(turn)}, status=409)
