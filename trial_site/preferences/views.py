"""The page on which a worker chooses. It names no arm."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from trial_site.calls.preferences import keep_choice, pair_due
from trial_site.calls.steps import next_step
from trial_site.participants.stale_pages import for_participant
from trial_site.preferences.models import Preference
from trial_site.studies.models import Participant
from trial_site.studies.presence import note_presence


@require_http_methods(["GET", "POST"])
@for_participant
def choose(request: HttpRequest, participant: Participant) -> HttpResponse | None:
    context: dict[str, object] = {"study": participant.study, "participant": participant}
    pair, choice = request.POST.get("occasion", ""), request.POST.get("choice", "")
    if choice in Preference.Choice.values and pair.isdecimal() and len(pair) < 9:
        note_presence(participant, answering=True)
        keep_choice(participant, int(pair), choice)
        kept = participant.preferences.filter(pair=pair).first()
        if participant.withdrawn_at or (kept and kept.choice == choice):
            return None
        return render(request, "preferences/stale.html", context | {"kept": kept}, status=409)
    if not (next_step(participant) == "preference" and (due := pair_due(participant))):
        return None
    context |= {"pair": due, "refused": request.method == "POST"}
    return render(request, "preferences/choose.html", context, status=400 if request.POST else 200)
