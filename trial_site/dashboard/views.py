from uuid import UUID

from django.contrib.admin.views.decorators import staff_member_required
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from pydantic import TypeAdapter

from dialogue.acts import ActHypothesis
from trial_site.calls.admission import obstacle
from trial_site.calls.models import Call, Turn
from trial_site.dashboard.status import study_status
from trial_site.storage import read_stored
from trial_site.studies.models import Study

_PAGE = 50
_ACTS = TypeAdapter(list[ActHypothesis])
_CALLS = Call.objects.select_related("participant__study", "learner__arm", "verdict", "rating")


@staff_member_required
@never_cache
def call_list(request: HttpRequest) -> HttpResponse:
    studies = Study.objects.order_by("-created_at")
    slug = request.GET.get("study")
    study = get_object_or_404(studies, slug=slug) if slug else studies.first()
    context: dict[str, object] = {"studies": studies, "study": study}
    if study:
        calls = _CALLS.filter(participant__study=study).annotate(turn_count=Count("turns"))
        context |= {
            "page": Paginator(calls.order_by("-started_at"), _PAGE).get_page(
                request.GET.get("page")
            ),
            "status": study_status(study),
            "obstacle": obstacle(study),
        }
    return render(request, "dashboard/calls.html", context)


@staff_member_required
@never_cache
def call_detail(request: HttpRequest, call_id: UUID) -> HttpResponse:
    call = get_object_or_404(_CALLS, pk=call_id)
    turns = [(turn, _ACTS.validate_python(turn.caller_acts)) for turn in call.turns.all()]
    return render(request, "dashboard/call.html", {"call": call, "turns": turns})


@staff_member_required
@never_cache
def turn_audio(request: HttpRequest, turn_id: int) -> HttpResponse:
    turn = get_object_or_404(Turn.objects.exclude(audio=""), pk=turn_id)
    try:
        return HttpResponse(read_stored(turn.audio), content_type="audio/wav")
    except FileNotFoundError as error:
        raise Http404 from error
