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
from dialogue.errors import InputError
from dialogue.guard import Guard
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.answerer import PipelineAnswerer
from dialogue.pipeline.generation import greeting
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.state import PastTurn
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.trace import Following, history_of
from dialogue.responder import Heard, Reply, Turn
from dialogue.turn_taking.answerer import Answerer, Waiting
from dialogue.worlds.mcp_server import ServedLog
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import Tools, Toolset, ToolUse

# How often to see whether an agent's time is up.
_LOOK_SECS = 0.5


class Answered(NamedTuple):
    heard: Heard
    # None in a scenario.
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
        toolset: Toolset | None = None,
        language: Language = ENGLISH,
    ) -> None:
        """With the `toolset` of a scenario, it has no domain."""
        self._assembler = assembler = assembler_for(None if toolset else domain, language=language)
        self._seed, self._turns, self._guard = seed, list[Turn](), Guard("The agent")
        table = assembler.table
        self.greeting = greeting(table).text if table else language.phrases.greeting
        if isinstance(agent, str | dict):
            choice = assembler.pinned("agent", Choice.of(agent))
            self._guard = Guard(registered("agent", choice.name).label, AGENT_LIMIT_SECS)
            agent = assembler.make("agent", choice)
        self._answerer: Answerer
        self._agent, self._log = agent, ServedLog()
        self._toolset = toolset or SearchTool(assembler.domain)
        if agent:
            self._begin_call()
        elif toolset:
            raise InputError("The papers' system only searches a table. Name an agent.")
        else:
            given = {"decoder": decoder, "tracker": tracker, "generator": generator}
            made = MadePolicy.of(policy, assembler).for_calls(assembler, explores=False)
            stages = {kind: stage(assembler, kind, each) for kind, each in given.items()}
            understanding = assembler.resources.understanding()
            system = DialogueSystem(assembler.domain, understanding, made, **stages)
            self._answerer = PipelineAnswerer(system)

    def _begin_call(self) -> None:
        self._log = ServedLog()
        tools = Tools(self._toolset, self._log)
        self._answerer = self._assembler.agent_answerer(self._agent, self._guard, tools)

    @property
    def history(self) -> tuple[PastTurn, ...]:
        return history_of(self._turns)

    @property
    def tool_calls(self) -> Sequence[ToolUse]:
        return self._log.uses()

    @property
    def last(self) -> Answered | None:
        if not self._turns:
            return None
        turn = self._turns[-1]
        return Answered(turn.heard, turn.reply.trace and turn.reply.trace.exchange, turn.reply)

    @property
    def is_over(self) -> bool:
        return bool(self._turns) and self._turns[-1].ends_call

    def say(self, text: str) -> str:
        """The system's reply. Whatever follows the end of a call begins a new one."""
        return self.hear([TextHypothesis(text, 1.0)]).reply.text

    def hear(self, heard: Sequence[TextHypothesis]) -> Answered:
        if self.is_over and self._agent:
            self._begin_call()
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
