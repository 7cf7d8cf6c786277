"""What a reply under way and the call that waits for it know of each other."""

import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress

from dialogue.errors import Outage, PartFailure, Unresponsive
from dialogue.responsiveness import stalled_secs

# An agent that lost more of its time than this, through no fault of its own, has not overrun.
_EXCUSING_SHARE = 0.2


class Cancelled(Exception):
    """Nobody wants the reply any more."""


class Progress:
    def __init__(self, limit_secs: float = 120.0, label: str = "The agent") -> None:
        self.limit_secs, self._label = limit_secs, label
        self._deadline, self._stalled_before = time.monotonic() + limit_secs, stalled_secs()
        self._cancelled: Future[None] = Future()
        # The outage that is being waited out, if any.
        self.trouble = ""
        self._last_trouble, self._troubled_secs = "", 0.0

    @property
    def secs_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.done()

    def cancel(self) -> None:
        """Any request under way is closed, and no other is made."""
        with suppress(InvalidStateError):
            self._cancelled.set_result(None)

    def on_cancel(self, stop: Callable[[], object]) -> None:
        self._cancelled.add_done_callback(lambda _: stop())

    def wait_out(self, trouble: str, spent_secs: float, wait_secs: float) -> None:
        """Between a try that met an outage, which took `spent_secs`, and the next."""
        self.trouble = self._last_trouble = trouble
        self._troubled_secs += spent_secs + wait_secs
        if wait_secs >= self.secs_left:
            raise Outage(trouble)
        wait([self._cancelled], wait_secs)

    def overrun(self) -> PartFailure | Outage:
        """Whose fault it is that the time is up."""
        excusing_secs = _EXCUSING_SHARE * self.limit_secs
        if (secs := stalled_secs() - self._stalled_before) > excusing_secs:
            return Unresponsive(f"Callroom stood still for {secs:.1f} s while a reply was due.")
        if self._troubled_secs > excusing_secs:
            return Outage(self._last_trouble)
        return PartFailure(f"{self._label} took longer than {self.limit_secs:g} s.")

    def __reduce__(self) -> tuple[object, ...]:
        """A part in another process gets the same time."""
        return Progress, (self.limit_secs, self._label)
