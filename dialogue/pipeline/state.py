"""What the system knows between turns, and what a policy sees within one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from dialogue.acts import DONTCARE, NAME, Act, ActHypothesis, Action, Acts, TextHypothesis, top_acts
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import is_plain, read_wish
from dialogue.pipeline.references import Offers, on_to_next_goal, picked_from_values
from dialogue.pipeline.tracker import Belief

LIKELY = 0.5
# An answer that was not asked for costs little.
_WORTH_ANSWERING = 0.3


class TrackerPart(Protocol):
    def update(self, belief: Belief, system: Acts, caller: Sequence[ActHypothesis]) -> Belief:
        """The belief after the caller has answered the system's last acts."""


class PastTurn(NamedTuple):
    """An earlier turn of this call. Simulated callers who talk in acts have no words."""

    said: str
    caller_acts: Acts
    # None where an agent answered.
    action: Action | None
    system_acts: Acts
    reply: str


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
    # The offers as the caller counts them: from the start of the call, or of the last list.
    in_order: tuple[int, ...] = ()
    # The caller has gone back to the latest row, whatever their wishes are by now.
    chosen: bool = False
    # The caller has asked the system to speak more slowly.
    slow: bool = False
    last_reply: str = ""
    # The caller's `later` acts, for a second goal that is still to come.
    later: Acts = ()

    def afresh(self) -> "State":
        return replace(self, offered=(), asked=(), in_order=(), chosen=False, later=())

    def offers(self, domain: Domain) -> Offers:
        return Offers(domain, self.offered, self.in_order)


@dataclass(frozen=True, slots=True)
class Situation:
    """The state after the caller has spoken, with the search that it implies."""

    domain: Domain
    state: State
    caller_acts: Acts
    # The likeliest wish for each slot, without "don't care".
    constraints: dict[str, str]
    matches: frozenset[int]
    # The name that the caller is asking about, or "".
    named: str
    requested: tuple[str, ...]
    history: tuple[PastTurn, ...] = ()
    # The words of this turn, likeliest first.
    heard: tuple[TextHypothesis, ...] = ()
    # Slots whose likeliest wish the decoder has only guessed at in this turn.
    guessed: tuple[str, ...] = ()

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
        return self.state.chosen or self.current in self.matches

    @property
    def doubted_amount(self) -> tuple[str, float]:
        """The amount whose best wish is nearest to an even chance, and that chance; or ("", 0)."""
        chances = ((slot, self.belief.best(slot)[1]) for slot in self.domain.amounts)
        return min(chances, key=lambda each: abs(each[1] - 0.5), default=("", 0.0))

    def said(self, *kinds: str) -> Acts:
        """The caller's acts of these kinds, where the decoder is fairly sure of them."""
        heard = self.belief.heard
        return tuple(a for a in self.caller_acts if a.kind in kinds and heard[a.kind] > LIKELY)


def in_context(
    domain: Domain, state: State, caller: Sequence[ActHypothesis]
) -> tuple[ActHypothesis, ...]:
    offers = state.offers(domain)

    def resolved(each: ActHypothesis) -> ActHypothesis:
        acts = picked_from_values(each.acts, state.system_acts)
        acts = on_to_next_goal(acts, state.later, state.belief, bool(state.offered))
        acts = offers.resolved(acts, state.belief)
        return each if acts is each.acts else ActHypothesis(acts, each.probability)

    return tuple(map(resolved, caller))


def situation_after(
    domain: Domain,
    belief: Belief,
    state: State,
    caller: Sequence[ActHypothesis],
    history: tuple[PastTurn, ...] = (),
    words: tuple[TextHypothesis, ...] = (),
) -> Situation:
    """`belief` has taken the caller's turn in, and `state` is from before it."""
    heard, wishes = belief.heard, belief.likeliest_wishes()
    past = state.afresh() if heard.get("restart", 0.0) > LIKELY else state
    searches = any(heard.get(kind, 0.0) > LIKELY for kind in ("inform", "deny", "reqalts"))
    chosen, slow = past.chosen and not searches, past.slow or heard.get("slower", 0.0) > LIKELY
    later = tuple(a for a in top_acts(caller) if a.kind == "later") if "later" in heard else ()
    constraints = {
        slot: wishes[slot] for slot in domain.wishable if wishes.get(slot, DONTCARE) != DONTCARE
    }
    name = wishes.get(NAME, "")
    if read_wish(name).none_of:
        constraints[NAME] = name
    by_name = belief.likeliest_method() == "byname" and is_plain(name) and name != DONTCARE
    return Situation(
        domain=domain,
        state=replace(past, belief=belief, chosen=chosen, slow=slow, later=later or past.later),
        caller_acts=top_acts(caller),
        constraints=constraints,
        matches=domain.matching(constraints),
        named=name if by_name and not chosen else "",
        requested=tuple(
            slot
            for slot in domain.requestable
            if belief.requested.get(slot, 0.0) > _WORTH_ANSWERING
        ),
        history=history,
        heard=words,
        guessed=_guessed(caller, constraints) if "unsure" in heard else (),
    )


def _guessed(caller: Sequence[ActHypothesis], wishes: dict[str, str]) -> tuple[str, ...]:
    return tuple(
        slot
        for slot, text in wishes.items()
        for own in [set(read_wish(text).acts(slot))]
        if any(Act("unsure", slot) in each.acts and own.intersection(each.acts) for each in caller)
    )
