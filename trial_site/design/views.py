"""The list of studies, and running one."""

import secrets

import tomli_w
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from dialogue.errors import InputError
from trial_site.analysis.main_comparison import main_comparison_of
from trial_site.calls import hold
from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.design import confirmations, lifecycle
from trial_site.design.forecast_form import forecast_context
from trial_site.design.preregistration import preregistration_of
from trial_site.design.rehearsal import discard_rehearsal, rehearsal_of
from trial_site.live.admission import obstacle
from trial_site.participants import prolific
from trial_site.store.database import one_at_a_time
from trial_site.studies import costs
from trial_site.studies import stale_forms as shown
from trial_site.studies.access import for_researchers, may_change, require_owner, studies_of
from trial_site.studies.models import Study
from trial_site.studies.sessions import remember
from trial_site.web.roles import for_staff


@for_staff
def study_list(request: HttpRequest) -> HttpResponse:
    studies = studies_of(request.user).filter(original=None).order_by("-created_at")
    counted = Call.objects.filter(stage__in=COUNTED_STAGES)
    rows = [
        (study, counted.filter(learner__arm__study=study).count(), *_rehearsal(study))
        for study in studies
    ]
    return render(request, "staff/studies.html", {"rows": rows})


def _rehearsal(study: Study) -> tuple[Study | None, int]:
    """With the number of its calls."""
    copy = Study.objects.filter(original=study).first()
    return copy, Call.objects.filter(participant__study=copy).count() if copy else 0


@for_researchers
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    if study.original:
        return redirect("study-settings", study.original.slug)
    path, own = reverse("study", args=[study.slug]), study.plan
    link = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    codes = (own.completion_code, own.no_consent_code, own.unusable_device_code)
    rehearsal, rehearsed_calls = _rehearsal(study)
    context = {
        "study": study,
        "plan": own,
        "link": f"{link}?{prolific.LINK_QUERY}" if own.platform == "prolific" else link,
        "codes": zip(("Completed", "No consent", "Unusable device"), codes, strict=True),
        "costs": costs.in_words(own),
        "places": costs.workers_needed(own, study.evaluating),
        "main": main_comparison_of(study),
        "is_public": bool(settings.PUBLIC_URL),
        "may_change": may_change(request.user, study),
        "may_delete": lifecycle.may_delete(study),
        "actions": lifecycle.possible_actions(study),
        "obstacle": obstacle(study),
        "hold": hold.hold_of(study),
        "rehearsal": rehearsal,
        "rehearsed_calls": rehearsed_calls,
        "shown": shown.stamp(study, _standing(study)),
    }
    return render(request, "staff/settings.html", context | forecast_context(request, study))


def _standing(study: Study) -> shown.Facts:
    return {
        "the study's state": [study.state, study.evaluating],
        "the pay or the total": costs.in_words(study.plan),
    }


@require_POST
@for_researchers
@shown.may_ask
def act(request: HttpRequest, study: Study) -> HttpResponse:
    require_owner(request, study)
    action, name = request.POST.get("action", ""), request.POST.get("username", "").strip()
    try:
        if action == "go_on":
            hold.go_on(study, request.POST.get("hold", ""))
            standing = f"It is {'still ' * (study.state == Study.State.PAUSED)}{study.state}."
            messages.success(
                request, f"The study goes on with version {study.behaviour_version}. {standing}"
            )
        elif action in ("share", "unshare"):
            _share(study, name, action == "share")
        else:
            _change(request, study, action)
            if action == "delete":
                messages.success(request, f"The draft '{study}' is deleted.")
                return redirect("staff")
    except InputError as error:
        messages.error(request, str(error))
    if not studies_of(request.user).filter(pk=study.pk).exists():
        messages.success(request, f"You are no longer a researcher of '{study}'.")
        return redirect("staff")
    return redirect("study-settings", study.slug)


def _change(request: HttpRequest, study: Study, action: str) -> None:
    with one_at_a_time():
        study.refresh_from_db()
        # A pause costs nothing, and whoever wants one wants it now.
        if action != "pause":
            shown.require_current(request, study, _standing(study))
        shown.confirm(request, confirmations.about_action(study, action))
        if action == "discard_rehearsal":
            discard_rehearsal(study)
        elif action == "delete":
            lifecycle.delete_draft(study)
        else:
            lifecycle.act(study, action)


def _share(study: Study, name: str, shared: bool) -> None:
    if not (user := User.objects.filter(username=name.replace("\0", ""), is_staff=True).first()):
        raise InputError(f"There is no staff user '{name}'. An admin can add one.")
    (study.researchers.add if shared else study.researchers.remove)(user)


@require_POST
@for_researchers
def preview(request: HttpRequest, study: Study) -> HttpResponse:
    """Each time as a new worker, in the rehearsal."""
    copy = rehearsal_of(study)
    made_up = f"preview{secrets.token_hex(8)}" if copy.plan.platform == "prolific" else ""
    remember(copy.participants.create(platform_id=made_up), request.session)
    return redirect("study", copy.slug)


@for_researchers
def preregistration(request: HttpRequest, study: Study) -> HttpResponse:
    text = preregistration_of(study) or f"'{study}' has no preregistration."
    return HttpResponse(text, "text/plain; charset=utf-8")


@for_researchers
def plan_file(request: HttpRequest, study: Study) -> HttpResponse:
    text = tomli_w.dumps(
        study.plan.model_dump(mode="json", exclude_none=True), multiline_strings=True
    )
    disposition = f'attachment; filename="{study.slug}.toml"'
    return HttpResponse(text, "application/toml", headers={"Content-Disposition": disposition})
