"""Objective success by the system's own acts."""

from collections.abc import Iterable

from dialogue.domains.domain import Domain
from dialogue.domains.goals import Goal
from dialogue.pipeline.full_acts import SystemTurn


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
