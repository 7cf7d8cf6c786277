"""What the site holds in place of a part that is in another process."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from callroom.parts.hosting import wire
from callroom.parts.hosting.peers import use_tools
from callroom.parts.hosting.process import PartProcess
from callroom.parts.hosting.responders import HostedResponder
from callroom.parts.registry import Choice
from dialogue.agents.interface import AgentTurn
from dialogue.domains.domain import Domain
from dialogue.errors import Outage, PartFailure

LEARNING_LIMIT_SECS, _LOADING_LIMIT_SECS = 60.0, 600.0
_LIMITS = dict.fromkeys(("judge", "learn", "to_arrays", "restore", "greedy"), LEARNING_LIMIT_SECS)
_LIMITS |= dict.fromkeys(("make", "warm_up"), _LOADING_LIMIT_SECS)
_PROCESSES: dict[object, PartProcess] = {}
_STARTING = threading.Lock()


@dataclass(frozen=True)
class Hosting:
    # Whose processes these are. Nobody else's work waits for them, or is lost with them.
    owner: object
    on_stuck: Callable[[str], None] = field(compare=False)

    def make(self, kind: str, choice: Choice, domain: Domain | None, limit_secs: float) -> Any:
        with _STARTING:
            process = _PROCESSES.get(key := (self.owner, kind, choice))
            if not (process and process.is_ready()):
                process = _PROCESSES[key] = PartProcess(kind, choice, domain, self.on_stuck)
        return _Handle(process, 0, limit_secs).call("make")


@dataclass(frozen=True)
class _Handle:
    process: PartProcess
    number: int
    limit_secs: float

    def call(self, method: str, *arguments: Any) -> Any:
        process = self.process
        if (process.kind, method) == ("agent", "reply"):
            return self._reply(*arguments)
        number = process.begin(self.number, method, arguments)
        (result,) = process.answers(number, arguments, _LIMITS.get(method, self.limit_secs))
        if method not in wire.GIVE_OBJECTS:
            return result
        if result.values.get("hears_for_itself"):
            responder = HostedResponder(process, number, self.limit_secs, result.values)
            weakref.finalize(responder, process.tell, number, "forget")
            return responder
        handle = _Handle(process, number, self.limit_secs)
        weakref.finalize(handle, process.tell, number, "forget")
        return StandIn(handle, result)

    def _reply(self, turn: AgentTurn) -> Iterator[object]:
        process = self.process
        number = process.begin(self.number, "reply", [turn], partial(use_tools, turn.tools))
        turn.progress.on_cancel(partial(process.tell, number, "cancel"))
        answers = process.answers(number, [turn], turn.progress.limit_secs)
        try:
            for piece in answers:
                if piece is not None:
                    yield piece
        finally:
            # Wanted or not, it has to end in time, and to say what it has spent.
            process.tell(number, "enough")
            with suppress(PartFailure, Outage):
                for _ in answers:
                    pass


class StandIn:
    """It has just the methods and settings that the part has."""

    def __init__(self, handle: _Handle, outline: wire.Outline) -> None:
        self.process = handle.process
        methods = {name: partial(handle.call, name) for name in outline.methods}
        vars(self).update(outline.values | methods)


class Lasting:
    """A stand-in for calls to share. It is made when first used, and again if its process ends."""

    def __init__(self, make: Callable[[], StandIn]) -> None:
        self._make, self._making = make, threading.Lock()
        self._made: StandIn | None = None

    def load(self) -> StandIn:
        with self._making:
            if not (self._made and self._made.process.is_ready()):
                self._made = self._make()
            return self._made

    def __getattr__(self, name: str) -> Any:
        return getattr(self.load(), name)
