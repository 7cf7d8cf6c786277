"""The call socket. It parses, hands each step to a pool, and sends what comes back."""

import asyncio
import json
import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from channels.db import DatabaseSyncToAsync
from channels.generic.websocket import AsyncWebsocketConsumer
from pydantic import ValidationError

from dialogue.errors import first_problem
from trial_site.calls.conversation import Conversation, Displaced
from trial_site.calls.ending import end_call, suspend_call
from trial_site.calls.line import Line, Outgoing
from trial_site.calls.models import Call, EndReason, Stage
from trial_site.calls.protocol import (
    MESSAGE,
    MICROPHONE_LOST_CODE,
    PAGE_CLOSED_CODES,
    Signal,
    Start,
    Text,
)
from trial_site.studies.participation import own_calls

_LOG = logging.getLogger(__name__)
_POOL = ThreadPoolExecutor(4 * (os.cpu_count() or 1), thread_name_prefix="call")
_TICK_SECS = 2.0
_Result = TypeVar("_Result")


async def _in_pool(function: Callable[..., _Result], *args: Any, **kwargs: Any) -> _Result:
    pooled = DatabaseSyncToAsync(function, thread_sensitive=False, executor=_POOL)
    return await pooled(*args, **kwargs)


class CallConsumer(AsyncWebsocketConsumer):
    _call: Call
    _line: Line | None = None
    _ticker: asyncio.Task[None] | None = None
    _over = False

    async def connect(self) -> None:
        self._busy = asyncio.Lock()
        call = await _in_pool(self._own_call)
        if call is None:
            await self.close()
            return
        self._call = call
        await self.accept()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        await self._run(
            self._take_audio(bytes_data or b"") if text_data is None else self._take(text_data)
        )

    async def disconnect(self, code: int) -> None:
        self._over = True
        async with self._busy:
            if self._ticker:
                self._ticker.cancel()
            if self._line:
                left = code in PAGE_CLOSED_CODES
                reason = self._line.blame(EndReason.PAGE_CLOSED) if left else EndReason.CONNECTION
                if code == MICROPHONE_LOST_CODE:
                    reason = EndReason.MICROPHONE
                await _in_pool(suspend_call, self._call.pk, reason, connection=self.channel_name)

    def _own_call(self) -> Call | None:
        call_id = self.scope["url_route"]["kwargs"]["call_id"]
        return own_calls(self.scope["session"]).filter(pk=call_id).first()

    def _take(self, text: str) -> Outgoing:
        try:
            message = MESSAGE.validate_json(text)
        except ValidationError as error:
            yield _refusal(first_problem(error))
            return
        match message, self._line:
            case Start(sample_rate=rate), None:
                self._line = Line(Conversation(self._call, self.channel_name), rate)
                yield from self._line.open()
            case (Start(), _) | (_, None):
                yield _refusal("A call begins with one 'start' message.")
            case Text(), _ if not self._call.participant.study.allow_typing:
                yield _refusal("This study takes speech only.")
            case Text(text=said), Line() as line:
                yield from line.read(said)
            case Signal(type="hang_up"), Line() as line:
                yield from line.hang_up()
            case Signal(type=kind), Line() as line:
                line.listen(played=kind == "played")

    def _take_audio(self, pcm: bytes) -> Outgoing:
        if self._line is None or len(pcm) % 2:
            yield _refusal("Audio comes after 'start', in whole 16-bit samples.")
        else:
            yield from self._line.hear(pcm)

    async def _run(self, steps: Outgoing) -> None:
        """Advance the steps in the pool, sending each message as soon as it is ready."""
        async with self._busy:
            try:
                while not self._over and (message := await _in_pool(next, steps, None)):
                    await self._send(message)
            except Displaced:
                await self._send(await _in_pool(self._why_displaced))
            except Exception:
                _LOG.exception("Call %s failed", self._call.pk)
                # A socket that has been displaced must not end its successor's call.
                held = {"connection__in": (self.channel_name, "")}
                await _in_pool(end_call, self._call.pk, EndReason.SERVER_ERROR, **held)
                await self._send({"type": "ended"})
        if self._line and not self._ticker:
            self._ticker = asyncio.create_task(self._tick(self._line))

    async def _send(self, message: dict[str, object] | bytes) -> None:
        # A caller may go at any moment. `disconnect` follows, and records how.
        with suppress(OSError):
            if isinstance(message, bytes):
                await self.send(bytes_data=message)
                return
            await self.send(text_data=json.dumps(message))
            if message["type"] in ("ended", "elsewhere"):
                self._over = True
                await self.close()

    async def _tick(self, line: Line) -> None:
        while not self._over:
            await asyncio.sleep(_TICK_SECS)
            await self._run(line.tick())

    def _why_displaced(self) -> dict[str, object]:
        still_open = Call.objects.filter(pk=self._call.pk, stage=Stage.OPEN).exists()
        return {"type": "elsewhere" if still_open else "ended"}


def _refusal(reason: str) -> dict[str, object]:
    return {"type": "refused", "reason": reason}
