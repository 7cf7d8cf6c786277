"""An agent as what answers text. Nothing is read from its words, and only it ends its call.

With a table, Callroom's own decoder and tracker follow the caller, for the record and for an agent
that asks. Without one, nothing does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from dialogue.acts import NAME, Act, Acts
from dialogue.agents.draft import AgentDraft
from dialogue.agents.interface import Agent, AgentTurn
from dialogue.agents.progress import Progress
from dialogue.domains.domain import Domain
from dialogue.guard import Guard
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.generation import prompt_after_silence, spoken
from dialogue.pipeline.loop import OpenTurn, open_turn
from dialogue.pipeline.state import PastTurn
from dialogue.pipeline.trace import Following, Trace, history_of, state_after
from dialogue.pipeline.understanding.model import Understanding
from dialogue.responder import Heard, Reply
from dialogue.speech.aloud import read_aloud
from dialogue.turn_taking.answerer import Draft, Past, Waiting
from dialogue.worlds.tools import Tools

# To the decoder, which reads a caller's words as an answer to acts.
_UNKNOWN_ACTS = (Act("other"),)
_LONGEST_SECS = 120.0


@dataclass(frozen=True)
class Follower:
    domain: Domain
    understanding: Understanding

    def follow(self, past: Past, heard: Heard) -> OpenTurn:
        state, tracker = state_after(past), self.understanding.tracker
        caller = self.understanding.decode(heard, state.system_acts)
        return open_turn(self.domain, tracker, state, caller, history_of(past), heard)

    def worded(self, turn: OpenTurn, text: str) -> Reply:
        before = turn.situation.state
        state = replace(
            before, turns=before.turns + 1, system_acts=_UNKNOWN_ACTS, slow=False, last_reply=text
        )
        trace = Trace.of(Following(turn.before, turn.caller, turn.situation, state))
        return trace.reply(text, spoken(self.domain, text, _cells_in(self.domain, text)).speech)


@dataclass(frozen=True)
class AgentAnswerer:
    agent: Agent
    guard: Guard
    tools: Tools
    follower: Follower | None = None
    # How many turns the agent was sent before the call was resumed.
    sent_turns: int = 0
    language: Language = ENGLISH

    @property
    def speculates(self) -> bool:
        return bool(getattr(self.agent, "speculative", False)) and self.takes_turns_again

    @property
    def takes_turns_again(self) -> bool:
        return not self.tools.changes_things

    @property
    def thinking(self) -> str:
        if self.follower:
            return self.follower.domain.replies["thinking"][0]
        return self.language.phrases.thinking

    def draft(self, past: Past, heard: Heard, waiting: Waiting) -> Draft:
        """The agent's time runs from now."""
        if len(past) < self.sent_turns and not self.takes_turns_again:
            # Even if it has changed nothing yet: a service may still be at work on it.
            waiting.wake()
            return Draft(self._plain(self.language.phrases.resumed))
        history = tuple(PastTurn(each.said, (), None, (), each.reply.text) for each in past)
        progress = Progress(self.guard.limit_secs or _LONGEST_SECS, self.guard.label)
        given = AgentTurn(waiting.call, waiting.greeting, history, heard, self.tools)
        given.progress, given.language = progress, self.language
        worded: Callable[[str], Reply] = self._plain
        if self.follower:
            turn = self.follower.follow(past, heard)
            given.situation, given.history = turn.situation, turn.situation.history
            worded = partial(self.follower.worded, turn)
        bill = partial(waiting.bill, len(past) + 1)
        return AgentDraft(self.agent, self.guard, given, worded, waiting.wake, bill)

    def prompt(self, past: Past) -> Reply:
        if not self.follower:
            return self._plain(self.language.phrases.silence)
        return prompt_after_silence(self.follower.domain, state_after(past))

    def has_meaning(self, past: Past, heard: Heard) -> bool:
        return True

    def unheard(self, reply: Reply, characters: int) -> tuple[str, ...]:
        return ()

    def _plain(self, text: str) -> Reply:
        return Reply(text, read_aloud(text, language=self.language))


def _cells_in(domain: Domain, text: str) -> Acts:
    """Names, codes and addresses from the table, so that the voice reads them as in any arm."""
    slots = [NAME, *(slot for slot in domain.requestable if slot not in domain.informable)]
    cells = ((slot, entity.get(slot, "")) for entity in domain.entities for slot in slots)
    return tuple(Act("inform", *each) for each in {e: None for e in cells if e[1] and e[1] in text})
