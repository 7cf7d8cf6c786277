"""Work that gives way to a caller who is waiting for a reply."""

import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from trial_site.web.security import View

_PAGES_AT_ONCE = 2
# A page that is stuck must not hold up the others for longer.
_LONGEST_WAIT_SECS = 10
# About a third of the usual share of a busy core. With less, other work could starve it.
_NICENESS = 5


@dataclass
class _Turn:
    turns: threading.Semaphore
    is_held: bool = False

    def take(self) -> None:
        self.is_held = self.turns.acquire(timeout=_LONGEST_WAIT_SECS)

    def give_up(self) -> None:
        if self.is_held:
            self.is_held = False
            self.turns.release()


_TURN: ContextVar[_Turn | None] = ContextVar("turn", default=None)


def few_pages_at_once(get_response: View) -> View:
    """Django gives each request a thread, so a crowd that arrives would starve the calls."""
    turns = threading.Semaphore(_PAGES_AT_ONCE)

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/s/"):
            return get_response(request)
        turn = _Turn(turns)
        before = _TURN.set(turn)
        try:
            turn.take()
            return get_response(request)
        finally:
            turn.give_up()
            _TURN.reset(before)

    return middleware


@contextmanager
def out_of_turn() -> Iterator[None]:
    """For a page that waits on something else. Other pages are served meanwhile."""
    if turn := _TURN.get():
        turn.give_up()
    yield
    if turn:
        turn.take()


def give_way() -> None:
    # Elsewhere, a priority belongs to the whole process.
    if sys.platform == "linux":
        os.nice(_NICENESS)


# For the rest of a reply, which is not needed until its beginning has been heard.
LOW_PRIORITY_POOL = ThreadPoolExecutor(os.cpu_count(), "low-priority", give_way)
