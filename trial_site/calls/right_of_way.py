"""Work that gives way to a caller who is waiting for a reply."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from django.http import HttpRequest, HttpResponse

from trial_site.security import View

_PAGES_AT_ONCE = 2
# A page that is stuck must not hold up the others for longer.
_LONGEST_WAIT_SECS = 10
# About a third of the usual share of a busy core. With less, other work could starve it.
_NICENESS = 5


def few_pages_at_once(get_response: View) -> View:
    """Django gives each request a thread, so a crowd that arrives would starve the calls."""
    turns = threading.Semaphore(_PAGES_AT_ONCE)

    def middleware(request: HttpRequest) -> HttpResponse:
        holds = request.path.startswith("/s/") and turns.acquire(timeout=_LONGEST_WAIT_SECS)
        try:
            return get_response(request)
        finally:
            if holds:
                turns.release()

    return middleware


def _give_way() -> None:
    # Elsewhere, a priority belongs to the whole process.
    if sys.platform == "linux":
        os.nice(_NICENESS)


# For the rest of a reply, which is not needed until its beginning has been heard.
UNHURRIED = ThreadPoolExecutor(os.cpu_count(), "unhurried", _give_way)
