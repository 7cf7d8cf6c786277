"""The call socket. It parses, hands each step to a pool, and sends what comes back."""

import asyncio
import json
import logging
import os
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar, TypeVar
from weakref import WeakSet

from channels.consumer import get_handler_name
from channels.db import DatabaseSyncToAsync
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer
from pydantic import ValidationError

from dialogue.errors import Outage, PartFailure, Unresponsive, first_problem
from trial_site.calls.ending import end_call, fail_call, suspend_call
from trial_site.calls.models import Call, EndReason, Stage
from trial_site.live.admission import own_calls
from trial_site.live.agent_turn_taker import AgentTurnTaker
from trial_site.live.conversation import Conversation, Displaced
from trial_site.live.protocol import (
    MESSAGE,
    MICROPHONE_LOST_CODE,
    PAGE_CLOSED_CODES,
    TOO_FAST_CODE,
    TRY_AGAIN_CODE,
    Allowance,
    Signal,
    Start,
    Text,
)
from trial_site.live.turn_taker import Outgoing, TurnTaker
from trial_site.operations.health import STOPPING
from trial_site.store.database import OUTAGES
from trial_site.web.priorities import LOW_PRIORITY_POOL

_LOG = logging.getLogger(__name__)
_POOL = ThreadPoolExecutor(4 * (os.cpu_count() or 1), thread_name_prefix="call")
# Outside code may hold a thread until its time is up, and must not keep other arms waiting.
_OUTSIDE_POOL = ThreadPoolExecutor(500, thread_name_prefix="outside")
_TICK_SECS, _PIECE_SECS = 2.0, 0.2
# A page starts its call as soon as its socket opens. From then on, silence has its own limits.
_START_SECS = 10.0
_Result = TypeVar("_Result")


async def _in_pool(
    function: Callable[..., _Result], *args: Any, pool: ThreadPoolExecutor = _POOL, **kwargs: Any
) -> _Result:
    pooled = DatabaseSyncToAsync(function, thread_sensitive=False, executor=pool)
    return await pooled(*args, **kwargs)


class CallConsumer(AsyncWebsocketConsumer):
    # The sockets of this process that hold a call.
    live: ClassVar[WeakSet["CallConsumer"]] = WeakSet()

    _call: Call
    _taker: TurnTaker | None = None
    _ticker: asyncio.Task[None] | None = None
    _start_deadline: asyncio.Task[None] | None = None
    _hearing: asyncio.Task[None] | None = None
    _over = False

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # For every frame, Channels would start a task and visit another thread.
        self.scope, self.base_send = scope, send
        with suppress(StopConsumer):
            while True:
                message = await receive()
                await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self._busy, self._allowance = asyncio.Lock(), Allowance(time.monotonic())
        self._name, self._frames = secrets.token_hex(8), deque[bytes]()
        self._hurry, self._loop = asyncio.Event(), asyncio.get_running_loop()
        call = None
        with suppress(*OUTAGES):
            call = None if STOPPING.is_set() else await _in_pool(self._own_call)
        if call is None:
            await self.close()
            return
        self._call = call
        self._pool = _OUTSIDE_POOL if call.learner.arm.has_outside_code else _POOL
        await self.accept()
        self._start_deadline = asyncio.create_task(self._close_unless_started())

    async def _close_unless_started(self) -> None:
        await asyncio.sleep(_START_SECS)
        async with self._busy:
            if not self._taker:
                await self._close(TRY_AGAIN_CODE)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self._over:
            return
        audio_secs = len(bytes_data or b"") / 2 / self._taker.sample_rate if self._taker else 0
        if not self._allowance.spend(audio_secs, time.monotonic()):
            await self._send(_refusal("This page is sending faster than anyone speaks."))
            await self._close(TOO_FAST_CODE)
        elif text_data is None:
            self._frames.append(bytes_data or b"")
            if not self._hearing or self._hearing.done():
                self._hearing = asyncio.create_task(self._hear())
        else:
            received_at = time.perf_counter()
            if self._hearing:
                self._hurry.set()
                await self._hearing
                self._hurry.clear()
            await self._run(self._take(text_data, received_at))

    async def _hear(self) -> None:
        while self._frames and not self._over:
            # A trip to the pool costs more than hearing a frame does, so frames go together.
            if self._taker and (slack := self._taker.slack_secs):
                with suppress(TimeoutError):
                    async with asyncio.timeout(slack):
                        await self._hurry.wait()
            await self._run(self._take_audio())

    async def disconnect(self, code: int) -> None:
        self._over = True
        async with self._busy:
            for task in filter(None, (self._ticker, self._start_deadline)):
                task.cancel()
            self._close_requests()
            if self._taker:
                left = code in PAGE_CLOSED_CODES
                reason = (
                    self._taker.end_reason(EndReason.PAGE_CLOSED) if left else EndReason.CONNECTION
                )
                if code == MICROPHONE_LOST_CODE:
                    reason = EndReason.MICROPHONE
                with suppress(Displaced, *OUTAGES):
                    await _in_pool(self._taker.leave_reply)
                with suppress(*OUTAGES):
                    await _in_pool(suspend_call, self._call.pk, reason, connection=self._name)
        self.live.discard(self)

    def _wake(self) -> None:
        """From any thread."""
        if self._taker and not (self._over or self._loop.is_closed()):
            asyncio.run_coroutine_threadsafe(self._run(self._taker.advance()), self._loop)

    def _own_call(self) -> Call | None:
        call_id = self.scope["url_route"]["kwargs"]["call_id"]
        own = own_calls(self.scope["session"]).select_related("learner__arm__study")
        return own.filter(pk=call_id).first()

    def _take(self, text: str, received_at: float) -> Outgoing:
        try:
            message = MESSAGE.validate_json(text)
        except ValidationError as error:
            yield _refusal(first_problem(error))
            return
        match message, self._taker:
            case Text(), TurnTaker() if not self._call.participant.may_type:
                yield _refusal("This study takes speech only.")
            case Start(sample_rate=rate), None:
                conversation = Conversation(self._call, self._name, typed=rate is None)
                if conversation.agent:
                    self._taker = AgentTurnTaker(conversation, rate, self._wake)
                else:
                    self._taker = TurnTaker(conversation, rate)
                yield from self._taker.open()
            case (Start(), _) | (_, None):
                yield _refusal("A call begins with one 'start' message.")
            case Text(text=said), TurnTaker() as taker:
                yield from taker.read(said, received_at)
            case Signal(type="hang_up"), TurnTaker() as taker:
                yield from taker.hang_up()
            case Signal() as signal, TurnTaker() as taker:
                taker.note(signal)

    def _take_audio(self) -> Outgoing:
        """All that has come. A reply may begin after any piece, so pieces stay short."""
        while self._frames and not self._over:
            if self._taker is None or len(self._frames[0]) % 2:
                self._frames.popleft()
                yield _refusal("Audio comes after 'start', in whole 16-bit samples.")
                continue
            pcm, most = b"", _PIECE_SECS * 2 * self._taker.sample_rate
            while self._frames and len(pcm) < most and len(self._frames[0]) % 2 == 0:
                pcm += self._frames.popleft()
            yield from self._taker.hear(pcm)

    async def _run(self, steps: Outgoing) -> None:
        async with self._busy:
            try:
                await self._advance(steps)
            except OUTAGES:
                _LOG.warning("Call %s must wait for the database", self._call.pk)
                await self._close(TRY_AGAIN_CODE)
        if self._taker and not (self._ticker or self._over):
            self._ticker = asyncio.create_task(self._tick(self._taker))
            self.live.add(self)

    async def _advance(self, steps: Outgoing) -> None:
        """Advance the steps in the pool, sending messages as soon as they are ready."""
        try:
            more, pool = True, self._pool
            while more and not self._over:
                messages, more = await self._patiently(_in_pool(_until_slow, steps, pool=pool))
                for message in messages:
                    await self._send(message)
                    is_piece = isinstance(message, bytes) and self._pool is _POOL
                    pool = LOW_PRIORITY_POOL if is_piece else self._pool
        except Displaced:
            await self._send(await _in_pool(self._why_displaced))
        except OUTAGES:
            raise
        except Exception as error:
            _LOG.exception("Call %s failed", self._call.pk)
            # A socket that has been displaced must not end its successor's call.
            ours = (self._name, "")
            if isinstance(error, PartFailure | Outage) and not isinstance(error, Unresponsive):
                await _in_pool(fail_call, self._call.pk, error, connection__in=ours)
            else:
                await _in_pool(end_call, self._call.pk, EndReason.SERVER_ERROR, connection__in=ours)
            await self._send({"type": "ended"})

    async def _patiently(self, step: Awaitable[_Result]) -> _Result:
        """A page that heard nothing from a slow part would redial, and the part go unblamed."""
        if self._pool is _POOL:
            return await step
        running = asyncio.ensure_future(step)
        while not (await asyncio.wait([running], timeout=_TICK_SECS))[0]:
            await self._send({"type": "alive"})
        return running.result()

    async def _close(self, code: int | None = None) -> None:
        if not self._over:
            self._over = True
            self._close_requests()
            with suppress(OSError):
                await self.close(code)

    def _close_requests(self) -> None:
        if isinstance(self._taker, AgentTurnTaker):
            self._taker.close()

    async def _send(self, message: dict[str, object] | bytes) -> None:
        # A caller may go at any moment. `disconnect` follows, and records how.
        with suppress(OSError):
            if isinstance(message, bytes):
                await self.send(bytes_data=message)
                return
            await self.send(text_data=json.dumps(message))
            if message["type"] in ("ended", "elsewhere"):
                await self._close()

    async def _tick(self, taker: TurnTaker) -> None:
        while not self._over:
            await asyncio.sleep(_TICK_SECS)
            await self._run(taker.tick())
            if STOPPING.is_set() and not (taker.in_turn or taker.is_answering):
                await self._close(TRY_AGAIN_CODE)

    def _why_displaced(self) -> dict[str, object]:
        still_open = Call.objects.filter(pk=self._call.pk, stage=Stage.OPEN).exists()
        return {"type": "elsewhere" if still_open else "ended"}


def _until_slow(steps: Outgoing) -> tuple[list[dict[str, object] | bytes], bool]:
    """Messages up to the next one that slow work may follow, and whether there may be more."""
    messages = []
    for message in steps:
        messages.append(message)
        if isinstance(message, bytes) or message["type"] in ("hearing", "turn"):
            return messages, True
    return messages, False


def _refusal(reason: str) -> dict[str, object]:
    return {"type": "refused", "reason": reason}
