"""A typed dialogue, for `chat` and for Python."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from callroom.lab.workbench import GivenPolicy, MadePolicy, assembler_for, stage
from callroom.parts.assembling import AGENT_LIMIT_SECS
from callroom.parts.catalogue import DEFAULT_DOMAIN
from callroom.parts.registry import Choice, registered
from dialogue.acts import TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.guard import Guard
from dialogue.pipeline.answerer import PipelineAnswerer
from dialogue.pipeline.generation import greeting
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.state import PastTurn
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.trace import Following, history_of
from dialogue.responder import Heard, Reply, Turn
from dialogue.turn_taking.answerer import Answerer, Waiting
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import ToolLog, Tools

# How often to see whether an agent's time is up.
_LOOK_SECS = 0.5


class Answered(NamedTuple):
    heard: Heard
    exchange: Exchange | Following
    reply: Reply


class Dialogue:
    """Each part is an object, a name, or a dict of `name` and options."""

    def __init__(
        self,
        domain: Domain | str = DEFAULT_DOMAIN,
        policy: GivenPolicy = "hand_written",
        decoder: object = None,
        tracker: object = None,
        generator: object = None,
        seed: int = 0,
        agent: Any = None,
    ) -> None:
        assembler = assembler_for(domain)
        given = {"decoder": decoder, "tracker": tracker, "generator": generator}
        self._answerer: Answerer
        self._log = ToolLog()
        if agent:
            guard, tools = Guard("The agent"), Tools(SearchTool(assembler.domain), self._log)
            if isinstance(agent, str | dict):
                choice = assembler.pinned("agent", Choice.of(agent))
                guard = Guard(registered("agent", choice.name).label, AGENT_LIMIT_SECS)
                agent = assembler.make("agent", choice)
            self._answerer = assembler.agent_answerer(agent, guard, tools)
        else:
            made = MadePolicy.of(policy, assembler).for_calls(assembler, explores=False)
            stages = {kind: stage(assembler, kind, each) for kind, each in given.items()}
            understanding = assembler.resources.understanding()
            system = DialogueSystem(assembler.domain, understanding, made, **stages)
            self._answerer = PipelineAnswerer(system)
        self._seed, self.greeting = seed, greeting(assembler.domain).text
        self._turns: list[Turn] = []

    @property
    def history(self) -> tuple[PastTurn, ...]:
        return history_of(self._turns)

    @property
    def last(self) -> Answered | None:
        if not self._turns:
            return None
        turn = self._turns[-1]
        return Answered(turn.heard, turn.reply.trace.exchange, turn.reply)

    @property
    def is_over(self) -> bool:
        return bool(self._turns) and self._turns[-1].ends_call

    def say(self, text: str) -> str:
        """The system's reply. Whatever follows the end of a call begins a new one."""
        return self.hear([TextHypothesis(text, 1.0)]).reply.text

    def hear(self, heard: Sequence[TextHypothesis]) -> Answered:
        past, news = [] if self.is_over else self._turns, threading.Event()
        self._log.said_by_agent = [turn.reply.text for turn in past]
        waiting = Waiting(str(self._seed), self.greeting, news.set)
        draft = self._answerer.draft(past, tuple(heard), waiting)
        try:
            while not draft.is_whole():
                if not draft.grow() and news.wait(_LOOK_SECS):
                    news.clear()
        finally:
            draft.cancel()
        self._turns = [*past, Turn(len(past) + 1, tuple(heard), draft.reply)]
        assert self.last
        return self.last
