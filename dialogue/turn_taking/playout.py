"""The system's sound on its way to a page that streams, and how much of it has been played.

A position counts the samples that have been sent to the page.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from dialogue.responder import Audio, Played, Playing, Speaking, Spoken
from dialogue.speech.conversion import Channel

# Enough to play through a hitch. With more, the word to stop would queue behind it on a slow line.
_LEAD_SECS, _PIECE_SECS = 0.8, 0.2


@dataclass(frozen=True, slots=True)
class Frame(Audio):
    """From the microphone. Meanwhile the page played `count` samples, from `position` on."""

    position: int = 0
    # Where in this frame they began.
    offset: int = 0
    count: int = 0


@dataclass
class _Reply:
    number: int
    # Positions, once that much has been sent.
    start: int | None = None
    end: int | None = None
    has_begun: bool = False


class Playout:
    def __init__(self, sample_rate: int, is_telephone: bool) -> None:
        self._rate, self._is_telephone = sample_rate, is_telephone
        self._channel: Channel | None = None
        # A reply stands in this twice: where it starts, and where it ends.
        self._waiting = deque[Audio | _Reply]()
        self.waiting_secs = 0.0
        self._replies, self._open = deque[_Reply](), list[_Reply]()
        # What the page may yet say that it played, from `_position` to `_end`.
        self._sent, self._position, self._end = bytearray(), 0, 0
        # Up to here it has been played, or the page has been told to drop it.
        self._done = 0

    @property
    def is_empty(self) -> bool:
        return not self._waiting and self._done == self._end

    def add(self, event: Audio | Speaking | Spoken) -> None:
        if isinstance(event, Audio):
            size = 2 * round(_PIECE_SECS * event.sample_rate)
            for start in range(0, len(event.pcm), size):
                self._waiting.append(Audio(event.pcm[start : start + size], event.sample_rate))
            self.waiting_secs += event.secs
            return
        self._waiting.extend(self._open)
        self._open = [_Reply(event.reply)] if isinstance(event, Speaking) else []
        self._waiting.extend(self._open)
        self._replies.extend(self._open)

    def due(self) -> bytes:
        """What to send now."""
        before, waiting = len(self._sent), self._waiting
        while waiting and self._end - self._done < _LEAD_SECS * self._rate:
            if isinstance(item := waiting.popleft(), Audio):
                self.waiting_secs -= item.secs
                self._sent += self._carried(item)
                self._end = self._position + len(self._sent) // 2
            elif item.start is None:
                item.start = self._end
            else:
                item.end = self._end
        return bytes(self._sent[before:])

    def heard_during(self, frame: Frame) -> bytes:
        """As long as the frame. A claim to have played what was never sent counts as silence."""
        reached = frame.position + frame.count
        if not (frame.count and self._position <= frame.position and reached <= self._end):
            return bytes(len(frame.pcm))
        size = 2 * (reached - self._position)
        played = self._sent[size - 2 * frame.count : size]
        del self._sent[:size]
        self._position, self._done = reached, max(reached, self._done)
        return (bytes(2 * frame.offset) + played).ljust(len(frame.pcm), b"\0")

    def progress(self) -> Iterator[Playing | Played]:
        """The replies that have begun or ended since this was last asked."""
        while self._replies and (reply := self._replies[0]).start is not None:
            if self._done > reply.start and not reply.has_begun:
                reply.has_begun = True
                yield Playing(reply.number)
            if reply.end is None or self._done < reply.end:
                return
            yield Played(self._replies.popleft().number)

    def hush(self) -> list[Played]:
        """Drop all that is not played yet. The replies that this cuts."""
        starts = (self._done if each.start is None else each.start for each in self._replies)
        cut = [
            Played(reply.number, True, max(0, self._done - start) / self._rate)
            for reply, start in zip(self._replies, starts, strict=True)
        ]
        self._waiting.clear()
        self._replies.clear()
        self._open, self._channel, self._done, self.waiting_secs = [], None, self._end, 0.0
        # A page that plays nothing must not make this grow.
        stale = max(0, len(self._sent) // 2 - round(10 * _LEAD_SECS * self._rate))
        del self._sent[: 2 * stale]
        self._position += stale
        return cut

    def _carried(self, audio: Audio) -> bytes:
        if not self._channel or self._channel.from_rate != audio.sample_rate:
            self._channel = Channel(audio.sample_rate, self._rate, self._is_telephone)
        return self._channel.carry(audio.pcm)
