"""The page on which an admin redacts a turn, and chooses what goes with it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dialogue.errors import InputError
from trial_site.calls.models import Turn
from trial_site.operations.models import Job
from trial_site.privacy import redaction
from trial_site.privacy.repeats import passages_after
from trial_site.recordings.models import Recording
from trial_site.studies.access import studies_of
from trial_site.web.roles import for_staff, require_admin


@for_staff
def redact(request: HttpRequest, turn_id: int) -> HttpResponse:
    own = Turn.objects.filter(call__participant__study__in=studies_of(request.user))
    turn = get_object_or_404(own.select_related("call__participant__study"), pk=turn_id)
    require_admin(request)
    if turn.redacted:
        messages.error(request, f"Turn {turn.number} was redacted already. Nothing was changed.")
    elif request.method != "POST":
        return _question(request, turn)
    else:
        try:
            redaction.redact(turn, _chosen(request, turn))
            messages.success(request, f"Turn {turn.number} is redacted.")
        except InputError as error:
            messages.error(request, str(error))
    return redirect("staff-call", turn.call_id)


def _question(request: HttpRequest, turn: Turn) -> HttpResponse:
    study = turn.call.participant.study
    held = Job.objects.filter(study__in=(study.pk, study.original_id), state=Job.State.DONE)
    held = held.filter(kind=Job.Kind.EXPORT)
    exports = held.filter(seen_at__gte=redaction.stored_since(turn)).count()
    context = {"study": study, "turn": turn, "exports": exports, "passages": passages_after(turn)}
    context["recording"] = Recording.objects.filter(call=turn.call).first()
    return render(request, "privacy/redact.html", context)


def _chosen(request: HttpRequest, turn: Turn) -> set[str]:
    """Those that were ticked. Of those that the page did not show, the ones that repeat it."""
    shown = request.POST.get("shown", "").split()
    return {
        each.key
        for each in passages_after(turn)
        if (f"erase-{each.key}" in request.POST if each.key in shown else each.repeated)
    }
