"""Goals drawn from the table, and the objective check."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from random import Random

from dialogue.acts import NAME
from dialogue.domains.domain import Domain
from dialogue.full_acts import SystemTurn

_NO_MATCH_SHARE = 0.25
_ALTERNATIVE_SHARE = 0.2
_ATTEMPTS = 30


@dataclass(frozen=True)
class Goal:
    constraints: dict[str, str]
    requests: tuple[str, ...]
    # What to try first in one slot, before falling back to its value in `constraints`.
    first_choice: dict[str, str] = field(default_factory=dict)
    wants_alternative: bool = False

    @property
    def opening(self) -> dict[str, str]:
        return self.constraints | self.first_choice


def draw_goal(domain: Domain, rng: Random) -> Goal:
    """A goal that some row meets, at once or after its fallback."""
    entity = rng.choice(domain.entities)
    while not (searchable := [slot for slot in domain.informable if slot in entity]):
        entity = rng.choice(domain.entities)
    chosen = rng.sample(searchable, min(len(searchable), rng.choice((1, 2, 2, 2, 3, 3))))
    constraints = {slot: entity[slot] for slot in searchable if slot in chosen}

    left_out = (NAME, *domain.not_in_tasks)
    askable = [slot for slot in domain.requestable if slot in entity and slot not in left_out]
    details = [slot for slot in askable if slot not in domain.informable]
    wanted = rng.sample(details, min(len(details), rng.choice((1, 1, 2, 2, 3))))
    free = [slot for slot in askable if slot in domain.informable and slot not in constraints]
    if free and rng.random() < 0.15:
        wanted.append(rng.choice(free))
    requests = tuple(slot for slot in askable if slot in wanted)

    draw = rng.random()
    if draw < _NO_MATCH_SHARE:
        return Goal(constraints, requests, vary(domain, constraints, rng, matching=False))
    wants_alternative = draw > 1 - _ALTERNATIVE_SHARE
    return Goal(constraints, requests, wants_alternative=wants_alternative)


def vary(
    domain: Domain, constraints: dict[str, str], rng: Random, matching: bool
) -> dict[str, str]:
    """Another value for one slot, with which something matches or nothing does. May be empty."""
    for _ in range(_ATTEMPTS):
        slot = rng.choice(list(constraints))
        change = {slot: rng.choice(domain.informable[slot])}
        if change[slot] != constraints[slot] and (
            bool(domain.matching(constraints | change)) == matching
        ):
            return change
    return {}


def objective_success(domain: Domain, goal: Goal, turns: Iterable[SystemTurn]) -> bool:
    """Whether a fitting row was offered, with everything that the goal asks about it.

    Where nothing fits, saying so is the success. A goal that wants an alternative also needs
    a second fitting row, or to be told truly that there is no other.
    """
    fitting = domain.matching(goal.constraints)
    told: dict[int, set[str]] = {}
    exhausted = False
    for turn in turns:
        refused = {act.slot: act.value for act in turn.acts if act.kind == "canthelp"}
        excepted = any(act.kind == "canthelp.exception" for act in turn.acts)
        if refused and refused.items() <= goal.constraints.items() and not (fitting or excepted):
            return True
        if turn.row is not None and turn.row in fitting:
            answered = {act.slot for act in turn.acts if act.kind in ("inform", "unknown")}
            told.setdefault(turn.row, set()).update(answered)
        exhausted = exhausted or (excepted and fitting <= told.keys())
    if goal.wants_alternative and len(told) < 2 and not exhausted:
        return False
    return any(answered.issuperset(goal.requests) for answered in told.values())
