"""A phone's side of a call in a study that streams."""

from contextlib import suppress
from typing import Any

from websockets.exceptions import ConnectionClosed

from callroom.lab.streaming_caller import StreamingCaller
from dialogue.responder import Audio, End, Hush, Said, SystemEvent
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.turn_taking.playout import Frame
from trial_site.live.protocol import write_frame
from trial_site.rehearsal.phone import Phone


class StreamingPhone(StreamingCaller):
    def __init__(self, phone: Phone) -> None:
        """It picks up the phone's call."""
        self.phone = phone
        phone.connect()
        phone.send(type="start", sample_rate=SAMPLE_RATE)
        # All but the sound.
        self.messages: list[Any] = phone.until("ready", "ended", "elsewhere")
        super().__init__(self._send_frame, self._next_event)
        self.is_over = self.messages[-1]["type"] != "ready"

    def _send_frame(self, frame: Frame) -> None:
        # What the site sent before it closed is still to be read.
        with suppress(ConnectionClosed):
            self.phone.socket.send(write_frame(frame))

    def _next_event(self, secs: float) -> SystemEvent | None:
        try:
            message = self.phone.receive(secs)
        except TimeoutError:
            return None
        if message["type"] == "audio":
            return Audio(message["wav"], SAMPLE_RATE)
        self.messages.append(message)
        if message["type"] == "said":
            return Said(message["text"])
        if message["type"] == "hush":
            return Hush()
        return End() if message["type"] in ("ended", "elsewhere") else None
