"""The call socket. It checks what the page sends, and passes that on as events."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any, ClassVar
from weakref import WeakSet

from channels.consumer import get_handler_name
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer
from django.utils.translation import gettext, gettext_noop
from pydantic import ValidationError

from dialogue.errors import first_problem
from dialogue.responder import Typed
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.conversion import SAMPLE_RATES
from trial_site.calls.models import Call, EndReason
from trial_site.live.admission import own_calls
from trial_site.live.line import CallLine, with_database
from trial_site.live.page import Message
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
    read_audio,
)
from trial_site.operations.health import STOPPING
from trial_site.store.database import OUTAGES
from trial_site.web.translation import in_language

# A page starts its call as soon as its socket opens. From then on, silence has its own limits.
_START_SECS = 10.0
_REASONS: dict[int | None, str] = dict.fromkeys(PAGE_CLOSED_CODES, EndReason.PAGE_CLOSED)
_REASONS[MICROPHONE_LOST_CODE] = EndReason.MICROPHONE


class CallSocket(AsyncWebsocketConsumer):
    # The sockets of this process that hold a call.
    live: ClassVar[WeakSet["CallSocket"]] = WeakSet()

    _call: Call
    _line: CallLine | None = None
    _sample_rate = SAMPLE_RATE
    _start_deadline: asyncio.Task[None] | None = None
    _leaving: asyncio.Task[None] | None = None
    _over = False

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # For every frame, Channels would start a task and visit another thread.
        self.scope, self.base_send = scope, send
        with suppress(StopConsumer):
            while True:
                message = await receive()
                await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self._allowance, call = Allowance(time.monotonic()), None
        with suppress(*OUTAGES):
            call = None if STOPPING.is_set() else await with_database(self._own_call)
        if call is None:
            await self.close()
            return
        self._call, self._streams = call, call.participant.study.plan.streams
        self._language = call.participant.study.plan.language
        await self.accept()
        self._start_deadline = asyncio.create_task(self._close_unless_started())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self._over:
            return
        audio = read_audio(bytes_data or b"", self._sample_rate, self._streams)
        if not self._allowance.spend(audio.secs if audio and self._line else 0, time.monotonic()):
            await self._refuse(gettext_noop("This page is sending faster than anyone speaks."))
            await self._close(TOO_FAST_CODE)
        elif text_data is not None:
            await self._take(text_data)
        elif self._line and audio:
            await self._line.take(audio)
        else:
            await self._refuse("Audio comes after 'start', in whole 16-bit samples.")

    async def disconnect(self, code: int) -> None:
        self._leave(code)
        if self._start_deadline:
            self._start_deadline.cancel()
        if self._leaving:
            await self._leaving
        self.live.discard(self)

    def _own_call(self) -> Call | None:
        call_id = self.scope["url_route"]["kwargs"]["call_id"]
        own = own_calls(self.scope["session"]).select_related("learner__arm__study")
        return own.filter(pk=call_id).first()

    async def _take(self, text: str) -> None:
        received_at = time.perf_counter()
        try:
            message = MESSAGE.validate_json(text)
        except ValidationError as error:
            await self._refuse(first_problem(error))
            return
        match message, self._line:
            case Start(sample_rate=rate), None if self._streams and rate not in SAMPLE_RATES:
                await self._refuse(
                    gettext_noop("This study needs a microphone, at a usual sample rate.")
                )
            case Start(sample_rate=rate), None:
                self._line = CallLine(self._call, self._show, self._close)
                self._sample_rate = rate or SAMPLE_RATE
                self.live.add(self)
                await self._line.open(rate)
            case (Start(), _) | (_, None):
                await self._refuse("A call begins with one 'start' message.")
            case Text(), _ if self._streams or not self._call.participant.may_type:
                await self._refuse(gettext_noop("This study takes speech only."))
            case Text(text=said), CallLine() as line:
                await line.take(Typed(said, received_at))
            case Signal() as signal, CallLine() as line:
                await line.take(signal.as_event())

    async def _close_unless_started(self) -> None:
        await asyncio.sleep(_START_SECS)
        if not self._line:
            await self._close(TRY_AGAIN_CODE)

    def _leave(self, code: int | None) -> None:
        """In a task of its own, since the responder may be what is closing the socket."""
        self._over = True
        if self._line and not self._leaving:
            reason = _REASONS.get(code, EndReason.CONNECTION)
            self._leaving = asyncio.create_task(self._line.close(reason))

    async def _close(self, code: int | None = None) -> None:
        if not self._over:
            self._over = True
            with suppress(OSError):
                await self.close(code)
            self._leave(code)

    async def _refuse(self, reason: str) -> None:
        with in_language(self._language):
            reason = gettext(reason)
        await self._show({"type": "refused", "reason": reason})

    async def _show(self, message: Message) -> None:
        if self._over:
            return
        # A caller may go at any moment. `disconnect` follows, and records how.
        with suppress(OSError):
            if isinstance(message, bytes):
                await self.send(bytes_data=message)
                return
            await self.send(text_data=json.dumps(message))
            if message["type"] in ("ended", "elsewhere"):
                await self._close()
