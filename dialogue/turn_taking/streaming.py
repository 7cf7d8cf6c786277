"""A call whose sound goes both ways without a break. It is the same around any responder."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, cast

from dialogue.errors import PartFailure
from dialogue.responder import (
    Audio,
    CallerEvent,
    End,
    HangUp,
    Hush,
    Line,
    Noticed,
    Responder,
    Speaking,
    Spoken,
    SystemEvent,
)
from dialogue.responsiveness import stalled_secs
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.conversion import Channel
from dialogue.turn_taking.flooding import MAX_WAITING_SECS, check_event
from dialogue.turn_taking.onlooker import Onlooker
from dialogue.turn_taking.playout import Frame, Playout

_LOOK_SECS, _PARTING_SECS = 2.0, 1.0
# It gets the caller's sound, what they heard meanwhile, and the rate of both.
Recorder = Callable[[bytes, bytes, int], None]


@dataclass(frozen=True)
class Terms:
    secs_left: float
    # For a responder that hears for itself: to take an event, and to answer the caller.
    limit_secs: float
    is_telephone: bool = False


class Streamed(Responder):
    """It takes `Frame`s, and gives `Audio` at their rate, a little before that is to be played."""

    def __init__(self, line: Line, inner: Responder, terms: Terms, record: Recorder) -> None:
        self.line, self.resumes, self._inner, self._terms = line, inner.resumes, inner, terms
        self._record, self._rate = record, line.opening.sample_rate or SAMPLE_RATE
        inner.line = cast(Line, _InnerLine(line, self._give))
        self._channel = Channel(self._rate, inner.sample_rate, terms.is_telephone)
        self._playout = Playout(self._rate, terms.is_telephone)
        # Each with when it came. A slow responder must not hold up the playing or the recording.
        self._inbox = asyncio.Queue[tuple[CallerEvent, float]]()
        self._busy_since: float | None = None
        self._onlooker = Onlooker(self._rate, _now()) if inner.hears_for_itself else None
        self._unseen: list[tuple[bytes, bytes]] = []
        self._looking = asyncio.Lock()
        self._frame_at, self._ends_at = _now(), _now() + terms.secs_left
        # It waits for the last words to be played.
        self._end: End | None = None
        self._is_ready = self._is_over = False

    @property
    def is_mid_turn(self) -> bool:
        return self._inner.is_mid_turn or not self.resumes or self._end is not None

    def fault(self, caller_chose: bool) -> Literal["microphone", "outage"] | None:
        if not (onlooker := self._onlooker):
            return self._inner.fault(caller_chose)
        is_dead = onlooker.silence.doubts_microphone(_now())
        return "microphone" if is_dead and not (caller_chose and onlooker.has_spoken) else None

    async def open(self) -> None:
        self._passing = self.line.start(self._pass_on())
        self.line.start(self._watch())

    async def take(self, event: CallerEvent) -> None:
        if isinstance(event, Frame):
            await self._take_frame(event)
        elif isinstance(event, HangUp) and self._end:
            await self._finish()
        elif isinstance(event, HangUp):
            self._post(event)
            await self._look()
            secs = _PARTING_SECS if self._onlooker else self._terms.limit_secs
            await asyncio.wait([self._passing], timeout=secs)

    async def close(self) -> None:
        try:
            await self._look()
            await self._finish()
        finally:
            self._is_over = True
            await self._inner.close()

    async def _take_frame(self, frame: Frame) -> None:
        heard, self._frame_at = self._playout.heard_during(frame), _now()
        self._record(frame.pcm, heard, self._rate)
        if self._onlooker:
            self._unseen.append((frame.pcm, heard))
        self._post(Audio(self._channel.carry(frame.pcm), self._inner.sample_rate))
        for signal in self._playout.progress():
            self._post(signal)
        await self._play()

    def _post(self, event: CallerEvent) -> None:
        if not (self._end or self._is_over):
            self._inbox.put_nowait((event, self._frame_at))

    async def _pass_on(self) -> None:
        self._busy_since, event = _now(), None
        await self._inner.open()
        # Sound that piled up meanwhile would leave some agents behind the caller for good.
        self._is_ready, self._frame_at = True, _now()
        if self._onlooker:
            self._onlooker.silence.reply_played(_now())
        await self.line.send(Noticed("ready"))
        await self._play()
        while not isinstance(event, HangUp):
            self._busy_since = None
            event, self._busy_since = await self._inbox.get()
            if not (self._end or self._is_over):
                await self._inner.take(event)
        self._busy_since = None

    async def _give(self, event: SystemEvent) -> None:
        if self._onlooker:
            check_event(event)
        if not isinstance(event, Audio | Speaking | Spoken | Hush | End):
            await self.line.send(event)
        elif self._end or self._is_over:
            return
        elif isinstance(event, Hush):
            await self._hush()
        elif isinstance(event, End):
            await self._look()
            if self._onlooker and not self._onlooker.has_spoken:
                # Such a call would not count, and no arm may gain by losing one.
                raise PartFailure("The agent hung up before the caller had spoken.")
            self._end = End() if self._onlooker else event
            await self._play()
        else:
            self._playout.add(event)
            if self._playout.waiting_secs > MAX_WAITING_SECS:
                raise PartFailure(f"The agent sent over {MAX_WAITING_SECS} s of sound at once.")
            await self._play()

    async def _play(self) -> None:
        if self._is_ready and (pcm := self._playout.due()):
            await self.line.send(Audio(pcm, self._rate))
        if self._end and self._playout.is_empty:
            await self._finish()

    async def _hush(self) -> None:
        was_empty = self._playout.is_empty
        for cut in self._playout.hush():
            self._post(cut)
        if not was_empty:
            await self.line.send(Hush())

    async def _finish(self) -> None:
        if self._end and not self._is_over:
            self._is_over = True
            await self.line.send(self._end)

    async def _watch(self) -> None:
        while not self._is_over:
            await asyncio.sleep(max(0.0, min(_LOOK_SECS, self._ends_at - _now())))
            await self._look()
            if _now() >= self._ends_at:
                self._end = self._end or End("time_limit")
                await self._hush()
                await self._finish()
            elif self._end and _now() - self._frame_at > _LOOK_SECS:
                await self._finish()
            elif self._onlooker and not self._end:
                await self._hold_to_limits(self._onlooker)

    async def _look(self) -> None:
        if not (onlooker := self._onlooker) or self._is_over:
            return
        async with self._looking:
            unseen, self._unseen, had_spoken = self._unseen, [], onlooker.has_spoken
            caller, system = (b"".join(each[side] for each in unseen) for side in (0, 1))
            await self.line.work(onlooker.look, caller, system, _now())
            if onlooker.has_spoken and not had_spoken:
                await self.line.send(Noticed("speech"))

    async def _hold_to_limits(self, onlooker: Onlooker) -> None:
        now, limit = _now(), self._terms.limit_secs
        if self._busy_since is not None and now - self._busy_since > limit:
            raise PartFailure(f"The agent fell over {limit:g} s behind the caller.")
        # By the page's frames, since an answer cannot be heard while those do not come.
        since = onlooker.unanswered_since
        if since is not None and self._frame_at - since > limit:
            raise PartFailure(f"The agent made no sound for {limit:g} s after the caller spoke.")
        match onlooker.silence.due(now):
            case "microphone":
                await self.line.send(Noticed("silent_microphone"))
            case "give_up":
                self._end = End("caller_silent")
                await self._finish()


class _InnerLine:
    """The site's line, but for what is sent on it."""

    def __init__(self, line: Line, send: Callable[[SystemEvent], Any]) -> None:
        self._line, self.send = line, send

    def __getattr__(self, name: str) -> Any:
        return getattr(self._line, name)


def _now() -> float:
    """Time in which this process stood still counts against nobody."""
    return time.monotonic() - stalled_secs()
