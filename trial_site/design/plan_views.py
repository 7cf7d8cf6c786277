"""Making a study from the form or a file, and editing its plan."""

from pathlib import PureWindowsPath
from typing import Any

import tomli_w
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dialogue.errors import InputError
from trial_site.design import confirmations, lifecycle
from trial_site.design.creation import create_study, new_plan
from trial_site.design.designs import design_facts, designs_of, with_design
from trial_site.design.forecast import STAND_INS, Forecast
from trial_site.design.forms import StudyForm, as_drawn, as_new, blank_plan, label_of, lock_of
from trial_site.design.questionnaire_forms import reads_questionnaire_files
from trial_site.design.scenario_studies import reads_scenario_file
from trial_site.participants.earnings import workers
from trial_site.questionnaires import sources
from trial_site.studies import plan
from trial_site.studies import stale_forms as shown
from trial_site.studies.access import for_researchers, require_owner, studies_of
from trial_site.studies.models import Study
from trial_site.studies.plan_settings import StudyPlan
from trial_site.studies.setting import Lock
from trial_site.web.roles import for_staff
from trial_site.web.text import plain_text

_LOCK = "whether a real call has been made"


@for_staff
@reads_questionnaire_files
@reads_scenario_file
@shown.may_ask
def new_study(request: HttpRequest) -> HttpResponse:
    initial, source = blank_plan(), request.GET.get("preset", "")
    if source in plan.PRESETS:
        initial |= plan.preset(source)
    initial["domain"] = request.GET.get("domain", initial["domain"])
    if slug := plain_text(request.GET.get("clone", "")):
        initial = as_new(get_object_or_404(studies_of(request.user), slug=slug).plan)
    from_file = "file" in request.FILES or "file" in request.POST
    form = StudyForm(None if from_file else request.POST or None, initial)
    if _asks_for_forecast(request) and not from_file:
        return render(request, "staff/study_form.html", _with_forecast(request, form))
    if request.method == "POST":
        try:
            # A question's page cannot send a file again, so it carries the text.
            wanted, carried = _from_files(request) if from_file else (new_plan(form.plan), {})
            shown.confirm(request, confirmations.about_creating(wanted), **carried)
            study = create_study(wanted)
        except InputError as error:
            _show(request, form, error)
        else:
            study.researchers.add(request.user.pk or 0)
            return redirect("study-settings", study.slug)
    return render(request, "staff/study_form.html", {"form": form})


def _asks_for_forecast(request: HttpRequest) -> bool:
    return "forecast" in request.POST or "design" in request.POST


def _with_forecast(request: HttpRequest, form: StudyForm) -> dict[str, Any]:
    try:
        wanted = form.plan(**STAND_INS)
        if key := request.POST.get("design"):
            form = form.changed_to(wanted, with_design(wanted, key))
            wanted = form.plan(**STAND_INS)
        forecast = Forecast(wanted)
        designs = designs_of(forecast)
    except InputError as error:
        _show(request, form, error)
        return {"form": form}
    return {"form": form, "forecast": forecast, "designs": designs, "used_design": bool(key)}


def _from_files(request: HttpRequest) -> tuple[StudyPlan, dict[str, str]]:
    """It reads only the files that were sent, and never one of the server's."""
    uploads = request.FILES.getlist("file")
    sent = {each.name or "": each.read(sources.MAX_NAMED_BYTES + 1) for each in uploads}
    text = request.POST.get("file", "").replace("\r\n", "\n")
    content = _study_file_among(sent) if sent else text.encode()

    def read(path: str) -> bytes:
        return sent.get(PureWindowsPath(path).name) or sources.no_files(path)

    wanted = new_plan(lambda: plan.read_plan(content, read))
    if len(sent) < 2:
        return wanted, {"file": content.decode("utf-8-sig")}
    return wanted, {"file": tomli_w.dumps(wanted.model_dump(mode="json", exclude_none=True))}


def _study_file_among(sent: dict[str, bytes]) -> bytes:
    """It is the one that names the others."""
    naming = [
        content
        for own, content in sent.items()
        if len(sent) == 1 or any(name.encode() in content for name in sent if name != own)
    ]
    if len(naming) != 1:
        raise InputError("Send one study file, with only the files that it names.")
    return naming[0]


@for_researchers
@reads_questionnaire_files
@reads_scenario_file
@shown.may_ask
def edit(request: HttpRequest, study: Study) -> HttpResponse:
    if study.original:
        return redirect("edit-study", study.original.slug)
    require_owner(request, study)
    form, facts = _form_for(study, request.POST or None), _facts(study)
    planning = {}
    if request.method == "POST":
        try:
            shown.require_current(request, study, facts)
            if _asks_for_forecast(request):
                planning = _with_forecast(request, form)
            else:
                _save(request, study, form)
                messages.success(request, "The settings are saved.")
                return redirect("study-settings", study.slug)
        except shown.Stale as error:
            form, facts = _with_edits_kept(request, study, error), _facts(study)
        except InputError as error:
            _show(request, form, error)
    context = {"form": form, "study": study, "shown": shown.stamp(study, facts)}
    return render(request, "staff/study_form.html", context | planning)


@require_POST
@for_researchers
@shown.may_ask
def use_design(request: HttpRequest, study: Study) -> HttpResponse:
    """From a row of the planner on the settings page."""
    require_owner(request, study)

    def approve(current: Study) -> None:
        shown.require_current(request, current, design_facts(current))
        shown.confirm(request, confirmations.about_revising(current, wanted))

    try:
        shown.require_current(request, study, design_facts(study))
        resized = with_design(study.plan, request.POST.get("design", ""))
        wanted = plan.parse_plan(resized.model_dump(mode="json"), stored=study.plan)
        lifecycle.revise(study, wanted, approve)
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, "The study now has that design.")
    return redirect("study-settings", study.slug)


def _save(request: HttpRequest, study: Study, form: StudyForm) -> None:
    wanted = typed = form.plan()
    if request.POST.get("choice") == "new_reward":
        wanted = typed.model_copy(update={"prolific_reward": typed.pay})

    def approve(current: Study) -> None:
        shown.require_current(request, current, _facts(current))
        shown.confirm(request, confirmations.about_revising(current, typed))

    lifecycle.revise(study, wanted, approve)


def _locks(study: Study, called: bool) -> frozenset[Lock]:
    if called:
        return frozenset(Lock) - {Lock.NEVER}
    reached = {Lock.OPENING: study.preregistered_at, Lock.CONSENT: workers(study).exists()}
    return frozenset({Lock.CREATION, *filter(reached.get, reached)})


def _form_for(study: Study, data: QueryDict | None, **typed: Any) -> StudyForm:
    locks = _locks(study, bool(study.locked_at))
    return StudyForm(data, as_drawn(study.plan) | typed, study.plan, locks)


def _called(name: str) -> str:
    return f"“{label_of(name)}”"


def _facts(study: Study) -> shown.Facts:
    settings = {_called(name): value for name, value in as_drawn(study.plan).items()}
    return settings | {_LOCK: bool(study.locked_at)}


def _with_edits_kept(request: HttpRequest, study: Study, why: shown.Stale) -> StudyForm:
    """The newer settings, under whatever was typed in the stale form and may still change."""
    study.refresh_from_db()
    try:
        facts = shown.facts_shown(request, study)
    except shown.Stale:
        messages.error(request, str(why))
        return _form_for(study, None)
    drawn = {name: facts.get(_called(name), value) for name, value in as_drawn(study.plan).items()}
    edits = StudyForm(
        request.POST, drawn, study.plan, _locks(study, bool(facts.get(_LOCK)))
    ).edits()
    lost = [name for name in edits if lock_of(name) in _locks(study, bool(study.locked_at))]
    kept = {name: value for name, value in edits.items() if name not in lost}
    lines = [str(why), "The form now has the newer settings."]
    if kept:
        lines.append(
            f"It keeps what you typed for {', '.join(map(_called, kept))}. Check and save."
        )
    if lost:
        lines.append(f"Locked now, and so not kept: {', '.join(map(_called, lost))}.")
    messages.error(request, "\n".join(lines))
    return _form_for(study, None, **kept)


def _show(request: HttpRequest, form: StudyForm, error: InputError) -> None:
    if isinstance(error, shown.Cancelled):
        messages.info(request, "Nothing is saved yet.")
    elif isinstance(error, plan.Mistakes) and form.settings.is_bound:
        messages.error(request, f"Nothing was saved.\n{form.show(error)}")
    else:
        messages.error(request, f"Nothing was saved.\n{error}")
