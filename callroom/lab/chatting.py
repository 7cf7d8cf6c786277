"""A typed dialogue, for `chat` and for Python."""

from collections.abc import Sequence
from typing import Any

from callroom.lab.workbench import GivenPolicy, MadePolicy, assembler_for, stage
from callroom.parts.assembling import AGENT_LIMIT_SECS
from callroom.parts.catalogue import DEFAULT_DOMAIN
from callroom.parts.registry import Choice
from dialogue.acts import TextHypothesis
from dialogue.agents.system import AgentSystem
from dialogue.domains.domain import Domain
from dialogue.guard import Guard
from dialogue.pipeline.generation import greeting
from dialogue.pipeline.state import PastTurn, State
from dialogue.pipeline.system import Answer, DialogueSystem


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
        self._system: DialogueSystem | AgentSystem = DialogueSystem(
            assembler.domain,
            assembler.resources.understanding(),
            MadePolicy.of(policy, assembler).for_calls(assembler, explores=False),
            **{kind: stage(assembler, kind, each) for kind, each in given.items()},
        )
        if isinstance(agent, str | dict):
            choice = assembler.pinned("agent", Choice.of(agent))
            self._system = assembler.agent_system(choice, AGENT_LIMIT_SECS)
        elif agent:
            understanding = assembler.resources.understanding()
            self._system = AgentSystem(assembler.domain, understanding, agent, Guard("The agent"))
        self._seed, self.greeting = seed, greeting(assembler.domain).text
        self.last: Answer | None = None

    @property
    def history(self) -> tuple[PastTurn, ...]:
        return self.last.exchange.history if self.last else ()

    @property
    def is_over(self) -> bool:
        return bool(self.last and self.last.exchange.ends_call)

    def say(self, text: str) -> str:
        """The system's reply. Whatever follows the end of a call begins a new one."""
        return self.hear([TextHypothesis(text, 1.0)]).reply.text

    def hear(self, heard: Sequence[TextHypothesis]) -> Answer:
        last = None if self.is_over else self.last
        state, history = (last.exchange.state, self.history) if last else (State(), ())
        self.last = self._system.answer(state, heard, self._seed, history)
        return self.last
