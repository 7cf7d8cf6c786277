"""A worker's tabs go on working when someone signs in to the staff pages, or out, beside them.

Django then gives the browser a new CSRF secret, and may empty its session.
"""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CsrfViewMiddleware

from trial_site.studies import sessions
from trial_site.web.security import View

_SIGN_INS = ("sign-in", "admin:login", "admin:logout")
_WORKERS_PAGES = ("/s/", "/calls/")
_EARLIER_SECRETS, _MOST_KEPT = "earlier_csrf_secrets", 5
_BEFORE = "callroom.worker_before_sign_in"


class KeepWorkersTabs:
    """It goes before Django's CSRF middleware, and after its session middleware."""

    def __init__(self, get_response: View) -> None:
        self.get_response, self.csrf = get_response, CsrfViewMiddleware(get_response)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if worker := request.META.get(_BEFORE):
            request.session.update(worker)
            sessions.keep_for_long(request.session)
        return response

    def process_view(self, request: HttpRequest, *view: Any) -> None:
        if request.resolver_match and request.resolver_match.view_name in _SIGN_INS:
            _note_worker(request)
        elif request.method == "POST" and request.path.startswith(_WORKERS_PAGES):
            self._try_earlier_secrets(request, *view)

    def _try_earlier_secrets(self, request: HttpRequest, *view: Any) -> None:
        """Staff pages take none of them. Django does not check again a request that has passed."""
        for secret in request.session.get(_EARLIER_SECRETS, []):
            if not self.csrf.process_view(request, *view):
                return
            request.COOKIES[settings.CSRF_COOKIE_NAME] = secret


def _note_worker(request: HttpRequest) -> None:
    if worker := sessions.workers_part(request.session):
        secrets = [request.META.get("CSRF_COOKIE"), *request.session.get(_EARLIER_SECRETS, [])]
        kept = list(dict.fromkeys(filter(None, secrets)))[:_MOST_KEPT]
        request.META[_BEFORE] = worker | {_EARLIER_SECRETS: kept}
