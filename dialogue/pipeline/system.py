"""The turn loop in words: N-best text in, a reply out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Protocol

from dialogue.acts import ActHypothesis, Acts, TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.pipeline.generation import Templates, spoken
from dialogue.pipeline.loop import Exchange, Policy, open_turn
from dialogue.pipeline.state import PastTurn, State, TrackerPart
from dialogue.pipeline.understanding.model import Understanding
from dialogue.responder import Reply


class DecoderPart(Protocol):
    def decode(self, heard: Sequence[TextHypothesis], system: Acts) -> Sequence[ActHypothesis]:
        """What the caller may have meant in answer to the system's acts, likeliest first."""


class GeneratorPart(Protocol):
    def reply(self, exchange: Exchange, rng: Random) -> str:
        """Words for `exchange.system.acts`."""


@dataclass(frozen=True)
class Answer:
    heard: tuple[TextHypothesis, ...]
    exchange: Exchange
    reply: Reply


@dataclass(frozen=True)
class DialogueSystem:
    domain: Domain
    understanding: Understanding
    policy: Policy
    # Each in place of the usual one.
    decoder: DecoderPart | None = None
    tracker: TrackerPart | None = None
    generator: GeneratorPart | None = None

    def answer(
        self,
        state: State,
        heard: Sequence[TextHypothesis],
        seed: object = 0,
        history: tuple[PastTurn, ...] = (),
    ) -> Answer:
        """The same state, words and seed always give the same answer."""
        rng, domain, heard = Random(f"{seed}/{state.turns}"), self.domain, tuple(heard)
        caller = (self.decoder or self.understanding).decode(heard, state.system_acts)
        tracker = self.tracker or self.understanding.tracker
        turn = open_turn(domain, tracker, state, caller, history, heard)
        exchange = turn.decided_by(self.policy, rng)
        text = (self.generator or Templates(domain)).reply(exchange, rng)
        exchange = replace(exchange, state=replace(exchange.state, last_reply=text))
        return Answer(heard, exchange, spoken(domain, text, exchange.system.acts))
