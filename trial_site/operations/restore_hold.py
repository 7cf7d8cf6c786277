"""Until a restore is confirmed, the site admits nobody and pays nothing."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin

from trial_site.operations.models import UnconfirmedRestore
from trial_site.studies.sessions import latest_participant

_ADMITTING = ("study", "consent", "try-again", "start-call", "preview")
_PAYING = ("payments", "prolific")
# The backup may know the password of someone who has since been removed.
_SIGNING_IN = "admin:login"


def unconfirmed_restore() -> UnconfirmedRestore | None:
    return UnconfirmedRestore.objects.first()


class RestoreHold(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        # For the staff pages' banner. A template calls it, so other requests pay for no query.
        request.unconfirmed_restore = unconfirmed_restore  # type: ignore[attr-defined]
        name = request.resolver_match and request.resolver_match.view_name
        if name not in (*_ADMITTING, *_PAYING, _SIGNING_IN) or not unconfirmed_restore():
            return None
        who = latest_participant(request.session)
        staff_page = request.user.is_staff and name in (*_PAYING, "preview")
        template = "staff/restored.html" if staff_page else "restored.html"
        context = {"participant": who, "signing_in": name == _SIGNING_IN}
        response = render(request, template, context, status=503)
        add_never_cache_headers(response)
        return response
