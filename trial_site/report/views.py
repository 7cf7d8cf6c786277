from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from dialogue.errors import InputError
from trial_site.report.bundle import bundle
from trial_site.studies.access import for_researchers
from trial_site.studies.models import Study


@for_researchers
def download(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        content, _ = bundle(study)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("dashboard", study.slug)
    headers = {"Content-Disposition": f'attachment; filename="{study.slug}-report.zip"'}
    return HttpResponse(content, "application/zip", headers=headers)
