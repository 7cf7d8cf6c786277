"""One simulated call, through the same turn loop as a live one."""

from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING

from dialogue.acts import Acts, TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.domains.goals import Goal
from dialogue.errors import PartFailure
from dialogue.pipeline.actions import allowed_actions
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.loop import Decision, Exchange, Mask, OpenTurn, Policy, open_turn
from dialogue.pipeline.objective import objective_success
from dialogue.pipeline.simulation.caller import AgendaCaller, Habits, draw_caller_goal
from dialogue.pipeline.simulation.channel import Confidences, ErrorChannel
from dialogue.pipeline.simulation.fitted_channel import FittedChannel, Hearing
from dialogue.pipeline.simulation.speaking import in_words
from dialogue.pipeline.state import State, TrackerPart

if TYPE_CHECKING:
    from dialogue.pipeline.system import DecoderPart


@dataclass(frozen=True)
class SimulatedCall:
    goal: Goal
    # What the caller really said in each turn, before the channel.
    said: tuple[Acts, ...]
    exchanges: tuple[Exchange, ...]
    objective: bool
    # Why a part ended the call, if one did. It is then no success.
    failure: str = ""


@dataclass(frozen=True)
class Simulator:
    domain: Domain
    tracker: TrackerPart
    error_rate: float = 0.15
    habits: Habits = field(default_factory=Habits)
    # Errors as fitted to real calls. `error_rate` then plays no part.
    hearing: Hearing | None = None
    mask: Mask = allowed_actions
    # With one, the channel's hypotheses are put into words for it to decode.
    decoder: "DecoderPart | None" = None
    confidences: Confidences = field(default_factory=Confidences)

    def call(self, policy: Policy, rng: Random) -> SimulatedCall:
        call = OngoingCall(self, rng)
        try:
            while turn := call.next_turn():
                call.answer(turn, policy.choose(turn.situation, turn.allowed, rng))
        except PartFailure as failure:
            return call.result(str(failure))
        return call.result()


class OngoingCall:
    """A simulated call, a decision at a time."""

    def __init__(self, simulator: Simulator, rng: Random) -> None:
        self._simulator, self._rng, domain = simulator, rng, simulator.domain
        self._goal = draw_caller_goal(domain, simulator.habits, rng)
        self._caller = AgendaCaller(domain, self._goal, simulator.habits, rng)
        self._channel = (
            FittedChannel(domain, simulator.hearing, rng)
            if simulator.hearing
            else ErrorChannel(domain, simulator.error_rate, simulator.confidences)
        )
        self._said: list[Acts] = []
        self._exchanges: list[Exchange] = []

    def next_turn(self) -> OpenTurn | None:
        """None once the call is over."""
        last = self._exchanges[-1] if self._exchanges else None
        if last and last.ends_call:
            return None
        state, history = (last.state, last.history) if last else (State(), ())
        acts = self._caller.respond(last.system if last else SystemTurn(state.system_acts))
        if acts is None:
            return None
        self._said.append(acts)
        simulator, heard = self._simulator, self._channel.transmit(acts, self._rng)
        words: tuple[TextHypothesis, ...] = ()
        if simulator.decoder:
            words = in_words(simulator.domain, heard, self._rng)
            heard = tuple(simulator.decoder.decode(words, state.system_acts))
        return open_turn(
            simulator.domain, simulator.tracker, state, heard, history, words, simulator.mask
        )

    def answer(self, turn: OpenTurn, decision: Decision) -> None:
        self._exchanges.append(turn.close(decision, self._rng))

    def result(self, failure: str = "") -> SimulatedCall:
        replies = (each.system for each in self._exchanges)
        success = objective_success(self._simulator.domain, self._goal, replies)
        success = success and not (failure or self._caller.is_disappointed)
        return SimulatedCall(
            self._goal, tuple(self._said), tuple(self._exchanges), success, failure
        )
