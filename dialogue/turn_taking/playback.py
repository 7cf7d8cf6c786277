"""How far the page has got with a reply."""

import time
from dataclasses import dataclass, field

# A piece ends in this much silence, which nobody need wait for.
_TAIL_SECS = 0.2
# The usual pace of a browser's voice, and the share of it for a caller who asked for less.
_CHARACTERS_PER_SEC, _SLOW = 15, 0.7


@dataclass
class Playback:
    number: int
    # The share that was played before a resume. None if no record is kept, as for a prompt.
    played_before: float | None
    # The page has said that it is playing this, so it will also say when it ends.
    is_followed: bool = False
    is_over: bool = False
    begun_at: float = field(default_factory=time.monotonic)
    _pieces: list[tuple[str, float]] = field(default_factory=list)

    def add(self, piece: str, secs: float) -> None:
        self._pieces.append((piece, secs))

    def add_read_out(self, piece: str, slow: bool) -> None:
        self.add(piece, len(piece) / _CHARACTERS_PER_SEC / (_SLOW if slow else 1))

    def reach(self, secs: float) -> tuple[float, int]:
        """The share of the reply that is played in this time, and how many of its characters."""
        whole, characters, left = sum(length for _, length in self._pieces), 0, secs
        for piece, length in self._pieces:
            voiced = max(length - _TAIL_SECS, length / 2)
            if left < voiced:
                return secs / whole, characters + int(len(piece) * max(0, left) / voiced)
            characters, left = characters + len(piece) + 1, left - length
        return 1.0, characters
