"""A bot's side of one call. It resumes after any break, as the call page does."""

import io
import time
from contextlib import suppress
from random import Random
from typing import Any

import numpy as np
import soundfile
from websockets.exceptions import WebSocketException

from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from trial_site.live.protocol import PAGE_CLOSED_CODES
from trial_site.rehearsal.bots.board import Board
from trial_site.rehearsal.bots.callers import Caller
from trial_site.rehearsal.phone import Phone
from trial_site.rehearsal.synthetic_speech import room

BREAKS = (OSError, WebSocketException)
_FRAME = SAMPLE_RATE // 25
_LONGEST_QUIET_SECS, _FRAMES_TOGETHER = 8, 3


class BotCall:
    def __init__(self, board: Board, phone: Phone, caller: Caller, rng: Random) -> None:
        self._board, self._brief, self._phone, self._rng = board, board.brief, phone, rng
        self.caller, self.turns = caller, 0
        self._noise = np.random.default_rng(rng.getrandbits(32))
        self.id = phone.call_path.split("/")[2]
        # The journal's line for the last turn, which a joined turn replaces.
        self._noted = (self.id, 0, "")
        # What it means to say next. None hangs up.
        self._line = caller.line()

    def talk(self, walks_out: bool) -> None:
        """Until the call ends. A break raises one of BREAKS, and calling this again resumes."""
        try:
            opening = self._phone.pick_up(spoken=bool(self._brief.mouth))
            history = (turn for message in opening for turn in message.get("turns", ()))
            for turn in list(history)[self.turns :]:
                self._take(turn)
            over = opening[-1]["type"] != "spoken"
            self._turn_at = time.monotonic() - self._rng.random() * self._brief.pace_secs
            while not over:
                if walks_out and self.turns:
                    return self._phone.socket.close(PAGE_CLOSED_CODES[1])
                if self._line is None or self._board.stopping.is_set():
                    return self._phone.hang_up()
                over = self._take_turn(self._line)
            return None
        finally:
            with suppress(AttributeError):
                self._phone.socket.close(4000)

    def _take(self, turn: dict[str, Any]) -> None:
        if turn.get("joined") and turn["number"] == self.turns:
            self._board.journal.turns.remove(self._noted)
        # By the site's count: a pause may have made two turns of one line.
        self.turns = turn["number"]
        self.caller.hear(self.turns, turn["reply"], turn["acts"])
        self._noted = (self.id, self.turns, turn["caller"])
        self._board.journal.turns.append(self._noted)
        self._line = self.caller.line()

    def _take_turn(self, line: str) -> bool:
        """Whether the call is over."""
        self._wait(max(0.0, self._turn_at + self._brief.pace_secs - time.monotonic()))
        self._turn_at = time.monotonic()
        messages: list[Any] = []
        if self._brief.mouth:
            said_at, messages = self._speak(self._brief.mouth.samples(line))
        else:
            self._phone.send(type="text", text=line)
            said_at = time.perf_counter()
        if not messages or messages[-1]["type"] not in ("turn", "ended", "elsewhere"):
            messages = self._phone.until("turn", "ended", "elsewhere")
        if messages[-1]["type"] != "turn":
            return True
        turn, last = self._hear_out(messages[-1], said_at)
        self._take(turn)
        if last["type"] != "spoken":
            return True
        return bool(last.get("last") and self._phone.until("ended"))

    def _wait(self, secs: float) -> None:
        """Like a page, it sends its microphone while the reply plays."""
        if self._brief.mouth and secs:
            self._phone.send(type="listen")
            self._phone.stream(room(secs, self._noise), real_time=True, frames=_FRAMES_TOGETHER)
        else:
            time.sleep(secs)

    def _hear_out(self, turn: Any, said_at: float) -> tuple[Any, Any]:
        """The turn with its whole reply, and the message that ended that."""
        journal, stalled, played_at = self._board.journal, 0.0, None
        while True:
            message = self._phone.until("turn", "audio", "spoken", "ended", "elsewhere")[-1]
            now = time.perf_counter()
            if message["type"] == "turn":
                turn = message
                continue
            if played_at is None:
                journal.reply_secs.append(now - said_at)
            if message["type"] != "audio":
                # How long a listener would have waited, in all, for the later pieces.
                journal.stall_secs.extend([stalled] * (played_at is not None))
                return turn, message
            stalled += max(0.0, now - (played_at or now))
            played_at = (
                max(now, played_at or now) + soundfile.info(io.BytesIO(message["wav"])).duration
            )

    def _speak(self, samples: np.ndarray) -> tuple[float, list[Any]]:
        """Like a microphone, it goes on sending quiet until the reply comes."""
        real_time = bool(self._brief.pace_secs)
        self._phone.send(type="played")
        self._phone.stream(np.concatenate([room(0.3, self._noise), samples]), real_time, frames=2)
        said_at = time.perf_counter()
        for frame in range(1, _LONGEST_QUIET_SECS * SAMPLE_RATE // _FRAME):
            self._phone.socket.send(to_pcm(room(_FRAME / SAMPLE_RATE, self._noise)))
            due = said_at + frame * _FRAME / SAMPLE_RATE - (0 if real_time else 0.8)
            with suppress(TimeoutError):
                while True:
                    message = self._phone.receive(max(0.0, due - time.perf_counter()))
                    if message["type"] in ("turn", "ended", "elsewhere"):
                        return said_at, [message]
        return said_at, []
