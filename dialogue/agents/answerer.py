"""An agent as what answers text. Nothing is read from its words, and only it ends its call.

Callroom's own decoder and tracker follow the caller, for the record and for an agent that asks.
"""

from dataclasses import dataclass, replace
from functools import partial

from dialogue.acts import NAME, Act, Acts
from dialogue.agents.draft import AgentDraft
from dialogue.agents.interface import Agent, AgentTurn
from dialogue.agents.progress import Progress
from dialogue.domains.domain import Domain
from dialogue.guard import Guard
from dialogue.pipeline.generation import prompt_after_silence, spoken
from dialogue.pipeline.loop import OpenTurn, open_turn
from dialogue.pipeline.trace import Following, Trace, history_of, state_after
from dialogue.pipeline.understanding.model import Understanding
from dialogue.responder import Heard, Reply
from dialogue.turn_taking.answerer import Draft, Past, Waiting

# To the decoder, which reads a caller's words as an answer to acts.
_UNKNOWN_ACTS = (Act("other"),)
_LONGEST_SECS = 120.0


@dataclass(frozen=True)
class AgentAnswerer:
    domain: Domain
    understanding: Understanding
    agent: Agent
    guard: Guard

    @property
    def speculates(self) -> bool:
        return bool(getattr(self.agent, "speculative", False))

    @property
    def thinking(self) -> str:
        return self.domain.replies["thinking"][0]

    def draft(self, past: Past, heard: Heard, waiting: Waiting) -> Draft:
        """The agent's time runs from now."""
        state, tracker = state_after(past), self.understanding.tracker
        caller = self.understanding.decode(heard, state.system_acts)
        turn = open_turn(self.domain, tracker, state, caller, history_of(past), heard)
        progress = Progress(self.guard.limit_secs or _LONGEST_SECS, self.guard.label)
        given = AgentTurn(waiting.call, waiting.greeting, turn.situation, progress=progress)
        bill = partial(waiting.bill, len(past) + 1)
        worded = partial(self._worded, turn)
        return AgentDraft(self.agent, self.guard, given, worded, waiting.wake, bill)

    def prompt(self, past: Past) -> Reply:
        return prompt_after_silence(self.domain, state_after(past))

    def has_meaning(self, past: Past, heard: Heard) -> bool:
        return True

    def unheard(self, reply: Reply, characters: int) -> tuple[str, ...]:
        return ()

    def _worded(self, turn: OpenTurn, text: str) -> Reply:
        before = turn.situation.state
        state = replace(
            before, turns=before.turns + 1, system_acts=_UNKNOWN_ACTS, slow=False, last_reply=text
        )
        trace = Trace.of(Following(turn.before, turn.caller, turn.situation, state))
        return trace.reply(text, spoken(self.domain, text, _cells_in(self.domain, text)).speech)


def _cells_in(domain: Domain, text: str) -> Acts:
    """Names, codes and addresses from the table, so that the voice reads them as in any arm."""
    slots = [NAME, *(slot for slot in domain.requestable if slot not in domain.informable)]
    cells = ((slot, entity.get(slot, "")) for entity in domain.entities for slot in slots)
    return tuple(Act("inform", *each) for each in {e: None for e in cells if e[1] and e[1] in text})
