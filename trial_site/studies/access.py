"""Researchers see their own studies. Admins see all."""

from functools import wraps
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from trial_site.studies.models import DEMO, Study
from trial_site.web.roles import View, for_staff, require_admin


def studies_of(user: Any) -> QuerySet[Study]:
    if not (user.is_active and user.is_staff):
        return Study.objects.none()
    if user.is_superuser:
        return Study.objects.all()
    own = user.studies.values("pk")
    return Study.objects.filter(Q(pk__in=own) | Q(original__in=own) | Q(slug=DEMO))


def for_researchers(view: View) -> View:
    """The view gets the study that its URL names, if the user may see it."""

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
        return view(request, get_object_or_404(studies_of(request.user), slug=slug), **arguments)

    return for_staff(guarded)


def for_admins(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, study: Study, **arguments: Any) -> HttpResponseBase:
        require_admin(request)
        return view(request, study, **arguments)

    return for_researchers(guarded)


def may_change(user: Any, study: Study) -> bool:
    """Every researcher may look at the demo, but it is the admins'."""
    return study.slug != DEMO or user.is_superuser


def require_owner(request: HttpRequest, study: Study) -> None:
    if not may_change(request.user, study):
        require_admin(request)
