"""The site's end of a part's process: requests with a time limit, and what follows an overrun."""

import atexit
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

from callroom.parts.hosting import wire
from callroom.parts.hosting.peers import Peer, Serve
from callroom.parts.hosting.wire import Frame
from callroom.parts.registry import Choice, registered
from dialogue.domains.domain import Domain
from dialogue.errors import PartFailure, Unresponsive
from dialogue.guard import Guard
from dialogue.responsiveness import stalled_secs

_LOG = logging.getLogger(__name__)
# A process that cannot answer "stop" in this time has its interpreter locked.
_STOPPING_SECS = 1.5
_IDLE_SECS = 3600.0


class _Request(SimpleQueue[Frame]):
    """The frames of its answer."""

    peer: Peer
    ended: Future[None] | None

    def take(self, frame: Frame) -> None:
        if frame.kind == "message":
            return self.peer.receive(frame.content)
        self.put(frame)
        if self.ended and not self.ended.done():
            self.ended.set_result(None)
        return None


class PartProcess:
    def __init__(
        self, kind: str, choice: Choice, domain: Domain | None, on_stuck: Callable[[str], None]
    ) -> None:
        """`on_stuck` is told, in words, if the part could be stopped only by ending this."""
        self.kind, self.label, self._on_stuck = kind, registered(kind, choice.name).label, on_stuck
        self._numbers, self._outgoing = count(1), SimpleQueue[object]()
        self._answers: dict[int, _Request] = {}
        self._lock, self._used_at = threading.Lock(), time.monotonic()
        # Why it is over, once it is.
        self._end, self._is_stuck = "", False
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __package__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )
        except OSError as error:
            raise Unresponsive(f"Callroom could not start a process: {error}.") from error
        atexit.register(self._process.kill)
        self._outgoing.put((kind, choice, domain))
        for work in (self._write, self._read):
            threading.Thread(target=work, daemon=True).start()

    def is_ready(self) -> bool:
        """If so, it is not about to be closed as idle."""
        with self._lock:
            self._used_at = time.monotonic()
            return not self._end

    def tell(self, number: int, kind: str, content: bytes = b"") -> None:
        self._outgoing.put(Frame(number, kind, content))

    def peer(self, number: int) -> Peer:
        return self._answers[number].peer

    def begin(
        self,
        target: int,
        method: str,
        arguments: Sequence[object],
        serve: Serve | None = None,
        ended: Future[None] | None = None,
    ) -> int:
        """`serve` answers what the part asks meanwhile. `ended` is set once it has answered."""
        content, request = wire.pack_request(target, method, arguments), _Request()
        with self._lock:
            if self._end:
                raise PartFailure(self._end)
            self._answers[number := next(self._numbers)] = request
            request.peer, request.ended = Peer(partial(self.tell, number, "message")), ended
            if serve:
                request.peer.serve = serve
            self._used_at = time.monotonic()
        self._outgoing.put(Frame(number, "call", content))
        return number

    def answers(self, number: int, arguments: Sequence[object], limit_secs: float) -> Iterator[Any]:
        """Any pieces of a request's answer, and last its result."""
        frames, overrun = self._answers[number], None
        try:
            for frame in _within(limit_secs, frames):
                if frame.kind != "piece":
                    break
                yield pickle.loads(frame.content)
            else:
                frame, overrun = self._stop(number), Guard(self.label, limit_secs).overrun()
        finally:
            del self._answers[number]
        if frame.kind == "gone":
            raise PartFailure(self._end)
        if frame.content:
            result, changes = pickle.loads(frame.content)
            for argument, change in zip(arguments, changes, strict=False):
                wire.take_changes(argument, change)
        if overrun or frame.kind == "error":
            raise overrun or result
        yield result

    def _stop(self, number: int) -> Frame:
        self.tell(number, "stop")
        frames = self._answers[number]
        if ended := next((f for f in _within(_STOPPING_SECS, frames) if f.kind != "piece"), None):
            return ended
        self._is_stuck = True
        self._process.kill()
        return next((f for f in _within(_STOPPING_SECS, frames) if f.kind == "gone"), Frame(0, ""))

    def _write(self) -> None:
        """In a thread of its own, since the pipe of a process that is stuck fills up."""
        pipe = self._process.stdin
        assert pipe
        with suppress(OSError), pipe:
            while not self._is_idle():
                with suppress(Empty):
                    pipe.write(pickle.dumps(self._outgoing.get(timeout=_IDLE_SECS / 60)))
                    pipe.flush()

    def _is_idle(self) -> bool:
        with self._lock:
            if not self._answers and time.monotonic() - self._used_at > _IDLE_SECS:
                self._end = f"{self.label} was closed after an hour without use."
            return bool(self._end)

    def _read(self) -> None:
        pipe = self._process.stdout
        assert pipe
        with suppress(EOFError, pickle.UnpicklingError), pipe:
            while True:
                frame = pickle.load(pipe)
                if waiting := self._answers.get(frame.number):
                    waiting.take(frame)
        self._process.kill()
        status = self._process.wait()
        atexit.unregister(self._process.kill)
        is_stuck = self._is_stuck or status == wire.WOULD_NOT_STOP
        what = "ran past its time limit and would not stop" if is_stuck else f"crashed ({status})"
        with self._lock:
            self._end = self._end or f"{self.label} {what}."
        if is_stuck:
            try:
                self._on_stuck(self._end)
            except Exception:
                _LOG.exception("Could not pause a study: %s", self._end)
        for number, waiting in list(self._answers.items()):
            waiting.take(Frame(number, "gone"))


def _within(secs: float, frames: SimpleQueue[Frame]) -> Iterator[Frame]:
    """Time in which this process stood still is not the part's."""
    deadline = time.monotonic() - stalled_secs() + secs
    while (left := deadline - time.monotonic() + stalled_secs()) > 0:
        with suppress(Empty):
            yield frames.get(timeout=left)
