"""The one turn loop. The browser, the terminal chat and the simulator all go through it.

A turn changes nothing in place: it returns the next state. So a call can be resumed from its
last stored turn, and a reply can be prepared during a pause and dropped if the caller goes on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from dialogue.actions import Action, allowed_actions
from dialogue.acts import ActHypothesis
from dialogue.domains.domain import Domain
from dialogue.full_acts import SystemTurn, expand
from dialogue.state import MAX_TURNS, Situation, State, listen
from dialogue.tracker import Tracker


@dataclass(frozen=True, slots=True)
class Decision:
    action: Action
    # The posterior of Q for this action, where the policy has one.
    q_mean: float | None = None
    q_deviation: float | None = None


class Policy(Protocol):
    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision: ...


@dataclass(frozen=True, slots=True)
class Exchange:
    """One turn: what the caller was understood to say, and the system's answer."""

    before: State
    caller: tuple[ActHypothesis, ...]
    situation: Situation
    decision: Decision
    system: SystemTurn
    state: State

    @property
    def said_goodbye(self) -> bool:
        return self.decision.action.kind == "bye"

    @property
    def ends_call(self) -> bool:
        return self.said_goodbye or self.state.turns >= MAX_TURNS


def take_turn(
    domain: Domain,
    tracker: Tracker,
    policy: Policy,
    state: State,
    caller: Sequence[ActHypothesis],
    rng: Random,
) -> Exchange:
    situation = listen(domain, tracker, state, caller)
    decision = policy.choose(situation, allowed_actions(situation), rng)
    system = expand(decision.action, situation, rng)
    after = _advance(situation.state, decision.action, system)
    return Exchange(state, tuple(caller), situation, decision, system, after)


def _advance(state: State, action: Action, system: SystemTurn) -> State:
    offered, asked, unwanted = state.offered, state.asked, state.unwanted
    if action.kind == "restart":
        offered, asked, unwanted = (), (), ()
    if action.kind == "request":
        asked = (*asked, action.slot)
    if system.row is not None:
        offered = (*(row for row in offered if row != system.row), system.row)
    standing = state.system_acts if action.kind == "pardon" else system.acts
    return State(state.turns + 1, state.belief, standing, offered, asked, unwanted)
