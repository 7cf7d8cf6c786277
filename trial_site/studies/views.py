from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from trial_site.studies.models import Study


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    return render(request, "home.html", {"demo": Study.objects.filter(slug="demo").first()})
