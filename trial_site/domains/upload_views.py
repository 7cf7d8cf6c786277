"""Uploading a table, and correcting what is proposed from it."""

from pathlib import Path
from typing import Any, get_args

from django.contrib import messages
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.text import slugify

from callroom.parts import catalogue
from dialogue.acts import NAME
from dialogue.domains.building import ReadingChoice
from dialogue.domains.wording import Kind
from dialogue.errors import InputError
from trial_site.celery import wake
from trial_site.domains import jobs
from trial_site.domains.adding import check_name
from trial_site.operations.models import Job
from trial_site.web.roles import for_staff
from trial_site.web.text import plain_text

KIND_NAMES = {
    "words": "Words",
    "yes_no": "Yes or no",
    "list": "A list",
    "scale": "A scale",
    "amount": "An amount",
    "hours": "Hours",
    "date": "A date",
    "phone": "A phone number",
    "postcode": "A postcode",
    "address": "An address",
    "link": "A link",
    "text": "Long text",
    "internal": "An id or a code",
}
_READING = get_args(ReadingChoice)


@for_staff
def domain_list(request: HttpRequest) -> HttpResponse:
    if upload := request.FILES.get("table"):
        # A name goes into links. Without `casefold`, its ß would be dropped.
        stem = slugify(Path(upload.name or "").stem.casefold())[:50]
        name = request.POST.get("name", "").strip() or stem or "table"
        try:
            _check_new(name)
        except InputError as error:
            messages.error(request, str(error))
        else:
            return take_upload(request, upload, name, update=False)
    context = {"names": catalogue.domain_names(), "jobs": _uploads(request).order_by("-pk")}
    return render(request, "staff/domains.html", context)


def _uploads(request: HttpRequest) -> QuerySet[Job]:
    return Job.objects.filter(kind=Job.Kind.DOMAIN, owner=request.user.pk).exclude(file="")


def take_upload(
    request: HttpRequest, upload: UploadedFile, name: str, update: bool
) -> HttpResponse:
    given = Path(upload.name or "")
    stem = slugify(given.stem, allow_unicode=True)[:50] or "table"
    stored = f"uploads/{stem}.{slugify(given.suffix)[:8]}"
    job = Job.objects.create(
        kind=Job.Kind.DOMAIN,
        state=Job.State.DRAFT,
        owner_id=request.user.pk,
        file=default_storage.save(stored.rstrip("."), upload),
        # Once a domain is made, its next table updates it.
        arguments={"name": name, "choices": {}, "made": update, "rows": jobs.rows_of(name)},
    )
    return redirect("domain-columns", job.pk)


def _check_new(name: str) -> None:
    """Every researcher shares the domains, so the page replaces nobody else's."""
    if name in catalogue.domain_names():
        raise InputError(f"There is a domain '{name}' already. Choose another name.")
    check_name(name, replace=False)


@for_staff
def choose_columns(request: HttpRequest, job_id: int) -> HttpResponse:
    if not (job := _uploads(request).filter(pk=job_id).first()):
        messages.error(request, "That upload has been removed, or is not yours.")
        return redirect("domains")
    if "remove" in request.POST and not job.is_pending:
        jobs.remove_upload(job)
        stays = " The domain stays as it is." * bool(job.arguments.get("made"))
        messages.success(request, f"The upload is removed.{stays}")
        return redirect("domains")
    outdated = not job.is_pending and jobs.is_outdated(job)
    if job.is_pending or outdated or (job.state == Job.State.DONE and "change" not in request.GET):
        if request.method == "POST" and not job.is_pending:
            messages.error(request, "Nothing was changed: that page was out of date.")
        return render(request, "staff/domain_training.html", {"job": job, "outdated": outdated})
    reading_shown = [job.arguments["choices"].get(key, "") for key in _READING]
    if request.method == "POST":
        job.arguments["choices"] = _corrected(job.arguments["choices"], request.POST)
        job.save(update_fields=["arguments"])
    choices = job.arguments["choices"]
    context = {"job": job, "error": job.message, "choices": choices, "kinds": KIND_NAMES}
    try:
        context |= jobs.described(job)
        if "make" in request.POST and "preview" in context:
            if reading_shown != [choices.get(key, "") for key in _READING]:
                raise InputError("The table was read again. Check it, and then make the domain.")
            return _queue(job)
    except InputError as error:
        context["error"] = str(error)
    return render(request, "staff/domain_columns.html", context)


def _corrected(before: dict[str, Any], form: QueryDict) -> dict[str, Any]:
    """A field that is left as it was shown is no correction, so it follows the next proposal."""
    choices: dict[str, Any] = before | {key: plain_text(form.get(key, ""), 200) for key in _READING}
    if not (shown := form.getlist("column")):
        return choices
    choices |= {
        "shown": shown,
        "search": form.getlist("search"),
        "ask": [NAME, *form.getlist("ask")],
    }
    if form.get("noun") != form.get("shown-noun"):
        choices["noun"] = plain_text(form.get("noun", ""), 50)

    def changed(field: str) -> dict[str, str]:
        places = enumerate(shown)
        pairs = (
            (c, form.get(f"{field}-{n}", ""), form.get(f"shown-{field}-{n}", "")) for n, c in places
        )
        return {
            column: plain_text(now, 2000)
            for column, now, was in pairs
            if now.strip() and now != was
        }

    kinds = {column: kind for column, kind in changed("kind").items() if kind in get_args(Kind)}
    orders = {
        c: [v.strip() for v in text.split("<") if v.strip()] for c, text in changed("order").items()
    }
    # What a yes means is no name for a column of another kind.
    spoken = {c: words for c, words in choices.get("spoken", {}).items() if c not in kinds}
    return choices | {
        "kinds": choices.get("kinds", {}) | kinds,
        "orders": choices.get("orders", {}) | orders,
        "spoken": spoken | {column: words[:80] for column, words in changed("spoken").items()},
    }


def _queue(job: Job) -> HttpResponse:
    if job.arguments["choices"].get("shown") and not job.arguments["choices"]["search"]:
        raise InputError("Tick at least one column to search by.")
    if not job.arguments.get("made"):
        _check_new(job.arguments["name"])
    job.state, job.message, job.progress = Job.State.QUEUED, "", 0
    job.save()
    wake("run_job", job.pk)
    return redirect("domain-columns", job.pk)
