"""What answers one call, and the events that pass between it and the site.

The site knows an arm in no other way. It keeps the record and talks to the page.
"""

import asyncio
import io
import wave
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from dialogue.acts import Acts, TextHypothesis, top_text
from dialogue.domains.domain import Domain
from dialogue.languages.language import ENGLISH, Language
from dialogue.worlds.tools import Tools

MAX_TURNS = 30
Heard = tuple[TextHypothesis, ...]
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class Audio:
    """Sound, in either direction: one channel of 16-bit samples."""

    pcm: bytes
    sample_rate: int

    @property
    def secs(self) -> float:
        return len(self.pcm) / 2 / self.sample_rate

    @staticmethod
    def from_wav(wav: bytes) -> "Audio":
        with wave.open(io.BytesIO(wav)) as file:
            return Audio(file.readframes(file.getnframes()), file.getframerate())

    def to_wav(self) -> bytes:
        with wave.open(buffer := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, self.sample_rate, 0, "NONE", ""))
            file.writeframes(self.pcm)
        return buffer.getvalue()


@dataclass(frozen=True)
class Typed:
    text: str
    # By `time.perf_counter`.
    received_at: float


@dataclass(frozen=True)
class Playing:
    """The page has begun to play this reply. With no number, it is the latest."""

    reply: int | None


@dataclass(frozen=True)
class Played:
    """The page has come to the end of this reply, or has stopped it."""

    reply: int | None
    is_cut: bool = False
    # How much of it had been played when it was stopped, if the page knows.
    secs: float | None = None


@dataclass(frozen=True)
class HangUp:
    """The caller has hung up. The call ends as soon as this has been taken."""


CallerEvent = Audio | Typed | Playing | Played | HangUp


@dataclass(frozen=True)
class Reply:
    text: str = ""
    # The same as it is read out.
    speech: str = ""
    # Why it lacks its end: our "cap" on its characters, or its endpoint's "length".
    cut: str = ""
    ends_call: bool = False
    # What the caller's next words will answer, where that is known.
    asks: Acts = ()
    # The caller has asked for slower speech; or has just asked for time.
    is_slow: bool = False
    waits: bool = False
    # The pipeline's acts and belief, where it has answered or followed this turn.
    trace: Any = None


@dataclass(frozen=True)
class Turn:
    number: int
    heard: Heard
    reply: Reply = Reply()
    typed: bool = True
    # In seconds.
    timings: Mapping[str, float] = field(default_factory=dict)
    # The system began to answer, the caller went on, and this turn holds both parts.
    cut_short: bool = False
    ran_to_limit: bool = False
    # Of the caller's voice and of their room, in dBFS.
    voice_level: float | None = None
    room_level: float | None = None
    # If the reply was interrupted: the share of it that was played, and the details that were not.
    reply_played: float | None = None
    unheard: tuple[str, ...] = ()

    @property
    def said(self) -> str:
        return top_text(self.heard)

    @property
    def ends_call(self) -> bool:
        return self.reply.ends_call or self.number >= MAX_TURNS


@dataclass(frozen=True)
class TurnTaken:
    """A turn, with as much of its reply as there is. It replaces any other of its number."""

    turn: Turn
    # The caller's voice, at 16 kHz.
    samples: np.ndarray | None = None
    is_whole: bool = True


@dataclass(frozen=True)
class ReplyGrew:
    """The last turn, with more of its reply."""

    turn: Turn
    is_whole: bool = False


@dataclass(frozen=True)
class ReplyHeard:
    """How much of a turn's reply was played. The greeting's number is 0, and None is all of it."""

    number: int
    share: float | None
    unheard: tuple[str, ...] = ()


@dataclass(frozen=True)
class Speaking:
    """A reply begins. `Audio` or `ReadOut` follows, and then `Spoken`."""

    reply: int
    is_slow: bool = False
    is_interruptible: bool = True


@dataclass(frozen=True)
class ReadOut:
    """Words for the browser's own voice."""

    speech: str


@dataclass(frozen=True)
class Spoken:
    """No more of this reply will come."""

    is_last: bool = False


@dataclass(frozen=True)
class Hush:
    """The caller has the floor, so whatever is playing stops."""


@dataclass(frozen=True)
class Prompt:
    """Words after a silence, which belong to no turn."""

    text: str


@dataclass(frozen=True)
class Thinking:
    """This turn's reply is late. The sound that follows is no part of it."""

    turn: Turn


@dataclass(frozen=True)
class Noticed:
    # "listening": what took the floor was no turn. "noise_gate": pure silence is no fault here.
    # Where a call streams, "ready": the sound can begin. "speech": the caller has spoken.
    what: Literal["listening", "silent_microphone", "noise_gate", "ready", "speech"]


@dataclass(frozen=True)
class Said:
    """What a responder that speaks for itself says that it said. No caller is shown it."""

    text: str


@dataclass(frozen=True)
class End:
    reason: Literal["goodbye", "turn_limit", "time_limit", "caller_silent"] = "goodbye"


# All that a responder gives if it hears for itself.
VoiceEvent = Audio | Speaking | Spoken | Hush | Said | End
SystemEvent = (VoiceEvent | ReadOut | Prompt | Thinking | Noticed) | (
    TurnTaken | ReplyGrew | ReplyHeard
)


@dataclass
class ModelRequest:
    """One request to an endpoint, for the record."""

    model: str
    parameters: dict[str, Any] = field(default_factory=dict)
    answer: str = ""
    tool_calls: list[dict[str, str]] = field(default_factory=list)
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0.0
    secs: float = 0.0


@dataclass(frozen=True)
class Opening:
    """How a call stands when it is answered or resumed. The task is not in it, nor who calls."""

    # The same throughout a call.
    call: str
    greeting: str
    # Of the caller's audio. None if they will only type.
    sample_rate: int | None = None
    # Whether the caller listens to the replies.
    is_aloud: bool = False
    turns: tuple[Turn, ...] = ()
    greeting_played: float | None = None
    # At the sound check, in dBFS.
    voice_level: float | None = None
    room_level: float | None = None
    has_noise_gate: bool = False
    # Sound goes both ways without a break, and its timing is measured.
    is_streamed: bool = False
    language: Language = ENGLISH


class Line(Protocol):
    """What the site does for a responder."""

    opening: Opening
    tools: Tools

    async def send(self, event: SystemEvent) -> None:
        """Whatever belongs in the record is stored before this returns, and before it is shown."""

    async def work(
        self, function: Callable[..., _Result], *arguments: Any, is_urgent: bool = True
    ) -> _Result:
        """Run what computes or blocks in a thread, so that no other call waits for it."""

    def start(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        """Run it beside the call until that is over. What it raises ends the call."""

    def bill(self, turn: int, requests: Sequence[ModelRequest]) -> None:
        """Record requests to an endpoint, even once the call is over. It blocks."""


class Responder:
    """One for each call, and a new one if the call is resumed.

    It is made in a thread, and may block then. Its other methods run in an event loop.
    """

    # It decides when to speak, and tells of no turns. The site then follows the call by its sound.
    hears_for_itself = True
    # A new one can go on with a call that another has begun.
    resumes = False
    # The caller's audio comes at this rate.
    sample_rate = 16_000
    # It is given this before `open`.
    line: Line

    def __init__(self, domain: Domain | None = None) -> None:
        pass

    async def open(self) -> None:
        """The caller is there."""

    async def take(self, event: CallerEvent) -> None:
        """Events come one at a time, in their order."""

    async def close(self) -> None:
        """The caller has gone, or the call is over."""

    @property
    def is_mid_turn(self) -> bool:
        """If so, a server that is stopping waits a little."""
        return False

    def fault(self, caller_chose: bool) -> Literal["microphone", "outage"] | None:
        """What would be to blame, in place of the arm, if the call ended now."""
        return None
