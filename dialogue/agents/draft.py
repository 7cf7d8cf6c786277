"""An agent's reply, written in a thread of its own so that no other call waits for it."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from dialogue.agents.interface import Agent, AgentTurn
from dialogue.agents.speakable import Sentences
from dialogue.errors import Outage, PartFailure
from dialogue.guard import Guard
from dialogue.responder import ModelRequest, Reply
from dialogue.turn_taking.answerer import Draft

# A request ends itself at the limit, and knows best why. This is for whatever else is slow.
_GRACE_SECS = 2.0


class AgentDraft(Draft):
    def __init__(
        self,
        agent: Agent,
        guard: Guard,
        given: AgentTurn,
        worded: Callable[[str], Reply],
        wake: Callable[[], None],
        bill: Callable[[Sequence[ModelRequest]], None],
    ) -> None:
        """Its thread calls `wake` when there is news, and `bill` once, however the reply ends."""
        super().__init__(worded(""))
        self._agent, self._guard, self._given = agent, guard, given
        self._worded, self._wake, self._bill = worded, wake, bill
        self._sentences: deque[str] = deque()
        self._error: PartFailure | Outage | None = None
        self._is_written = False
        self._is_wanted, self._is_begun = True, False
        threading.Thread(target=self._write, daemon=True).start()

    def grow(self) -> bool:
        if not self._sentences:
            return False
        self.reply = self._worded(f"{self.reply.text} {self._sentences.popleft()}".lstrip())
        return True

    def is_whole(self) -> bool:
        given = self._given
        if not self._is_written and given.progress.secs_left < -_GRACE_SECS:
            self.cancel()
            raise given.progress.overrun()
        if not self._is_written or self._sentences:
            return False
        if self._error:
            raise self._error
        self.reply = replace(self.reply, cut=given.cut, ends_call=given.ends_call)
        return True

    @property
    def outage(self) -> Outage | None:
        return Outage(trouble) if (trouble := self._given.progress.trouble) else None

    def drop(self) -> None:
        """One that is under way is read on briefly, for its bill, unless it might yet act."""
        self._is_wanted = False
        if not self._is_begun or self._given.tools.changes_things:
            self.cancel()

    def cancel(self) -> None:
        self._is_wanted = False
        self._given.progress.cancel()

    def _write(self) -> None:
        try:
            self._given.tools.enter_turn(len(self._given.history) + 1)
            reply = self._agent.reply(self._given)
            try:
                self._take([reply] if isinstance(reply, str) else reply)
            finally:
                getattr(reply, "close", lambda: None)()
        except (PartFailure, Outage) as error:
            self._error = error
        except BaseException as error:
            self._error = self._guard.failure(error)
        try:
            self._bill(self._given.requests)
        finally:
            self._finish()

    def _take(self, pieces: object) -> None:
        given = self._given
        sentences = Sentences(self._texts(pieces), lambda: given.cut == "length", given.language)
        for sentence in sentences:
            if not self._is_wanted:
                return
            self._is_begun = True
            self._sentences.append(sentence)
            self._wake()
        if given.cut and not self._is_begun:
            raise PartFailure(f"{self._guard.label} ran out of tokens before a sentence was whole.")
        self._guard.require(self._is_begun, "a reply in words")
        if sentences.is_capped:
            given.cut = "cap"
            # The caller does not wait for the bill.
            self._finish()

    def _texts(self, pieces: object) -> Iterator[str]:
        for piece in pieces:  # type: ignore[attr-defined]
            self._guard.require(isinstance(piece, str), "text")
            yield piece

    def _finish(self) -> None:
        self._is_written = True
        self._wake()
