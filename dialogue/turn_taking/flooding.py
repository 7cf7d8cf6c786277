"""How much a responder may give, so that it holds up no other call."""

import asyncio
import time
from typing import get_args

from dialogue.errors import PartFailure
from dialogue.responder import Audio, VoiceEvent
from dialogue.speech.conversion import SAMPLE_RATES

MAX_MESSAGE_BYTES = 2_000_000
# Of sound that has come, and is not played yet.
MAX_WAITING_SECS = 120
# A message counts once, and once more for each so many bytes.
_BURST, _A_SECOND, _BYTES = 10_000, 500, 2000
_TOGETHER = 20


class Ration:
    """A long reply may come all at once, in small pieces, but not without end."""

    def __init__(self) -> None:
        self._left, self._at, self._since_pause = float(_BURST), time.monotonic(), 0.0

    async def spend(self, size: int) -> None:
        cost, now = 1 + size / _BYTES, time.monotonic()
        self._left = min(_BURST, self._left + _A_SECOND * (now - self._at)) - cost
        self._at, self._since_pause = now, self._since_pause + cost
        if self._left < 0:
            raise PartFailure("The agent sent far more than any call needs.")
        if self._since_pause > _TOGETHER:
            # Reading what has already come never gives way to other calls.
            self._since_pause = 0
            await asyncio.sleep(0)


def check_event(event: object) -> None:
    """Of a responder that hears for itself."""
    if not isinstance(event, VoiceEvent):
        names = ", ".join(each.__name__ for each in get_args(VoiceEvent))
        raise PartFailure(f"The agent must send one of {names}, not {type(event).__name__}.")
    if not isinstance(event, Audio):
        return
    if not (isinstance(event.pcm, bytes) and len(event.pcm) % 2 == 0):
        raise PartFailure("The agent must send its sound as bytes of whole 16-bit samples.")
    if not (isinstance(event.sample_rate, int) and event.sample_rate in SAMPLE_RATES):
        raise PartFailure(f"The agent's sample rate must be one of {SAMPLE_RATES}.")
    if len(event.pcm) > MAX_MESSAGE_BYTES:
        raise too_large()


def too_large() -> PartFailure:
    return PartFailure(f"The agent sent over {MAX_MESSAGE_BYTES // 1000:,} kB in one piece.")
