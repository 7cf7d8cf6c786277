"""The page on which a study's owner starts rounds and invites listeners."""

from collections import defaultdict
from statistics import median

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from dialogue.errors import InputError
from trial_site.listening import invitations, rounds
from trial_site.listening.models import Label
from trial_site.listening.permitted import calls_for_listeners
from trial_site.listening.standing import standing_of
from trial_site.studies.access import for_researchers, may_change, require_owner
from trial_site.studies.models import Study
from trial_site.studies.plan import Mistakes

_NEW_LINK = "new listener's link"
_USUAL = rounds.RoundPlan()


class RoundForm(forms.Form):
    questions = forms.CharField(
        widget=forms.Textarea({"rows": 4}),
        initial="\n".join(_USUAL.questions),
        help_text="One on each line. Each is answered yes or no.",
    )
    sample = forms.IntegerField(
        label="Calls of each arm for people to label", initial=_USUAL.sample
    )
    twice = forms.IntegerField(
        label="Labelled twice, %",
        initial=round(100 * _USUAL.twice),
        min_value=0,
        max_value=100,
        help_text="By two listeners, to show how far they agree.",
    )
    phase = forms.ChoiceField(choices={"evaluation": "Evaluation", "training": "Training"})
    use_model = forms.BooleanField(
        label="Let the model label every call first", initial=True, required=False
    )
    model = forms.CharField(required=False, help_text="Empty for the endpoint's only one.")

    def __init__(self, study: Study, sent: QueryDict | None) -> None:
        super().__init__(sent, label_suffix="")
        if not study.evaluating:
            del self.fields["phase"]
        if not study.plan.labeller_endpoint:
            del self.fields["use_model"], self.fields["model"]

    def plan(self) -> rounds.RoundPlan:
        given = dict(self.cleaned_data)
        given |= {"questions": given["questions"].splitlines(), "twice": given["twice"] / 100}
        given["evaluation"] = given.pop("phase", "") == "evaluation"
        return rounds.RoundPlan.of(given)


@require_http_methods(["GET", "POST"])
@for_researchers
def listeners_page(request: HttpRequest, study: Study) -> HttpResponse:
    action = request.POST.get("action")
    form = RoundForm(study, request.POST if action == "start" else None)
    if request.method == "POST":
        require_owner(request, study)
        try:
            if action != "start":
                _act(request, study, action)
            elif form.is_valid():
                rounds.start_round(study, form.plan())
        except Mistakes as error:
            for name, cause in error.by_field.items():
                form.add_error(name if name in form.fields else None, cause)
        except InputError as error:
            if action == "start":
                form.add_error(None, str(error))
            else:
                messages.error(request, str(error))
        if not form.errors:
            return redirect("listeners", study.slug)
    context = {
        "study": study,
        "form": form,
        "may_change": may_change(request.user, study),
        "calls": calls_for_listeners(study).count(),
        "rounds": [(each, standing_of(each)) for each in study.rounds.reverse()],
        "open_round": rounds.open_round(study),
        "listeners": _listeners_of(study),
        "new_link": request.session.pop(f"{_NEW_LINK} {study.pk}", None),
    }
    return render(request, "listening/staff.html", context, status=400 if form.errors else 200)


def _act(request: HttpRequest, study: Study, action: str | None) -> None:
    name, current = request.POST.get("name", ""), rounds.open_round(study)
    known = invitations.named(study, name)
    if action == "invite" and known:
        raise InputError(f"There is already a listener called {known}. Give them a new link below.")
    if action in ("invite", "renew"):
        listener, path = invitations.invite(study, name)
        link = request.build_absolute_uri(path)
        request.session[f"{_NEW_LINK} {study.pk}"] = {"name": listener.name, "link": link}
    elif action == "remove" and known:
        invitations.end_access(known)
    elif action in ("draw", "close") and current and request.POST.get("round") == str(current.pk):
        (rounds.draw_sample if action == "draw" else rounds.close_round)(current)
    else:
        raise InputError("Nothing was changed: that page was out of date.")


def _listeners_of(study: Study) -> list[dict[str, object]]:
    secs = defaultdict[int, list[float]](list)
    labels = Label.objects.filter(listener__study=study).exclude(given_at=None)
    for listener, shown_at, given_at in labels.values_list("listener", "shown_at", "given_at"):
        secs[listener].append(((given_at or shown_at) - shown_at).total_seconds())
    return [
        {"listener": each, "labels": len(secs[each.pk]), "secs": median(secs[each.pk] or [0])}
        for each in study.listeners.all()
    ]
