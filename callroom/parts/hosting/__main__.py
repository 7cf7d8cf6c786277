"""A part's process. It runs each request in a thread, and ends when the site closes its input."""

import asyncio
import faulthandler
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import cloudpickle

from callroom.parts.hosting import wire
from callroom.parts.hosting.peers import SITE, Peer
from callroom.parts.hosting.responders import HostedLine
from callroom.parts.hosting.wire import Frame
from callroom.parts.registry import KINDS, Choice, registered
from callroom.parts.shipped import Resources
from dialogue.agents.progress import Progress
from dialogue.errors import Outage, PartFailure
from dialogue.guard import Guard, interrupt

_METHODS = (
    *(name for names in KINDS.values() for name in names),
    *("greedy", "warm_up", "accept", "partial", "result", "finished", "reset"),
)
_VALUES = (
    *("speculative", "sample_rate", "sees_objective", "reads_transcript", "always_asks"),
    *("hears_for_itself", "resumes", "reads_words", "needs_features"),
)
# To end once it has been told, and to come back from a wait in which it cannot be told.
_ENDING_SECS, _WAITING_SECS = 0.5, 60.0
_LOCKED_SECS = 180.0


@dataclass
class _Request:
    number: int
    site: Peer
    thread: threading.Thread | None = None
    is_wanted: bool = True
    progress: Progress | None = None

    def cancel(self) -> None:
        self.is_wanted = False
        if self.progress:
            self.progress.cancel()


class _Host:
    def __init__(self, kind: str, choice: Choice, output: BinaryIO) -> None:
        self._source, self._choice, self._output = registered(kind, choice.name), choice, output
        self._objects: dict[int, Any] = {0: self}
        self._requests: dict[int, _Request] = {}
        self._sending = threading.Lock()

    def make(self) -> Any:
        (domain,) = wire.DOMAINS
        return self._source.make(self._choice.options, domain, Resources.installed(domain))

    def take(self, frame: Frame) -> None:
        match frame.kind, self._requests.get(frame.number):
            case "call", _:
                site = Peer(partial(self._post, frame.number))
                new = self._requests[frame.number] = _Request(frame.number, site)
                new.thread = threading.Thread(target=self._answer, args=[new, frame.content])
                new.thread.start()
            case "forget", _:
                self._objects.pop(frame.number, None)
            case "message", _Request() as request:
                request.site.receive(frame.content)
            case "enough", _Request() as request:
                request.is_wanted = False
            case "cancel", _Request() as request:
                request.cancel()
            case "stop", _Request() as request:
                threading.Thread(target=self._stop, args=[request]).start()

    def _answer(self, request: _Request, content: bytes) -> None:
        guard = Guard(self._source.label)
        arguments: list[Any] = []
        SITE.set(request.site)
        try:
            target, method, arguments = guard.run(pickle.loads, content)
            result = guard.run(self._run, request, self._objects[target], method, arguments)
            changes = list(map(wire.changes_to, arguments))
            answer = "result", guard.run(cloudpickle.dumps, (result, changes))
        except BaseException as error:
            failure = error if isinstance(error, PartFailure | Outage) else guard.failure(error)
            # For the site's log.
            failure.add_note(traceback.format_exc())
            answer = "error", cloudpickle.dumps((failure, list(map(wire.changes_to, arguments))))
        del self._requests[request.number]
        self._send(Frame(request.number, *answer))

    def _run(self, request: _Request, target: Any, method: str, arguments: list[Any]) -> object:
        if (self._source.kind, method) == ("agent", "reply"):
            self._stream(request, target, *arguments)
            return None
        if method == "converse":
            request.progress = wanted = Progress()
            if request.is_wanted:
                asyncio.run(HostedLine(*arguments).converse(target, wanted))
            return None
        result = getattr(target, method)(*arguments)
        if method not in wire.GIVE_OBJECTS:
            return list(result) if isinstance(result, Iterator) else result
        self._objects[request.number] = result
        methods = [name for name in _METHODS if callable(getattr(result, name, None))]
        return wire.Outline(methods, {n: getattr(result, n) for n in _VALUES if hasattr(result, n)})

    def _stream(self, request: _Request, agent: Any, turn: Any) -> None:
        request.progress = turn.progress
        if not request.is_wanted:
            return
        reply = agent.reply(turn)
        try:
            for piece in [reply] if isinstance(reply, str) else reply:
                if not request.is_wanted:
                    break
                self._send(Frame(request.number, "piece", cloudpickle.dumps(piece)))
        finally:
            getattr(reply, "close", lambda: None)()

    def _stop(self, request: _Request) -> None:
        told, thread = threading.Event(), request.thread
        assert thread

        class Stop(SystemExit):
            def __init__(self) -> None:
                told.set()

        request.cancel()
        with self._sending:
            interrupt(thread, Stop)
        if not told.wait(_ENDING_SECS) and thread.is_alive():
            # It waits for something, such as a slow service, and holds nobody up.
            self._send(Frame(request.number, "waiting"))
            told.wait(_WAITING_SECS)
        thread.join(_ENDING_SECS)
        if thread.is_alive():
            os._exit(wire.WOULD_NOT_STOP)
        # It may have been stopped just as it answered.
        self._send(Frame(request.number, "stopped"))

    def _post(self, number: int, message: bytes) -> None:
        self._send(Frame(number, "message", message))

    def _send(self, frame: Frame) -> None:
        with self._sending:
            self._output.write(pickle.dumps(frame))
            self._output.flush()


def _end_if_locked() -> None:
    """For when the site was killed, and cannot end this. The timer needs no interpreter."""
    while True:
        faulthandler.dump_traceback_later(_LOCKED_SECS, exit=True)
        time.sleep(_LOCKED_SECS / 10)


def main() -> None:
    # A signal to the whole site leaves its callers time to finish their turns.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    # What a part prints goes to the site's log, and never among the frames.
    requests, output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    threading.Thread(target=_end_if_locked, daemon=True).start()
    kind, choice, domain = pickle.load(requests)
    wire.DOMAINS.append(domain)
    host = _Host(kind, choice, output)
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            host.take(pickle.load(requests))
    os._exit(0)


main()
