"""Fitting callers' habits to calls whose tasks are known. Most are shares that are counted."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dialogue.acts import DONTCARE, NAME, Act
from dialogue.domains.domain import Domain
from dialogue.pipeline.simulation.caller import Habits
from dialogue.pipeline.simulation.hearing_fit import Shares
from dialogue.pipeline.simulation.observed import ObservedCall

_COUNTED = (
    *("volunteers_constraint", "asks_together", "changes_mind", "asks_by_name", "digresses"),
    *("agrees_to_mistake", "checks_offer", "overlooks_mismatch", "takes_on_trust", "thanks_first"),
    *("bye_when_done", "bye_when_giving_up"),
)
_ASIDES = frozenset({"ack", "hello", "repeat", "restart"})
_MOST_PATIENCE = 100


def fit_habits(domain: Domain, calls: Sequence[ObservedCall]) -> Habits:
    """DSTC2's tasks want one value of a slot. What its calls cannot show stays as is usual."""
    shares = Shares()
    for call in calls:
        _count_call(shares, call)
        _count_turns(shares, domain, call)
    counted = {name: shares[name] for name in _COUNTED}
    return Habits(patience=_fit_patience(domain, calls), has_varied_wishes=0.0, **counted)


def gave_up(call: ObservedCall) -> bool:
    """They missed the task, and either said so or left before asking for any detail."""
    asked = any(act.kind == "request" for turn in call.turns for act in turn.said)
    return not call.objective and (call.rating is False or not asked)


def _count_call(shares: Shares, call: ObservedCall) -> None:
    said = [turn.said for turn in call.turns]
    wishes = next(filter(None, ({a.slot for a in acts if a.kind == "inform"} for acts in said)), ())
    if stated := len(call.goal.constraints.keys() & wishes):
        for other in range(1, len(call.goal.constraints)):
            shares.count("volunteers_constraint", other < stated)
    asked = next(filter(None, ([a for a in acts if a.kind == "request"] for acts in said)), ())
    if asked and len(call.goal.requests) > 1:
        shares.count("asks_together", len(asked) > 1)
    shares.count("asks_by_name", NAME in wishes)
    shares.count("bye_when_giving_up" if gave_up(call) else "bye_when_done", Act("bye") in said[-1])
    if call.objective:
        shares.count("thanks_first", (Act("thankyou"),) in said)


def _count_turns(shares: Shares, domain: Domain, call: ObservedCall) -> None:
    wants: dict[str, str] = {}
    told: dict[int, dict[str, str]] = {}
    taken: set[int] = set()
    changed = False
    for prompt, said, _ in call.turns:
        kinds, row = {act.kind for act in said}, prompt.row
        stated = {a.slot: a.value for a in said if a.kind == "inform" and a.value != DONTCARE}
        shares.count("digresses", kinds <= _ASIDES)
        for check in (act for act in prompt.acts if act.kind == "expl-conf"):
            if check.slot in wants and check.value != wants[check.slot]:
                shares.count("agrees_to_mistake", "affirm" in kinds)
        if row is not None and wants and not kinds <= _ASIDES:
            facts = told.setdefault(row, {})
            facts |= {act.slot: act.value for act in prompt.acts if act.kind == "inform"}
            needs = call.goal.constraints | wants
            goes_on = any(a.kind == "request" and a.slot not in needs for a in said)
            if any(facts.get(slot, value) != value for slot, value in needs.items()):
                shares.count("overlooks_mismatch", goes_on, row not in taken)
            elif needs.keys() - facts.keys():
                shares.count("takes_on_trust", goes_on, row not in taken)
            else:
                shares.count("checks_offer", "confirm" in kinds)
                changed |= any(wants.get(slot, value) != value for slot, value in stated.items())
            taken |= {row} if goes_on else set()
        wants |= {slot: value for slot, value in stated.items() if slot in domain.informable}
    shares.count("changes_mind", changed)


def _wasted_turns(domain: Domain, call: ObservedCall) -> int:
    """The system's turns that reached no new milestone, as `AgendaCaller` counts them."""
    reached: set[object] = set()
    stated: set[Act] = set()
    fitting, wasted, on_task = domain.matching(call.goal.constraints), 0, False
    for prompt, said, _ in call.turns:
        before = len(reached)
        refused = {Act("inform", a.slot, a.value) for a in prompt.acts if a.kind == "canthelp"}
        if refused and refused <= stated:
            reached.add(frozenset(refused))
        for act in prompt.acts:
            if act.kind in ("request", "select", "expl-conf"):
                reached.add((act.kind == "request", act.slot))
            elif prompt.row in fitting and (act.kind == "offer" or act.slot in call.goal.requests):
                reached.add(act)
        wasted += on_task and len(reached) == before
        on_task = not {act.kind for act in said} <= {*_ASIDES, "thankyou", "confirm"}
        stated.update(said)
    return wasted


def _fit_patience(domain: Domain, calls: Sequence[ObservedCall]) -> tuple[int, int]:
    """The likeliest uniform range. Whoever stayed had more patience than was asked of them."""
    left = np.array([gave_up(call) for call in calls])
    wasted = np.array([_wasted_turns(domain, call) for call in calls])
    least, most = max(1, wasted[left].min()), wasted.max() + 1

    def likelihood(ends: tuple[int, int]) -> float:
        size = ends[1] - ends[0] + 1
        return float(np.log(np.where(left, 1, np.minimum(size, ends[1] - wasted)) / size).sum())

    ranges = combinations(range(1, max(most, _MOST_PATIENCE) + 1), 2)
    return max((ends for ends in ranges if ends[0] <= least and ends[1] >= most), key=likelihood)
