"""A worker's pages are in their study's language, whatever their browser asks for."""

from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve

from dialogue.languages.language import ENGLISH
from trial_site.calls.models import Call
from trial_site.store.database import OUTAGES
from trial_site.studies.models import Study
from trial_site.studies.sessions import latest_participant
from trial_site.web.security import View
from trial_site.web.translation import in_language


def in_studys_language(get_response: View) -> View:
    """It goes before whatever may answer with an error page."""

    def middleware(request: HttpRequest) -> HttpResponse:
        code = None
        with suppress(*OUTAGES):
            code = _language_at(request)
        if not code:
            return get_response(request)
        with in_language(code):
            return get_response(request)

    return middleware


def _language_at(request: HttpRequest) -> str | None:
    """None for staff pages."""
    _, kind, name, *_ = f"{request.path_info}//".split("/")
    if kind == "s" and name.isprintable():
        return _language_of(slug=name)
    if kind != "calls":
        return None
    with suppress(Resolver404):
        calls = Call.objects.filter(pk=resolve(request.path_info).kwargs["call_id"])
        if code := _language_of(pk__in=calls.values("participant__study")):
            return code
    # The call may have been erased.
    participant = latest_participant(request.session)
    return participant.study.plan.language if participant else None


def _language_of(**which: object) -> str | None:
    for code in Study.objects.filter(**which).values_list("definition__language", flat=True):
        return code or ENGLISH.code
    return None
