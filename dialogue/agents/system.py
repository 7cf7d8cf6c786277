"""An agent in the turn loop. Nothing is read from its words, and only it ends its call.

Callroom's own decoder and tracker follow the caller, for the record and for an agent that asks.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from dialogue.acts import NAME, Act, Action, Acts, TextHypothesis
from dialogue.agents.interface import Agent, AgentTurn
from dialogue.agents.progress import Progress
from dialogue.agents.speakable import Sentences
from dialogue.domains.domain import Domain
from dialogue.errors import PartFailure
from dialogue.guard import Guard
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.generation import greeting, spoken
from dialogue.pipeline.loop import Decision, Exchange, OpenTurn, open_turn
from dialogue.pipeline.state import PastTurn, State
from dialogue.pipeline.system import Answer
from dialogue.pipeline.understanding.model import Understanding

_BYE, _BY_AGENT = Action("bye"), Action("agent")
_IN_WORDS = SystemTurn((Act("other"),))
_LONGEST_SECS = 120.0


@dataclass(frozen=True)
class AgentSystem:
    domain: Domain
    understanding: Understanding
    agent: Agent
    guard: Guard

    def open(
        self, state: State, heard: Sequence[TextHypothesis], history: tuple[PastTurn, ...]
    ) -> OpenTurn:
        caller = self.understanding.decode(heard, state.system_acts)
        tracker = self.understanding.tracker
        return open_turn(self.domain, tracker, state, caller, history, tuple(heard))

    def to_give(self, turn: OpenTurn, call: str, greeting: str) -> AgentTurn:
        """The agent's time runs from now."""
        progress = Progress(self.guard.limit_secs or _LONGEST_SECS, self.guard.label)
        return AgentTurn(call, greeting, turn.situation, progress=progress)

    @contextmanager
    def replying(self, given: AgentTurn) -> Iterator[Iterator[str]]:
        """Its sentences. Leaving early may take a while, unless `given.progress` is cancelled."""
        reply = self.agent.reply(given)
        try:
            yield self._sentences([reply] if isinstance(reply, str) else reply, given)
        finally:
            getattr(reply, "close", lambda: None)()

    def _sentences(self, pieces: object, given: AgentTurn) -> Iterator[str]:
        sentences, last = Sentences(self._texts(pieces), lambda: given.cut == "length"), ""
        for last in sentences:
            yield last
        if sentences.is_capped:
            given.cut = "cap"
        elif given.cut and not last:
            raise PartFailure(f"{self.guard.label} ran out of tokens before a sentence was whole.")
        self.guard.require(last, "a reply in words")

    def _texts(self, pieces: object) -> Iterator[str]:
        for piece in pieces:  # type: ignore[attr-defined]
            self.guard.require(isinstance(piece, str), "text")
            yield piece

    def with_reply(self, turn: OpenTurn, text: str, given: AgentTurn | None = None) -> Answer:
        """The turn with the reply so far. With `given`, that is the whole reply."""
        situation, acts = turn.situation, _IN_WORDS.acts
        turns = situation.state.turns + 1
        state = replace(situation.state, turns=turns, system_acts=acts, slow=False, last_reply=text)
        decision = Decision(_BYE if given and given.ends_call else _BY_AGENT)
        exchange = Exchange(turn.before, turn.caller, situation, (), decision, _IN_WORDS, state)
        reply = spoken(self.domain, text, _cells_in(self.domain, text))
        return Answer(situation.heard, exchange, reply, given.cut if given else "")

    def answer(
        self,
        state: State,
        heard: Sequence[TextHypothesis],
        seed: object = 0,
        history: tuple[PastTurn, ...] = (),
    ) -> Answer:
        """All at once, where nobody is listening."""
        turn = self.open(state, heard, history)
        given = self.to_give(turn, str(seed), greeting(self.domain).text)

        def write() -> str:
            with self.replying(given) as sentences:
                text = " ".join(sentences)
                given.progress.cancel()
                return text

        return self.with_reply(turn, self.guard.run(write), given)


def _cells_in(domain: Domain, text: str) -> Acts:
    """Names, codes and addresses from the table, so that the voice reads them as in any arm."""
    slots = [NAME, *(slot for slot in domain.requestable if slot not in domain.informable)]
    cells = ((slot, entity.get(slot, "")) for entity in domain.entities for slot in slots)
    return tuple(Act("inform", *each) for each in {e: None for e in cells if e[1] and e[1] in text})
