"""A call to an agent that hears for itself, with no site: for `chat`, and for contract tests."""

import asyncio
import threading
import uuid
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from callroom.lab.streaming_caller import StreamingCaller
from callroom.parts.assembling import AGENT_LIMIT_SECS
from dialogue.errors import InputError
from dialogue.guard import Guard
from dialogue.languages.language import ENGLISH, Language
from dialogue.responder import HangUp, ModelRequest, Noticed, Opening, Responder, SystemEvent
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.turn_taking.streaming import Streamed, Terms
from dialogue.worlds.tools import Tools

_LONGEST_SECS, _CLOSING_SECS = 1800.0, 5.0


class LocalLine:
    def __init__(self, opening: Opening, tools: Tools) -> None:
        self.opening, self.tools = opening, tools
        self.requests: list[ModelRequest] = []
        self.tasks: set[asyncio.Task[None]] = set()
        self._given = SimpleQueue[SystemEvent | BaseException]()

    async def send(self, event: SystemEvent) -> None:
        self._given.put(event)

    async def work(
        self, function: Callable[..., Any], *arguments: Any, is_urgent: bool = True
    ) -> Any:
        return await asyncio.to_thread(function, *arguments)

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._settle)
        return task

    def bill(self, turn: int, requests: Sequence[ModelRequest]) -> None:
        self.requests += requests

    def receive(self, secs: float) -> SystemEvent | None:
        """It raises what would have ended a call on the site."""
        with suppress(Empty):
            given = self._given.get(timeout=secs)
            if not isinstance(given, BaseException):
                return given
            raise given if isinstance(given, InputError) else Guard("The agent").failure(given)
        return None

    def _settle(self, task: asyncio.Task[None]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._given.put(error)


@contextmanager
def voice_call(
    responder: Responder,
    greeting: str,
    tools: Tools,
    limit_secs: float = AGENT_LIMIT_SECS,
    language: Language = ENGLISH,
) -> Iterator[tuple[StreamingCaller, LocalLine]]:
    opening = Opening(
        str(uuid.uuid4()), greeting, SAMPLE_RATE, is_aloud=True, is_streamed=True, language=language
    )
    line, loop = LocalLine(opening, tools), asyncio.new_event_loop()
    call = Streamed(line, responder, Terms(_LONGEST_SECS, limit_secs), lambda *sound: None)

    def run(work: Coroutine[Any, Any, None]) -> None:
        loop.call_soon_threadsafe(line.start, work)

    async def hang_up() -> None:
        await call.take(HangUp())
        await call.close()
        for task in (tasks := list(line.tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        run(call.open())
        while line.receive(_CLOSING_SECS) != Noticed("ready"):
            pass
        yield StreamingCaller(lambda frame: run(call.take(frame)), line.receive), line
    finally:
        try:
            asyncio.run_coroutine_threadsafe(hang_up(), loop).result(_CLOSING_SECS)
        finally:
            loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
