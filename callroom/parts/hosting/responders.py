"""A responder in a part's process, and what answers the call in its place at the site."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from callroom.parts.hosting.peers import SITE, use_tools
from callroom.parts.hosting.process import PartProcess
from dialogue.agents.progress import Progress
from dialogue.errors import Outage, PartFailure
from dialogue.guard import Guard
from dialogue.responder import CallerEvent, ModelRequest, Opening, Responder, SystemEvent
from dialogue.responsiveness import stalled_secs
from dialogue.turn_taking.flooding import Ration, check_event
from dialogue.worlds.tools import Tools


class HostedResponder(Responder):
    def __init__(
        self, process: PartProcess, target: int, limit_secs: float, declared: dict[str, Any]
    ) -> None:
        self.process, self._target, self._limit_secs = process, target, limit_secs
        self.resumes, self.sample_rate = declared["resumes"], declared["sample_rate"]
        self._number: int | None = None
        self._ration = Ration()

    async def open(self) -> None:
        self._loop, self._opened = asyncio.get_running_loop(), asyncio.Event()
        ended, arguments = Future[None](), [self.line.opening, self.line.tools]
        self._number = self.process.begin(self._target, "converse", arguments, self._serve, ended)
        self._peer = self.process.peer(self._number)
        self.line.start(self._raise_once(ended))
        await self._opened.wait()

    async def take(self, event: CallerEvent) -> None:
        taken, stalled = asyncio.wrap_future(self._peer.ask("take", event)), stalled_secs()
        while not (await asyncio.wait([taken], timeout=self._limit_secs))[0]:
            if stalled == (stalled := stalled_secs()):
                raise Guard(self.process.label, self._limit_secs).overrun()

    async def close(self) -> None:
        with suppress(PartFailure, Outage):
            await self._wind_up()

    async def _raise_once(self, ended: Future[None]) -> None:
        """It ends before the call does only if it fails."""
        await asyncio.shield(asyncio.wrap_future(ended))
        await self._wind_up()

    async def _wind_up(self) -> None:
        """One that does not end in time is stopped, as any part is."""
        number, self._number = self._number, None
        if number is not None:
            self.process.tell(number, "cancel")
            await self.line.work(list, self.process.answers(number, [], self._limit_secs))

    def _serve(self, name: str, arguments: Sequence[Any]) -> Future[Any]:
        if name not in ("opened", "send", "bill"):
            return use_tools(self.line.tools, name, arguments)
        done = Future[Any]()
        self._loop.call_soon_threadsafe(lambda: self.line.start(self._do(name, arguments, done)))
        return done

    async def _do(self, name: str, arguments: Sequence[Any], done: Future[Any]) -> None:
        await self._ration.spend(len(getattr(arguments[0], "pcm", b"")) if arguments else 0)
        if name == "send":
            await self.line.send(*arguments)
        elif name == "bill":
            await self.line.work(self.line.bill, *arguments)
        else:
            self._opened.set()
        done.set_result(None)


class HostedLine:
    """A call has a thread and an event loop of its own in the part's process."""

    def __init__(self, opening: Opening, tools: Tools) -> None:
        self.opening, self.tools, self._site = opening, tools, SITE.get()
        self._tasks: set[asyncio.Task[None]] = set()

    async def converse(self, responder: Responder, wanted: Progress) -> None:
        loop = asyncio.get_running_loop()
        self._over, responder.line = loop.create_future(), self

        def take(name: str, arguments: Sequence[Any]) -> Future[Any]:
            taken = Future[Any]()
            _soon(loop, lambda: self.start(_then(responder.take(*arguments), taken)))
            return taken

        async def begin() -> None:
            await responder.open()
            self._site.ask("opened")

        self._site.serve = take
        wanted.on_cancel(lambda: _soon(loop, self._end))
        self.start(begin())
        error = await self._over
        if error:
            raise error
        await responder.close()

    async def send(self, event: SystemEvent) -> None:
        check_event(event)
        await asyncio.wrap_future(self._site.ask("send", event))

    async def work(
        self, function: Callable[..., Any], *arguments: Any, is_urgent: bool = True
    ) -> Any:
        return await asyncio.to_thread(function, *arguments)

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._settle)
        return task

    def bill(self, turn: int, requests: Sequence[ModelRequest]) -> None:
        self._site.ask("bill", turn, list(requests)).result()

    def _settle(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._end(error)

    def _end(self, error: BaseException | None = None) -> None:
        if not self._over.done():
            self._over.set_result(error)


async def _then(work: Coroutine[Any, Any, None], done: Future[Any]) -> None:
    await work
    done.set_result(None)


def _soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """The site may not know yet that the call is over here."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(callback)
