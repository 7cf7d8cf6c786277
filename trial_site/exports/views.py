from collections.abc import AsyncIterator

from asgiref.sync import sync_to_async
from django import forms
from django.core.files import File
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dialogue.errors import InputError
from trial_site.celery import wake
from trial_site.exports.jobs import export_name, remove
from trial_site.exports.selection import STATUSES, Selection
from trial_site.operations.models import Job
from trial_site.studies.access import for_admins
from trial_site.studies.models import Study

_CHUNK_BYTES = 1 << 20
_PLAIN = [("jsonl", "JSONL"), ("csv", "CSV")]


class _ExportForm(forms.Form):
    format = forms.ChoiceField(choices=[*_PLAIN, ("dstc2", "DSTC2"), ("convlab", "ConvLab-3")])
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    arms = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    statuses = forms.MultipleChoiceField(
        label="Participants",
        choices=[(each, each.capitalize()) for each in STATUSES],
        widget=forms.CheckboxSelectMultiple,
    )
    audio = forms.BooleanField(label="With recordings", required=False)
    for_publication = forms.BooleanField(
        required=False, help_text="Only voices whose owners agreed, and no free-text answers."
    )
    include_bots = forms.BooleanField(label="With bots and previews", required=False)
    include_uncounted = forms.BooleanField(label="With faults and silent calls", required=False)


@for_admins
def exports(request: HttpRequest, study: Study) -> HttpResponse:
    arms = list(study.arms.values_list("name", flat=True))
    initial = {"arms": arms, "statuses": STATUSES, "for_publication": True}
    form = _ExportForm(request.POST or None, initial=initial, label_suffix="")
    form.fields["arms"].choices = [(name, name) for name in arms]  # type: ignore[attr-defined]
    if study.plan.has_scenarios:
        form.fields["format"].choices = _PLAIN  # type: ignore[attr-defined]
    if study.is_rehearsal:
        del form.fields["include_bots"]
    held = study.jobs.filter(kind=Job.Kind.EXPORT)
    if form.is_valid():
        selection = Selection(**form.cleaned_data)
        try:
            selection.check(study)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            arguments = selection.model_dump(mode="json")
            # A double click asks once.
            if not any(job.is_pending for job in held.filter(arguments=arguments)):
                job = study.jobs.create(
                    kind=Job.Kind.EXPORT, arguments=arguments, owner_id=request.user.pk
                )
                wake("run_job", job.pk)
            return redirect(request.path)
    context = {"study": study, "form": form, "jobs": held.order_by("-pk")}
    return render(request, "staff/exports.html", context)


@for_admins
def export_file(
    request: HttpRequest, study: Study, job_id: int
) -> HttpResponse | StreamingHttpResponse:
    job = get_object_or_404(study.jobs, pk=job_id, kind=Job.Kind.EXPORT)
    if request.method == "POST":
        remove(job)
        return redirect("exports", study.slug)
    return download(job, f"{export_name(job)}.tar.gz", "application/gzip")


def download(job: Job, name: str, media_type: str) -> StreamingHttpResponse:
    if not (job.file and default_storage.exists(job.file)):
        raise Http404
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Length": str(default_storage.size(job.file)),
    }
    chunks = _chunks(default_storage.open(job.file))
    return StreamingHttpResponse(chunks, media_type, headers=headers)


async def _chunks(file: File) -> AsyncIterator[bytes]:
    """Under ASGI, Django would read an ordinary file into memory whole."""
    with file:
        while chunk := await sync_to_async(file.read)(_CHUNK_BYTES):
            yield chunk
