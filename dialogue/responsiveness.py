"""How long this process has stood still, so that no part is blamed for that time."""

import os
import threading
import time
from functools import cache

_TICK_SECS = 0.1
# A busy machine wakes a thread this late, and still serves its calls.
_LATE_SECS = 0.5


class _Watch:
    def __init__(self) -> None:
        self._last = (time.monotonic(), 0.0)
        threading.Thread(target=self._tick, daemon=True, name="responsiveness").start()

    def reading(self) -> tuple[float, float]:
        """Now, and the time lost so far. Another thread may be the first to wake from a stall."""
        (ticked_at, lost_secs), now = self._last, time.monotonic()
        return now, lost_secs + (now - ticked_at) * (now - ticked_at > _LATE_SECS)

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_SECS)
            self._last = self.reading()


@cache
def _watch(process: int) -> _Watch:
    return _Watch()


def stalled_secs() -> float:
    """In all, since this was first asked."""
    return _watch(os.getpid()).reading()[1]
