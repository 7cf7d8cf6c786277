"""Uploading a table, correcting what is proposed from it, and trying the result in a chat."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.contrib import messages
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify

from dialogue.acts import NAME, TextHypothesis
from dialogue.domains import columns
from dialogue.domains.glossary import glossary_entry
from dialogue.domains.importing import Choices, import_table, propose
from dialogue.errors import InputError
from dialogue.generation import greeting
from dialogue.state import MAX_TURNS, State
from dialogue.system import DialogueSystem
from policy.baselines import HandWritten
from trial_site import catalogue
from trial_site.calls.protocol import MAX_TEXT_CHARACTERS
from trial_site.celery import wake
from trial_site.domains.adding import check_name
from trial_site.domains.jobs import uploaded_table
from trial_site.operations.models import Job
from trial_site.roles import for_staff
from trial_site.studies.answers import plain_text

# The choices that decide how the file is read.
_READING = ("sheet", "name_column", "encoding")


@for_staff
def domain_list(request: HttpRequest) -> HttpResponse:
    if upload := request.FILES.get("table"):
        given = Path(upload.name or "")
        name = request.POST.get("name", "").strip() or slugify(given.stem)[:50] or "table"
        try:
            _check_new(name)
        except InputError as error:
            messages.error(request, str(error))
        else:
            stored = f"uploads/{slugify(given.stem)[:50] or 'table'}.{slugify(given.suffix)[:8]}"
            job = Job.objects.create(
                kind=Job.Kind.DOMAIN,
                state=Job.State.DRAFT,
                owner_id=request.user.pk,
                file=default_storage.save(stored.rstrip("."), upload),
                arguments={"name": name, "choices": {}},
            )
            return redirect("domain-columns", job.pk)
    jobs = Job.objects.filter(kind=Job.Kind.DOMAIN, owner=request.user.pk).order_by("-pk")
    context = {"names": catalogue.domain_names(), "jobs": jobs}
    return render(request, "staff/domains.html", context)


def _check_new(name: str) -> None:
    """Every researcher shares the domains, so the page replaces nobody else's."""
    if name in catalogue.domain_names():
        raise InputError(f"There is a domain '{name}' already. Choose another name.")
    check_name(name, replace=False)


@for_staff
def choose_columns(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id, kind=Job.Kind.DOMAIN, owner=request.user.pk)
    if job.is_pending or (job.state == Job.State.DONE and "change" not in request.GET):
        return render(request, "staff/domain_training.html", {"job": job})
    if "remove" in request.POST:
        default_storage.delete(job.file)
        job.delete()
        return redirect("domains")
    given, context = job.arguments["choices"], {"job": job, "error": job.message}
    if "reread" in request.POST:
        given = {key: plain_text(request.POST.get(key, ""), 200) for key in _READING}
        job.arguments["choices"] = given
        job.save()
    try:
        with uploaded_table(job) as path:
            if "make" in request.POST:
                given = _chosen(request, given)
                context |= _proposal(job, path, Choices(**given))
                return _queue(job, path, given)
            context |= _proposal(job, path, Choices(**given))
    except InputError as error:
        context["error"] = str(error)
    return render(request, "staff/domain_columns.html", context | {"choices": given})


def _chosen(request: HttpRequest, before: dict[str, str]) -> dict[str, Any]:
    form = request.POST
    spoken = zip(form.getlist("column"), form.getlist("spoken"), strict=False)
    choices = Choices(
        search=form.getlist("search"),
        ask=[NAME, *form.getlist("ask")],
        noun=plain_text(form.get("noun", ""), 50),
        spoken={column: plain_text(words, 80) for column, words in spoken if words.strip()},
    )
    return asdict(choices) | {key: before.get(key, "") for key in _READING}


def _queue(job: Job, path: Path, given: dict[str, Any]) -> HttpResponse:
    choices = Choices(**given)
    if not choices.search:
        raise InputError("Tick at least one column to search by.")
    if not job.arguments.get("made"):
        _check_new(job.arguments["name"])
    with TemporaryDirectory() as scratch:
        import_table(path, Path(scratch, job.arguments["name"]), choices)
    job.arguments["choices"], job.state, job.message, job.progress = given, Job.State.QUEUED, "", 0
    job.save()
    wake("run_job", job.pk)
    return redirect("domain-columns", job.pk)


def _proposal(job: Job, path: Path, choices: Choices) -> dict[str, object]:
    table, specification = propose(job.arguments["name"], path, choices)
    described = []
    for column in (each for each in table.columns if each != NAME):
        cells = columns.cells(table, column)
        wording = glossary_entry(column) | specification.slots.get(column, {})
        described.append(
            {
                "name": column,
                "search": column in specification.search,
                "ask": column in (specification.ask or ()),
                "yes_no": "yes_no" in wording,
                "spoken": wording["yes_no"]["holds"] if "yes_no" in wording else wording["label"],
                "values": list(dict.fromkeys(cells)),
                "missing": len(table.rows) - len(cells),
            }
        )
    return {"table": table, "columns": described, "noun": next(iter(specification.nouns), "")}


@for_staff
def chat(request: HttpRequest, name: str) -> HttpResponse:
    """The page carries the lines so far, and the same lines always get the same replies."""
    if name not in catalogue.domain_names():
        raise Http404
    try:
        files = catalogue.own_folder(name).glob("*")
        system = _system(name, tuple(path.stat().st_mtime for path in files))
    except InputError as error:
        messages.error(request, str(error))
        return redirect("domains")
    lines = [plain_text(line, MAX_TEXT_CHARACTERS) for line in request.POST.getlist("line")]
    state, turns = State(), []
    for line in filter(None, lines[-2 * MAX_TURNS :]):
        turns.append(answer := system.answer(state, [TextHypothesis(line, 1.0)]))
        state = State() if answer.exchange.ends_call else answer.exchange.state
    context = {"domain": system.domain, "greeting": greeting(system.domain).text, "turns": turns}
    return render(request, "staff/domain_chat.html", context)


@lru_cache(maxsize=4)
def _system(name: str, changed: tuple[float, ...]) -> DialogueSystem:
    domain = catalogue.find_domain(name)
    return DialogueSystem(domain, catalogue.find_understanding(domain), HandWritten())
