"""A large study's figures take seconds. Its pages show the latest, while the next are made."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from trial_site.calls.models import Call
from trial_site.privacy.held_exports import erasures
from trial_site.studies.models import Study
from trial_site.web.priorities import give_way

Context = dict[str, Any]
# The dashboard of so many calls takes about 0.6 s.
MOST_CALLS_AT_ONCE = 10_000
# Figures stand for this many times as long as they took, so that callers keep most of the server.
_REST = 5
_PAGES_KEPT = 16
_POOL = ThreadPoolExecutor(1, "figures", give_way)
_LOCK = threading.Lock()


@dataclass(frozen=True)
class _Made:
    context: Context
    begun_at: datetime
    stands_until: datetime


@dataclass
class _Page:
    latest: _Made | None = None
    next: Future[_Made] | None = None

    def bring_up_to_date(self, figures: Callable[[], Context]) -> None:
        if self.next and self.next.done():
            made, self.next = self.next, None
            self.latest = made.result()
        if not (self.next or (self.latest and timezone.now() < self.latest.stands_until)):
            self.next = _POOL.submit(_make, figures)


@lru_cache(maxsize=_PAGES_KEPT)
def _page(*key: object) -> _Page:
    return _Page()


def _make(figures: Callable[[], Context]) -> _Made:
    begun_at = timezone.now()
    try:
        context = figures()
    finally:
        connection.close()
    return _Made(context, begun_at, begun_at + (1 + _REST) * (timezone.now() - begun_at))


def render_figures(
    request: HttpRequest, study: Study, template: str, figures: Callable[[], Context], rest: Context
) -> HttpResponse:
    """What `figures` gives is shown to all who may see this address."""
    rest |= {"study": study, "excluded": study.participants.exclude(excluded_for="").count()}
    if not Call.objects.filter(learner__arm__study=study).order_by()[MOST_CALLS_AT_ONCE:].exists():
        return render(request, template, figures() | rest)
    # No figure is shown once staff or a worker have made a decision that it lacks.
    decided = (erasures(study), rest["excluded"], study.state, study.evaluating)
    with _LOCK:
        page = _page(request.get_full_path(), study.created_at, *decided)
        page.bring_up_to_date(figures)
        latest, is_updating = page.latest, bool(page.next)
    if not latest:
        return render(request, "dashboard/working.html", rest)
    age = {"figures_at": latest.begun_at, "is_updating": is_updating}
    return render(request, template, latest.context | rest | age)
