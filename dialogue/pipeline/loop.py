"""The one turn loop. The browser, the terminal chat and the simulator all go through it.

A turn changes nothing in place: it returns the next state. So a call can be resumed from its
last stored turn, and a reply can be prepared during a pause and dropped if the caller goes on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from dialogue.acts import ActHypothesis, Action, Acts, TextHypothesis, top_text
from dialogue.domains.domain import Domain
from dialogue.errors import PartFailure
from dialogue.pipeline.actions import allowed_actions, expand
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.state import (
    PastTurn,
    Situation,
    State,
    TrackerPart,
    in_context,
    situation_after,
)
from dialogue.responder import MAX_TURNS

Mask = Callable[[Situation], Sequence[Action]]


@dataclass(frozen=True, slots=True)
class Decision:
    action: Action
    # The posterior of Q for this action, where the policy has one.
    q_mean: float | None = None
    q_deviation: float | None = None
    # How likely the policy was to choose it, where it knows.
    probability: float | None = None
    # What the policy went by. It is stored with the turn, and given back to learn from.
    features: np.ndarray | None = field(default=None, compare=False)


class Policy(Protocol):
    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision: ...


@dataclass(frozen=True, slots=True)
class Exchange:
    """One turn: what the caller was understood to say, and the system's answer."""

    before: State
    caller: tuple[ActHypothesis, ...]
    situation: Situation
    allowed: tuple[Action, ...]
    decision: Decision
    system: SystemTurn
    state: State

    @property
    def said_goodbye(self) -> bool:
        return self.decision.action.kind == "bye"

    @property
    def ends_call(self) -> bool:
        return self.said_goodbye or self.state.turns >= MAX_TURNS

    @property
    def history(self) -> tuple[PastTurn, ...]:
        """The call so far, with this turn."""
        situation, action = self.situation, self.decision.action
        said = top_text(situation.heard)
        own = PastTurn(said, situation.caller_acts, action, self.system.acts, self.state.last_reply)
        return (*situation.history, own)


class OpenTurn(NamedTuple):
    """The caller has been understood, and the policy has yet to choose."""

    before: State
    caller: tuple[ActHypothesis, ...]
    situation: Situation
    allowed: tuple[Action, ...]

    def decided_by(self, policy: Policy, rng: Random) -> Exchange:
        return self.close(policy.choose(self.situation, self.allowed, rng), rng)

    def close(self, decision: Decision, rng: Random) -> Exchange:
        if decision.action not in self.allowed:
            raise PartFailure(
                "The policy chose an action that was not allowed.",
                f"It chose {decision.action}, and could have: {', '.join(map(str, self.allowed))}.",
            )
        return self.answered(decision, expand(decision.action, self.situation, rng))

    def answered(self, decision: Decision, system: SystemTurn) -> Exchange:
        after = _advance(self.situation.state, decision.action, system)
        return Exchange(*self, decision, system, after)


def open_turn(
    domain: Domain,
    tracker: TrackerPart,
    state: State,
    caller: Sequence[ActHypothesis],
    history: tuple[PastTurn, ...] = (),
    heard: tuple[TextHypothesis, ...] = (),
    mask: Mask = allowed_actions,
) -> OpenTurn:
    caller = in_context(domain, state, caller)
    belief = tracker.update(state.belief, state.system_acts, caller)
    situation = situation_after(domain, belief, state, caller, history, heard)
    return OpenTurn(state, caller, situation, tuple(mask(situation)))


def _advance(state: State, action: Action, system: SystemTurn) -> State:
    state = state.afresh() if action.kind == "restart" else state
    offered, in_order, chosen = state.offered, system.listed or state.in_order, state.chosen
    # After a list, "it" is the first of them.
    for row in (*reversed(system.listed), *([] if system.row is None else [system.row])):
        chosen = system.chosen or (chosen and offered[-1:] == (row,))
        offered = (*(each for each in offered if each != row), row)
        in_order = in_order if row in in_order else (*in_order, row)
    return replace(
        state,
        turns=state.turns + 1,
        system_acts=standing_acts(state.system_acts, system.acts),
        offered=offered,
        asked=(*state.asked, action.slot) if action.kind == "request" else state.asked,
        in_order=in_order,
        chosen=chosen,
    )


def standing_acts(before: Acts, reply: Acts) -> Acts:
    """What the caller's next turn answers. "Pardon?" and "take your time" leave that as it was."""
    return before if reply[0].kind in ("repeat", "wait") else reply
