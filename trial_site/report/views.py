from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from trial_site.exports.views import download
from trial_site.operations.models import Job
from trial_site.report.jobs import ask_for_report
from trial_site.studies.access import for_researchers
from trial_site.studies.models import Study


@for_researchers
def report(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        ask_for_report(study, request.user.pk)
        return redirect(request.path)
    job = study.jobs.filter(kind=Job.Kind.REPORT).last()
    return render(request, "staff/paper_report.html", {"study": study, "job": job})


@for_researchers
def report_file(request: HttpRequest, study: Study, job_id: int) -> HttpResponseBase:
    if job := study.jobs.filter(pk=job_id, kind=Job.Kind.REPORT).exclude(file="").first():
        return download(job, f"{study.slug}-report.zip", "application/zip")
    # A newer one has taken its place, or an erasure removed it. The page says which.
    return redirect("paper-report", study.slug)
