"""Finding a call, reading it turn by turn, and correcting it."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dialogue.acts import top_acts
from dialogue.errors import InputError
from trial_site.calls import corrections
from trial_site.calls.models import Call, EndReason, Stage, Turn
from trial_site.roles import for_staff, require_admin, studies_of
from trial_site.storage import read_stored
from trial_site.studies.models import Learner, Study

_PAGE = 50
_CALLS = Call.objects.select_related("participant__study", "learner__arm", "verdict", "rating")
_KINDS = {
    "missed": ("Missed the task", Q(objective_success=False)),
    "met": ("Met the task", Q(objective_success=True)),
    "no": ("Rated no", Q(rating__success=False)),
    "yes": ("Rated yes", Q(rating__success=True)),
    "failure": ("Verdict of failure", Q(verdict__success=False)),
    "asked": ("Asked by the arm", Q(verdict__asked=True)),
    "wrong": (
        "Verdict against the rating",
        Q(verdict__success__lt=F("rating__success")) | Q(verdict__success__gt=F("rating__success")),
    ),
    "open": ("In progress", Q(stage=Stage.OPEN)),
    "set_aside": ("Set aside", Q(stage=Stage.SET_ASIDE)),
}


class _Filters(forms.Form):
    q = forms.CharField(label="Words or pseudonym", required=False, max_length=200)
    arm = forms.CharField(required=False, widget=forms.Select)
    kind = forms.ChoiceField(
        label="Outcome",
        required=False,
        choices=[("", "Any"), *((k, v[0]) for k, v in _KINDS.items())],
    )
    ended = forms.ChoiceField(required=False, choices=[("", "In any way"), *EndReason.choices])

    def apply(self, study: Study) -> QuerySet[Call]:
        self.fields["arm"].widget.choices = [("", "Any"), *study.arms.values_list("name", "name")]
        self.is_valid()
        given, learners = self.cleaned_data, Learner.objects.filter(arm__study=study)
        learners = learners.filter(arm__name=given["arm"]) if given.get("arm") else learners
        calls = Call.objects.filter(learner__in=list(learners))
        if text := given.get("q", "").casefold():
            whose = study.participants.filter(pseudonym=text).first()
            calls = calls.filter(
                Q(participant=whose) if whose else Q(transcript__text__contains=text)
            )
        if given.get("ended"):
            calls = calls.filter(end_reason=given["ended"]).exclude(stage=Stage.OPEN)
        return calls.filter(_KINDS[given["kind"]][1]) if given.get("kind") else calls


@for_staff
def call_list(request: HttpRequest) -> HttpResponse:
    studies, slug = studies_of(request.user).order_by("-created_at"), request.GET.get("study", "")
    study = studies.filter(Q(slug=slug.replace("\0", "")) if slug else Q(original=None)).first()
    if not study:
        if slug:
            raise Http404
        return redirect("staff")
    filters = _Filters(request.GET, label_suffix="")
    found = filters.apply(study).values_list("pk", flat=True)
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
        "turns": [_described(turn) for turn in call.turns.all()],
        "word_errors": _word_errors(call),
    }
    return render(request, "dashboard/call.html", context)


def _word_errors(call: Call) -> str:
    errors, words, _ = corrections.word_errors(call.turns.all())
    return f"{errors} in {words} words" if words else ""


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
    }


def _own_turn(request: HttpRequest, turn_id: int) -> Turn:
    own = Turn.objects.filter(call__participant__study__in=studies_of(request.user))
    return get_object_or_404(own.select_related("call__participant__study"), pk=turn_id)


@for_staff
def turn_audio(request: HttpRequest, turn_id: int) -> HttpResponse:
    if not (name := _own_turn(request, turn_id).audio):
        raise Http404
    try:
        return HttpResponse(read_stored(name), content_type="audio/wav")
    except FileNotFoundError as error:
        raise Http404 from error


@require_POST
@for_staff
def correct(request: HttpRequest, turn_id: int) -> HttpResponse:
    turn = _own_turn(request, turn_id)
    try:
        corrections.correct(
            turn, request.POST.get("transcription", ""), request.POST.get("acts", "")
        )
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=400)
    return JsonResponse({"word_errors": _word_errors(turn.call)})


@require_POST
@for_staff
def redact(request: HttpRequest, turn_id: int) -> HttpResponse:
    turn = _own_turn(request, turn_id)
    require_admin(request)
    try:
        corrections.redact(turn)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("staff-call", turn.call_id)
