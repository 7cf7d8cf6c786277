"""What the system knows between turns, and what a policy sees within one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dialogue.acts import DONTCARE, NAME, Act, ActHypothesis, Acts, top_acts
from dialogue.domains.domain import Domain
from dialogue.tracker import Belief, Tracker

MAX_TURNS = 30
_LIKELY = 0.5
# An answer that was not asked for costs little.
_WORTH_ANSWERING = 0.3


@dataclass(frozen=True, slots=True)
class State:
    """Everything needed to go on with a call. The defaults are its start."""

    turns: int = 0
    belief: Belief = field(default_factory=Belief)
    # The system's last acts that carried content: "pardon?" leaves its question standing.
    system_acts: Acts = (Act("welcomemsg"),)
    # Rows offered, the latest last.
    offered: tuple[int, ...] = ()
    # Slots that the system has asked for, once for each time.
    asked: tuple[str, ...] = ()
    # Values that the caller has turned down.
    unwanted: Acts = ()


@dataclass(frozen=True, slots=True)
class Situation:
    """The state after the caller has spoken, with the search that it implies."""

    domain: Domain
    state: State
    caller_acts: Acts
    # Likeliest values of the searchable slots, without "don't care".
    constraints: dict[str, str]
    matches: frozenset[int]
    # The name that the caller is asking about, or "".
    named: str
    requested: tuple[str, ...]

    @property
    def belief(self) -> Belief:
        return self.state.belief

    @property
    def current(self) -> int | None:
        """The row under discussion."""
        return self.state.offered[-1] if self.state.offered else None

    @property
    def current_fits(self) -> bool:
        if self.current is None:
            return False
        if self.named:
            return self.domain.entities[self.current][NAME] == self.named
        return self.current in self.matches


def listen(
    domain: Domain, tracker: Tracker, state: State, caller: Sequence[ActHypothesis]
) -> Situation:
    if not state.offered:
        caller = [ActHypothesis(tuple(map(_as_wish, h.acts)), h.probability) for h in caller]
    belief = tracker.update(state.belief, state.system_acts, caller)
    acts = top_acts(caller)
    past = State() if belief.heard.get("restart", 0.0) > _LIKELY else state
    goal = belief.likeliest_goal()
    constraints = {
        slot: goal[slot] for slot in domain.informable if goal.get(slot, DONTCARE) != DONTCARE
    }
    denied = acts if belief.heard.get("deny", 0.0) > _LIKELY else ()
    relented = {act.slot for act in acts if act.value == DONTCARE}
    unwanted = tuple(
        act
        for act in dict.fromkeys(past.unwanted + denied)
        if act.kind == "deny" and act.slot not in relented
    )
    matches = domain.matching(constraints)
    for act in unwanted:
        # What was turned down is avoided, unless nothing else would be left.
        matches = (matches - domain.matching({act.slot: act.value})) or matches
    return Situation(
        domain=domain,
        state=State(state.turns, belief, state.system_acts, past.offered, past.asked, unwanted),
        caller_acts=acts,
        constraints=constraints,
        matches=matches,
        named=goal.get(NAME, "") if belief.likeliest_method() == "byname" else "",
        requested=tuple(
            slot
            for slot in domain.requestable
            if belief.requested.get(slot, 0.0) > _WORTH_ANSWERING
        ),
    )


def _as_wish(act: Act) -> Act:
    """With nothing offered, "do they serve it?" has nothing to check. It says what is wanted."""
    return Act("inform", act.slot, act.value) if act.kind == "confirm" else act
