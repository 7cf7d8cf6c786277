"""When the mock speaks and stops. It goes by loudness alone, and understands nothing."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from dialogue.speech.audio import from_pcm

GREETING = "Hello! This is a mock agent. What are you looking for?"
ANSWERS = (
    "I am only a mock, so I cannot look that up for you. Is there anything else?",
    "I heard you, but all my answers are written beforehand. What else would you like?",
)
GOODBYE = "Thank you for calling. Goodbye!"
SENTENCES = (GREETING, *ANSWERS, GOODBYE)
_LOUD = 0.015
# The caller is still speaking if they were this lately.
_GAP_SECS = 0.2
_RECENT_FRAMES = 50


@dataclass(frozen=True)
class Manners:
    # From the end of the caller's speech to its answer.
    delay_secs: float = 0.8
    # From the start of speech over it until it stops. Shorter speech is a nod.
    yield_secs: float = 0.5
    # It cuts into every so many of the caller's turns, after so long. 0 is never.
    cut_in_every: int = 0
    cut_in_secs: float = 1.0
    # It says goodbye to this turn. 0 is never.
    last_turn: int = 4


class Deed(NamedTuple):
    what: Literal["answered", "yielded", "cut_in"]
    # By the caller's sound.
    at_secs: float


class Mouthpiece(Protocol):
    sample_rate: int

    async def notice_caller(self) -> None: ...

    async def stop(self) -> None: ...

    async def say(self, text: str, pcm: bytes, is_last: bool) -> None: ...


class Talker:
    def __init__(self, mouthpiece: Mouthpiece, manners: Manners, speech: dict[str, bytes]) -> None:
        self._mouthpiece, self._manners, self._speech = mouthpiece, manners, speech
        self._loop, self._tasks = asyncio.get_running_loop(), set[asyncio.Task[None]]()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        # Times are in seconds of the caller's sound. The least of these is when that began.
        self._origins = deque[float](maxlen=_RECENT_FRAMES)
        self._heard_secs, self._loud_at, self._speaks_until = 0.0, -math.inf, 0.0
        self._turns, self._in_turn = 0, False
        self.deeds: list[Deed] = []

    def greet(self) -> None:
        self._say(GREETING, self._heard_secs)

    def hear(self, pcm: bytes) -> None:
        rate, start = self._mouthpiece.sample_rate, self._heard_secs
        self._heard_secs += len(pcm) / 2 / rate
        self._origins.append(self._loop.time() - self._heard_secs)
        loud = start + np.flatnonzero(np.abs(from_pcm(pcm)) > _LOUD) / rate
        if not len(loud):
            return
        is_new, self._loud_at = loud[0] - self._loud_at > _GAP_SECS, float(loud[-1])
        if loud[0] < self._speaks_until:
            if is_new and "yield" not in self._timers and not self._in_turn:
                self._at("yield", loud[0] + self._manners.yield_secs, self._yield)
        elif not self._in_turn:
            self._begin_turn(loud[0])
            self._do(self._mouthpiece.notice_caller())
        if self._in_turn:
            self._at("answer", self._loud_at + self._manners.delay_secs, self._answer)

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    def _begin_turn(self, at: float) -> None:
        self._turns, self._in_turn, every = self._turns + 1, True, self._manners.cut_in_every
        if every and self._turns % every == 0:
            self._at("cut_in", at + self._manners.cut_in_secs, self._cut_in)

    def _yield(self, at: float) -> None:
        if at - self._loud_at < _GAP_SECS and at < self._speaks_until:
            self.deeds.append(Deed("yielded", at))
            self._speaks_until, self._turns, self._in_turn = at, self._turns + 1, True
            self._do(self._mouthpiece.stop())
            self._at("answer", self._loud_at + self._manners.delay_secs, self._answer)

    def _cut_in(self, at: float) -> None:
        if at - self._loud_at < _GAP_SECS:
            self.deeds.append(Deed("cut_in", at))
            self._reply(at)

    def _answer(self, at: float) -> None:
        self._in_turn = False
        if at >= self._speaks_until:
            self.deeds.append(Deed("answered", at))
            self._reply(at)

    def _reply(self, at: float) -> None:
        is_last = 0 < self._manners.last_turn <= self._turns
        self._say(GOODBYE if is_last else ANSWERS[(self._turns - 1) % len(ANSWERS)], at)

    def _say(self, text: str, at: float) -> None:
        pcm = self._speech[text]
        self._speaks_until = at + len(pcm) / 2 / self._mouthpiece.sample_rate
        self._do(self._mouthpiece.say(text, pcm, text == GOODBYE))

    def _at(self, name: str, secs: float, act: Callable[[float], None]) -> None:
        def fire() -> None:
            del self._timers[name]
            act(float(secs))

        if name in self._timers:
            self._timers[name].cancel()
        self._timers[name] = self._loop.call_at(min(self._origins) + secs, fire)

    def _do(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
