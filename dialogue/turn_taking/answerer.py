"""What answers text: the pipeline, or an agent. It keeps no state, since the turns hold it all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from dialogue.errors import Outage
from dialogue.responder import Heard, ModelRequest, Reply, Turn

Past = Sequence[Turn]


class Draft:
    """A reply that is asked for. It binds nothing until its turn is taken. This one is ready."""

    def __init__(self, reply: Reply) -> None:
        # So far.
        self.reply = reply
        self._is_new = True

    def grow(self) -> bool:
        """Whether `reply` now has words that it has not been asked for before."""
        is_new, self._is_new = self._is_new, False
        return is_new

    def is_whole(self) -> bool:
        """It raises what went wrong, if anything did."""
        return True

    @property
    def outage(self) -> Outage | None:
        """The trouble that it is waiting out, if any."""
        return None

    def drop(self) -> None:
        """The call goes on without it."""

    def cancel(self) -> None:
        """Stop all work on it now."""


@dataclass(frozen=True)
class Waiting:
    """The call that waits for a draft. Any thread may use it."""

    call: str
    greeting: str
    # For when a draft has news.
    wake: Callable[[], None] = lambda: None
    bill: Callable[[int, Sequence[ModelRequest]], None] = lambda turn, requests: None


class Answerer(Protocol):
    @property
    def speculates(self) -> bool:
        """Whether it may be asked for a reply that could be thrown away."""

    @property
    def thinking(self) -> str:
        """What to say while a reply is late. Empty for one whose drafts are always ready."""

    def draft(self, past: Past, heard: Heard, waiting: Waiting) -> Draft: ...

    def prompt(self, past: Past) -> Reply:
        """What to say after a silence."""

    def has_meaning(self, past: Past, heard: Heard) -> bool:
        """Whether a word or two over a reply is a turn."""

    def unheard(self, reply: Reply, characters: int) -> tuple[str, ...]:
        """The details that are not told by so many characters of its speech."""
