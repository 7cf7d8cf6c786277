"""What an agent is given, and what it gives back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from dialogue.acts import TextHypothesis, top_text
from dialogue.agents.progress import Progress
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.state import PastTurn, Situation
from dialogue.responder import ModelRequest
from dialogue.worlds.tools import Tools


@dataclass
class AgentTurn:
    """The call so far. The task is not in it, nor who the caller is."""

    # The same throughout a call.
    call: str
    greeting: str
    history: tuple[PastTurn, ...]
    heard: tuple[TextHypothesis, ...]
    tools: Tools
    # By Callroom's own decoder and tracker, for an agent that wants `matches`. None with no table.
    situation: Situation | None = None
    # An agent adds each request as it makes it.
    requests: list[ModelRequest] = field(default_factory=list)
    progress: Progress = field(default_factory=Progress)
    # An agent sets this to hang up after its reply.
    ends_call: bool = False
    # An agent sets "length" if its text broke off, and the broken end is not said.
    cut: str = ""
    language: Language = ENGLISH

    @property
    def said(self) -> str:
        return top_text(self.heard)


class Agent(Protocol):
    def reply(self, turn: AgentTurn) -> str | Iterable[str]:
        """The whole reply, or its pieces as they are ready."""
