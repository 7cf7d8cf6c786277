"""The responder for anything that answers text. It hands each step of turn-taking to a thread."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from typing import Literal

from dialogue.responder import (
    Audio,
    CallerEvent,
    HangUp,
    Hush,
    Line,
    Responder,
    SystemEvent,
    Typed,
)
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.listener import Listener
from dialogue.turn_taking.answerer import Answerer, Waiting
from dialogue.turn_taking.speaker import VoicePart
from dialogue.turn_taking.turn_taker import Events, TurnTaker

_TICK_SECS, _PIECE_SECS = 2.0, 0.2


class TextResponder(Responder):
    hears_for_itself, resumes = False, True

    def __init__(
        self, line: Line, answerer: Answerer, listener: Listener | None, voice: VoicePart | None
    ) -> None:
        self.line, opening = line, line.opening
        self.sample_rate = opening.sample_rate or SAMPLE_RATE
        waiting = Waiting(opening.call, opening.greeting, self._wake, line.bill)
        may_join = not line.tools.changes_things
        self._taker = TurnTaker(opening, waiting, answerer, listener, voice, may_join)
        self._busy, self._hurry, self._frames = asyncio.Lock(), asyncio.Event(), deque[bytes]()
        self._hearing: asyncio.Task[None] | None = None
        self._cue: asyncio.TimerHandle | None = None
        self._is_closed = False

    @property
    def is_mid_turn(self) -> bool:
        return self._taker.in_turn or self._taker.is_answering or self._busy.locked()

    def fault(self, caller_chose: bool) -> Literal["microphone", "outage"] | None:
        return self._taker.fault(caller_chose)

    async def open(self) -> None:
        self._loop = asyncio.get_running_loop()
        await self._run(self._taker.open())
        self.line.start(self._tick())

    async def take(self, event: CallerEvent) -> None:
        if isinstance(event, Audio):
            self._frames.append(event.pcm)
            if not self._hearing or self._hearing.done():
                self._hearing = self.line.start(self._hear())
            return
        # A signal is placed by the audio that came before it.
        if self._hearing and not self._hearing.done():
            self._hurry.set()
            await asyncio.wait([self._hearing])
            self._hurry.clear()
        match event:
            case Typed():
                await self._run(self._taker.read(event))
            case HangUp():
                await self._run(self._taker.hang_up())
            case _:
                await self._run(self._taker.note(event))

    async def close(self) -> None:
        self._is_closed = True
        self._taker.drafting.cancel_all()
        async with self._busy:
            self._taker.drafting.cancel_all()
            await self._send(await self.line.work(lambda: [*self._taker.leave_reply()]))

    def _wake(self) -> None:
        """From any thread."""
        if not (self._is_closed or self._loop.is_closed()):
            self._loop.call_soon_threadsafe(self._advance)

    def _advance(self) -> None:
        if not self._is_closed:
            self.line.start(self._run(self._taker.advance()))

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECS)
            await self._run(self._taker.tick())

    async def _hear(self) -> None:
        while self._frames and not self._is_closed:
            # A trip to a thread costs more than hearing a frame does, so frames go together.
            if slack := self._taker.slack_secs:
                with suppress(TimeoutError):
                    async with asyncio.timeout(slack):
                        await self._hurry.wait()
            await self._run(self._hear_frames())

    def _hear_frames(self) -> Events:
        """All that has come. A reply may begin after any piece, so pieces stay short."""
        most = _PIECE_SECS * 2 * self.sample_rate
        while self._frames and not self._is_closed:
            pcm = b""
            while self._frames and len(pcm) < most:
                pcm += self._frames.popleft()
            yield from self._taker.hear(pcm)

    async def _run(self, steps: Events) -> None:
        """Send each event as soon as it is ready. A reply's later pieces give way to others."""
        async with self._busy:
            more, is_urgent = True, True
            while more and not self._is_closed:
                events: list[SystemEvent] = []
                try:
                    more = await self.line.work(_until_slow, steps, events, is_urgent=is_urgent)
                except Exception:
                    await self._send(events)
                    raise
                await self._send(events)
                is_urgent = not (events and isinstance(events[-1], Audio))
            if self._cue:
                self._cue.cancel()
            if (wait := (self._taker.cue_at or 0) - time.perf_counter()) > 0:
                self._cue = self._loop.call_later(wait + 0.001, self._advance)

    async def _send(self, events: list[SystemEvent]) -> None:
        for event in events:
            await self.line.send(event)


def _until_slow(steps: Events, events: list[SystemEvent]) -> bool:
    """Add the events up to the next that slow work may follow. Whether there may be more."""
    for event in steps:
        events.append(event)
        if isinstance(event, Audio | Hush):
            return True
    return False
