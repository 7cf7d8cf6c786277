"""An agent's reply, written in a thread of its own so that no other call waits for it."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from dialogue.agents.interface import AgentTurn, ModelRequest
from dialogue.agents.system import AgentSystem
from dialogue.errors import Outage, PartFailure

# A request ends itself at the limit, and knows best why. This is for whatever else is slow.
_GRACE_SECS = 2.0


class AgentReply:
    def __init__(
        self,
        system: AgentSystem,
        given: AgentTurn,
        wake: Callable[[], None],
        record: Callable[[Sequence[ModelRequest]], None],
    ) -> None:
        """Its thread calls `wake` when there is news, and `record` once, however the reply ends."""
        self._system, self.given, self._wake, self._record = system, given, wake, record
        self.sentences: deque[str] = deque()
        self._error: PartFailure | Outage | None = None
        self._is_written = False
        self._is_wanted, self._is_begun = True, False
        threading.Thread(target=self._write, daemon=True).start()

    def is_whole(self) -> bool:
        """Whether every sentence has been taken. It raises what went wrong, if anything did."""
        if not self._is_written and self.given.progress.secs_left < -_GRACE_SECS:
            self.cancel()
            raise self.given.progress.overrun()
        if not self._is_written or self.sentences:
            return False
        if self._error:
            raise self._error
        return True

    def drop(self) -> None:
        """The call goes on without it. One that is under way is read on briefly, for its bill."""
        self._is_wanted = False
        if not self._is_begun:
            self.cancel()

    def cancel(self) -> None:
        """Close its request now."""
        self._is_wanted = False
        self.given.progress.cancel()

    @property
    def outage(self) -> Outage | None:
        """The trouble that it is waiting out, if any."""
        return Outage(trouble) if (trouble := self.given.progress.trouble) else None

    def _write(self) -> None:
        try:
            with self._system.replying(self.given) as sentences:
                for sentence in sentences:
                    if not self._is_wanted:
                        break
                    self._is_begun = True
                    self.sentences.append(sentence)
                    self._wake()
                if self.given.cut == "cap":
                    # The caller does not wait for the bill.
                    self._finish()
        except (PartFailure, Outage) as error:
            self._error = error
        except BaseException as error:
            self._error = self._system.guard.failure(error)
        try:
            self._record(self.given.requests)
        finally:
            self._finish()

    def _finish(self) -> None:
        self._is_written = True
        self._wake()
