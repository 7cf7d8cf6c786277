"""A caller who says real clips into an open microphone, and listens to each reply in real time."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import numpy as np
import orjson

from benchmarks.bare_sockets import BareSocket
from benchmarks.real_turns import Clip, louder
from dialogue.responder import Audio
from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from dialogue.speech.levels import level_of
from trial_site.rehearsal.synthetic_speech import room

_FRAME = SAMPLE_RATE // 25
# One caller says the clips of many speakers, so all are brought to one level.
_LEVEL_DBFS = -23
_LEAD, _TAIL = SAMPLE_RATE * 3 // 10, SAMPLE_RATE
_PATIENCE_SECS, _SETTLING_SECS, _POLL_SECS = 8.0, 0.3, 0.05
_PIPECAT_RATE = 24_000


@dataclass
class Exchange:
    clip: Clip
    # Times are by `time.perf_counter`.
    speech_ends_at: float
    first_sound_at: float = math.inf
    is_cut_short: bool = False
    # How long the reply stood still after its first sound, for want of its next piece.
    stall_secs: float = 0.0
    # For each turn that the system made of the clip.
    words: dict[int, str] = field(default_factory=dict)

    @property
    def wait_secs(self) -> float:
        """A turn that gets no reply counts as the longest wait."""
        return min(self.first_sound_at - self.speech_ends_at, _PATIENCE_SECS)


class ClipCaller(BareSocket):
    def __init__(self, url: str, cookies: str = "") -> None:
        place = urlsplit(url)
        own = {"Host": place.netloc, "Origin": f"http://{place.netloc}", "Cookie": cookies}
        super().__init__(place.path, own)
        self._port, self._noise = place.port or 80, room(2, np.random.default_rng(0))
        self._unsaid, self._frame_at = self._noise[:0], 0.0
        self._exchange: Exchange | None = None
        self._sounded = asyncio.Event()
        # When the sound that has come will have been played, and whether no more is due.
        self._played_at, self._is_whole = 0.0, False

    async def dial(self) -> None:
        await asyncio.get_running_loop().create_connection(lambda: self, "127.0.0.1", self._port)
        async with asyncio.timeout(120):
            while not self._is_whole:
                await asyncio.sleep(_POLL_SECS)
        self._send_frame(time.perf_counter())

    def hang_up(self) -> None:
        self.transport.close()

    async def say(self, clip: Clip) -> Exchange:
        """Until the first sound after its speech."""
        first = max(0, clip.start - _LEAD)
        samples = clip.samples[first : clip.end + _TAIL]
        self._unsaid = louder(samples, _LEVEL_DBFS - level_of(clip.speech))
        self._exchange = Exchange(clip, self._frame_at + (clip.end - first) / SAMPLE_RATE)
        self._sounded.clear()
        with suppress(TimeoutError):
            secs = self._exchange.speech_ends_at + _PATIENCE_SECS - time.perf_counter()
            await asyncio.wait_for(self._sounded.wait(), secs)
        return self._exchange

    async def hear_out(self) -> None:
        deadline = time.perf_counter() + 2 * _PATIENCE_SECS
        while (now := time.perf_counter()) < deadline:
            if self._is_whole and now > self._played_at:
                break
            await asyncio.sleep(_POLL_SECS)
        self._reply_played()
        await asyncio.sleep(_SETTLING_SECS)

    def _reply_played(self) -> None:
        """A page says so."""

    def _play(self, secs: float) -> None:
        now = time.perf_counter()
        self._played_at = max(now, self._played_at) + secs
        if (exchange := self._exchange) and now < exchange.speech_ends_at:
            exchange.is_cut_short = True
        elif exchange:
            exchange.first_sound_at = min(now, exchange.first_sound_at)
            self._sounded.set()

    def _send_frame(self, due: float) -> None:
        """Each is sent once it has been spoken, as a page sends it."""
        if not self.is_open:
            return
        said, self._unsaid = self._unsaid[:_FRAME], self._unsaid[_FRAME:]
        at = round(25 * due) % (len(self._noise) // _FRAME) * _FRAME
        frame = self._noise[at : at + _FRAME].copy()
        frame[: len(said)] += said
        self.send(to_pcm(frame))
        self._frame_at, due = due, due + _FRAME / SAMPLE_RATE
        asyncio.get_running_loop().call_later(due - time.perf_counter(), self._send_frame, due)


class CallroomCaller(ClipCaller):
    _has_begun = _is_cue = False

    def opened(self) -> None:
        self._signal("start", sample_rate=SAMPLE_RATE)

    def hang_up(self) -> None:
        self._signal("hang_up")

    def receive(self, message: bytes, is_text: bool) -> None:
        if not is_text:
            # "One moment" is no reply.
            if self._is_cue:
                return
            if not self._has_begun:
                self._has_begun = True
                self._signal("listen")
            elif self._exchange:
                self._exchange.stall_secs += max(0.0, time.perf_counter() - self._played_at)
            self._play(Audio.from_wav(message).secs)
            return
        match orjson.loads(message):
            case {"type": "speaking"}:
                self._has_begun = self._is_whole = self._is_cue = False
            case {"type": "thinking"}:
                self._is_cue = True
            case {"type": "spoken"}:
                self._is_whole = True
            case {"type": "hearing"}:
                self._played_at = 0.0
            case {"type": "turn", "number": number, "caller": words} if self._exchange:
                self._exchange.words[number] = words

    def _reply_played(self) -> None:
        self._signal("played")

    def _signal(self, kind: str, **fields: int) -> None:
        self.send(orjson.dumps({"type": kind, **fields}), is_text=True)


class PipecatCaller(ClipCaller):
    def receive(self, message: bytes, is_text: bool) -> None:
        """Its first text says that it is ready. Its sound comes at the pace of speech."""
        self._is_whole = True
        if not is_text:
            self._play(len(message) / 2 / _PIPECAT_RATE)
            self._played_at = max(self._played_at, time.perf_counter() + _SETTLING_SECS)
        elif self._exchange:
            self._exchange.words[len(self._exchange.words)] = message.decode()
