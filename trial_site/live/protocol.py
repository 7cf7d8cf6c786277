"""What a page may send on the call socket. `page.py` has what it is sent."""

import struct
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter

from dialogue.responder import Audio, HangUp, Played, Playing
from dialogue.turn_taking.playout import Frame

MAX_FRAME_BYTES = 256 * 1024
MAX_TEXT_CHARACTERS = 500
# Close codes that mean the page was closed or left, not that the connection was lost.
PAGE_CLOSED_CODES = (1001, 4001)
MICROPHONE_LOST_CODE = 4002
# The server's own: connect again to resume; and too much was sent.
TRY_AGAIN_CODE, TOO_FAST_CODE = 4012, 4008
# Where a study streams, this opens each frame: a `Frame`'s position, offset and count.
FRAME_HEADER = struct.Struct("<IHH")


def read_audio(data: bytes, sample_rate: int, is_streamed: bool) -> Audio | None:
    """None unless it is well formed."""
    if len(data) % 2 or len(data) < FRAME_HEADER.size * is_streamed:
        return None
    if not is_streamed:
        return Audio(data, sample_rate)
    frame = Frame(data[FRAME_HEADER.size :], sample_rate, *FRAME_HEADER.unpack_from(data))
    return frame if frame.offset + frame.count <= len(frame.pcm) // 2 else None


def write_frame(frame: Frame) -> bytes:
    return FRAME_HEADER.pack(frame.position, frame.offset, frame.count) + frame.pcm


class Start(BaseModel):
    type: Literal["start"]
    # Of the 16-bit mono frames to come; None if the caller will only type.
    sample_rate: Annotated[int, Field(ge=8000, le=192_000)] | None = None


class Text(BaseModel):
    type: Literal["text"]
    text: Annotated[
        str,
        StringConstraints(
            strip_whitespace=True,
            min_length=1,
            max_length=MAX_TEXT_CHARACTERS,
            pattern=r"^[^\x00]*$",
        ),
    ]


class Signal(BaseModel):
    # "listen": the reply is about to play, and audio will go on coming. "played": it is over.
    # "interrupt": it was stopped.
    type: Literal["listen", "played", "interrupt", "hang_up"]
    # Its number, from "speaking". A signal may cross with the next reply.
    reply: int | None = None
    # With "interrupt": how much of it had been played.
    secs: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None

    def as_event(self) -> Playing | Played | HangUp:
        if self.type == "hang_up":
            return HangUp()
        if self.type == "listen":
            return Playing(self.reply)
        return Played(self.reply, self.type == "interrupt", self.secs)


MESSAGE: TypeAdapter[Start | Text | Signal] = TypeAdapter(
    Annotated[Start | Text | Signal, Field(discriminator="type")]
)


class Allowance:
    """A page may send audio at twice its real pace, after a burst. Any message costs a little."""

    _PACE, _BURST_SECS, _LEAST_SECS = 2.0, 120.0, 0.02

    def __init__(self, now: float) -> None:
        self._secs, self._at = self._BURST_SECS, now

    def spend(self, audio_secs: float, now: float) -> bool:
        self._secs = min(self._BURST_SECS, self._secs + self._PACE * (now - self._at))
        self._secs, self._at = self._secs - max(audio_secs, self._LEAST_SECS), now
        return self._secs >= 0
