"""A call in progress: the line between its responder, its record and its page."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from channels.db import DatabaseSyncToAsync
from django.utils import timezone

from dialogue.responder import (
    CallerEvent,
    End,
    HangUp,
    Noticed,
    Opening,
    ReplyGrew,
    Responder,
    SystemEvent,
    TurnTaken,
)
from dialogue.turn_taking.streaming import Streamed, Terms
from dialogue.worlds.tools import Tools
from trial_site.calls.models import Call, EndReason
from trial_site.learning.versions import policy_of
from trial_site.live.capacity import load_of
from trial_site.live.lease import Displaced, Lease
from trial_site.live.page import Message, Page
from trial_site.live.protocol import TRY_AGAIN_CODE
from trial_site.live.record import Record, Recorded
from trial_site.operations.health import STOPPING
from trial_site.operations.metrics import REPLY_SECONDS
from trial_site.recordings.recorder import Recorder
from trial_site.scenarios.call_tools import tools_of
from trial_site.store.database import OUTAGES
from trial_site.studies.pinned import Pinned
from trial_site.studies.pinned_arm import PinnedArm
from trial_site.web.priorities import LOW_PRIORITY_POOL

_LOG = logging.getLogger(__name__)
_POOL = ThreadPoolExecutor(4 * (os.cpu_count() or 1), thread_name_prefix="call")
# Outside code may hold a thread until its time is up, and must not keep other arms waiting.
_OUTSIDE_POOL = ThreadPoolExecutor(500, thread_name_prefix="outside")
_TICK_SECS = 2.0
# What is noticed in a call, and the field that keeps it.
_FLAGS = {"noise_gate": "noise_gate", "speech": "caller_spoke"}
_Result = TypeVar("_Result")


async def with_database(
    function: Callable[..., _Result], *arguments: Any, pool: ThreadPoolExecutor = _POOL
) -> _Result:
    return await DatabaseSyncToAsync(function, thread_sensitive=False, executor=pool)(*arguments)


class CallLine:
    opening: Opening
    tools: Tools

    def __init__(
        self,
        call: Call,
        show: Callable[[Message], Awaitable[None]],
        close_socket: Callable[[int], Awaitable[None]],
    ) -> None:
        self._call, self._show, self._close_socket = call, show, close_socket
        self._lease, self._page = Lease(call), Page(call.participant)
        self._record = Record(self._lease)
        self.bill = self._record.bill
        self._pool = _OUTSIDE_POOL if call.learner.arm.has_outside_code else _POOL
        self._responder: Responder | None = None
        # It stays idle unless the study streams. It is closed before the call ends.
        self._recorder = Recorder(call)
        self._tasks: set[asyncio.Task[None]] = set()
        # The record has, or is about to have, the call's end. The goodbye may still be playing.
        self._is_ending = False
        self._timed: object = None

    async def open(self, sample_rate: int | None) -> None:
        self.start(self._tick())
        await self._guarded(self._open(sample_rate))

    async def take(self, event: CallerEvent) -> None:
        if self._responder:
            await self._guarded(self._take(self._responder, event))

    async def close(self, reason: str) -> None:
        """The socket has gone. Unless the call is resumed, it ends for this reason."""
        if responder := self._responder:
            if reason == EndReason.PAGE_CLOSED:
                reason = responder.fault(caller_chose=True) or reason
            try:
                await responder.close()
            except (Displaced, *OUTAGES):
                pass
            except Exception:
                _LOG.exception("Call %s failed as it closed", self._call.pk)
        for task in self._tasks:
            task.cancel()
        await self._recorder.close()
        leave = self._lease.suspend if self._can_resume else self._lease.end
        with suppress(*OUTAGES):
            await with_database(leave, reason)

    async def send(self, event: SystemEvent) -> None:
        if isinstance(event, TurnTaken | ReplyGrew):
            self._is_ending |= event.is_whole and event.turn.ends_call
            self._time(event)
        if isinstance(event, Recorded):
            await with_database(self._record.keep, event)
        elif isinstance(event, End):
            await self._end(event.reason, caller_chose=event.reason != EndReason.CALLER_SILENT)
        elif isinstance(event, Noticed) and event.what in _FLAGS:
            await with_database(self._record.note, _FLAGS[event.what])
        if message := self._page.message(event):
            await self._show(message)

    async def work(
        self, function: Callable[..., _Result], *arguments: Any, is_urgent: bool = True
    ) -> _Result:
        pool = self._pool if is_urgent or self._pool is _OUTSIDE_POOL else LOW_PRIORITY_POOL
        return await asyncio.get_running_loop().run_in_executor(pool, function, *arguments)

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(self._guarded(work)))
        task.add_done_callback(self._tasks.discard)
        # A task that is cancelled before it begins never awaits its work.
        task.add_done_callback(lambda _: work.close())
        return task

    @property
    def _can_resume(self) -> bool:
        """Before the caller has spoken, any responder can begin again."""
        return not self._responder or self._responder.resumes or not self._call.caller_spoke

    async def _open(self, sample_rate: int | None) -> None:
        self._responder = await with_database(self._answer, sample_rate, pool=self._pool)
        if not self._can_resume:
            await with_database(self._lease.end, EndReason.CONNECTION)
            raise Displaced
        await self._show(self._page.history(self.opening))
        await self._responder.open()

    def _answer(self, sample_rate: int | None) -> Responder:
        call, arm = self._call, PinnedArm(self._call.learner.arm)
        self._lease.check()
        Pinned(call.participant.study).check()
        recogniser = "relayed" if arm.hears_for_itself else arm.arm.choices["recogniser"].name
        self._lease.take(load_of(call.participant, sample_rate is None, recogniser))
        self.opening, self.tools = self._record.opening(sample_rate), tools_of(call)
        responder = arm.responder(self, partial(policy_of, call))
        if not (plan := call.participant.study.plan).streams:
            return responder
        secs_left = 60 * plan.call_minutes - (timezone.now() - call.started_at).total_seconds()
        terms = Terms(secs_left, plan.agent_limit_secs, plan.telephone_sound)
        return Streamed(self, responder, terms, self._recorder.add)

    async def _take(self, responder: Responder, event: CallerEvent) -> None:
        await responder.take(event)
        if isinstance(event, HangUp):
            await self._end(EndReason.HUNG_UP, caller_chose=True)
            await self._show({"type": "ended"})

    async def _end(self, reason: str, caller_chose: bool) -> None:
        self._is_ending = True
        fault = self._responder and self._responder.fault(caller_chose)
        await self._recorder.close()
        await with_database(self._lease.end, fault or reason)

    def _time(self, event: TurnTaken | ReplyGrew) -> None:
        secs = event.turn.timings.get("reply")
        if secs is not None and secs != self._timed:
            self._timed = secs
            REPLY_SECONDS.labels("typed" if event.turn.typed else "spoken").observe(secs)

    async def _tick(self) -> None:
        """A page that heard nothing from a slow part would redial, and the part go unblamed."""
        while True:
            await asyncio.sleep(_TICK_SECS)
            try:
                if hasattr(self, "opening") and not self._lease.is_fresh:
                    await with_database(self._lease.keep_alive)
            except Displaced:
                if not self._is_ending:
                    raise
            await self._show({"type": "alive"})
            if STOPPING.is_set() and not (self._responder and self._responder.is_mid_turn):
                await self._close_socket(TRY_AGAIN_CODE)

    async def _guarded(self, work: Awaitable[None]) -> None:
        """Whatever goes wrong, the record and the page are told."""
        try:
            try:
                await work
            except Displaced:
                is_open = await with_database(lambda: self._lease.call_is_open)
                await self._show({"type": "elsewhere" if is_open else "ended"})
            except OUTAGES:
                raise
            except Exception as error:
                _LOG.exception("Call %s failed", self._call.pk)
                self._is_ending = True
                await self._recorder.close()
                await with_database(self._lease.fail, error)
                await self._show({"type": "ended"})
        except OUTAGES:
            _LOG.warning("Call %s must wait for the database", self._call.pk)
            await self._close_socket(TRY_AGAIN_CODE)
