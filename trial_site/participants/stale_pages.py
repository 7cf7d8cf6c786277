"""A worker's page acts only for the participant whom it was drawn for.

Its forms carry their pseudonym in a hidden field, and its links in the query.
"""

from collections.abc import Callable
from functools import wraps

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from django.views.decorators.cache import never_cache

from trial_site.participants.answers import written
from trial_site.studies.models import Participant, Study
from trial_site.studies.sessions import find_participant, may_be_shared

_SOMEONE_ELSE = gettext_noop(
    "This browser has been used for another participant, and this page may not be theirs. "
    "To act for yourself, first open your own link to the study again."
)


def is_for_another(request: HttpRequest, study: Study, participant: Participant | None) -> bool:
    """A form that names nobody is taken only where it could not be anyone else's."""
    named = request.POST.get("participant", request.GET.get("participant"))
    if named is None:
        return request.method == "POST" and may_be_shared(study, request.session)
    return named != (participant.pseudonym if participant else "")


def someone_elses(request: HttpRequest, study: Study) -> HttpResponse:
    """It offers no way on, which would lead to the other participant's pages."""
    return _unchanged(request, study=study, reason=_(_SOMEONE_ELSE))


def stale(request: HttpRequest, participant: Participant, reason: str) -> HttpResponse:
    return _unchanged(request, study=participant.study, participant=participant, reason=reason)


def _unchanged(request: HttpRequest, **context: object) -> HttpResponse:
    """Say why nothing was changed, and give back what was typed."""
    context["written"] = written(request.POST)
    return render(request, "studies/stale.html", context, status=409)


def for_participant(
    view: Callable[..., HttpResponseBase | None],
) -> Callable[..., HttpResponseBase]:
    """A view that returns nothing sends them on to wherever they now stand."""

    @wraps(view)
    @never_cache
    def wrapped(request: HttpRequest, slug: str) -> HttpResponseBase:
        study = get_object_or_404(Study, slug=slug)
        participant = find_participant(study, request.session)
        if participant is None:
            return render(request, "studies/stranger.html", {"study": study}, status=403)
        if is_for_another(request, study, participant):
            return someone_elses(request, study)
        return view(request, participant) or redirect("study", slug)

    return wrapped
