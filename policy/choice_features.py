"""Each allowed action as a row of numbers that means the same in any domain.

No slot has a place of its own. A question carries the features of the slot that it is about, so
what is learned of one slot holds for all.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import log1p

import numpy as np

from dialogue.acts import DONTCARE, Act, Action
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import is_plain
from dialogue.pipeline.actions import FIXED_ACTIONS, SLOT_ACTIONS, allowed_actions
from dialogue.pipeline.state import Situation

KINDS = (*SLOT_ACTIONS, *FIXED_ACTIONS, "answer")
_HEARD = ("inform", "request", "reqalts", "negate", "deny", "affirm", "confirm", "null", "repeat")
_METHODS = ("byname", "byalternatives", "finished")
OF_SITUATION = (
    *("one", "turn", "first turn"),
    *(f"heard {kind}" for kind in _HEARD),
    *(f"method {method}" for method in _METHODS),
    *("request chance", "requested", "named"),
    *("wishes", "no wish", "wide wish", "wishes right", "weakest doubt", "faint wish", "settled"),
    *("no match", "one match", "matches", "unseen match", "best split", "all splits"),
    *("offered", "offers", "fits", "fit chance", "just offered", "just refused", "just asked"),
    *("refusals", "questions", "searches", "details given", "same replies", "silences"),
    *("objections", "checks", "details wanted", "offer taken", "open slots", "confidence"),
)
OF_ACTION = ("unusual", "just taken", "times taken")
OF_SLOT = (
    *("unmentioned", "best", "doubt", "second", "grounded", "split", "many values", "wished"),
    *("just told", "checked"),
)
NAMES = (*OF_SITUATION, *OF_ACTION, *OF_SLOT)

_KIND_NUMBERS = {kind: number for number, kind in enumerate(KINDS)}
_KIND_NUMBERS["confirm_amount"] = _KIND_NUMBERS["confirm"]
_CHECKING = ("confirm", "deny")
_NO_SLOT: tuple[float, ...] = (0.0,) * len(OF_SLOT)
_BYE, _PARDON = Action("bye"), Action("pardon")
_ROWS_SAMPLED, _SEARCHES_KEPT, _FEW_VALUES, _FAINT = 12, 1024, 10, 0.02


def kind_numbers(actions: Sequence[Action]) -> list[int]:
    return [_KIND_NUMBERS[action.kind] for action in actions]


class ChoiceFeatures:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._splits = lru_cache(_SEARCHES_KEPT)(self._find_splits)

    def __call__(self, situation: Situation, allowed: Sequence[Action]) -> np.ndarray:
        """A row of NAMES for each of the actions."""
        splits = self._splits(tuple(situation.constraints.items()))
        taken = [turn.action for turn in situation.history if turn.action]
        last = taken[-1] if taken else None
        # The usual mask never leaves both of these, and to work it out again takes time.
        usual = allowed_actions(situation) if _BYE in allowed and _PARDON in allowed else allowed
        said = [act for turn in situation.history for act in turn.caller_acts]
        checked = {act.slot for act in (*said, *situation.caller_acts) if act.kind in _CHECKING}
        told = {act.slot for act in situation.state.system_acts}
        of_slots = {"": _NO_SLOT}
        own: list[float] = []
        for action in allowed:
            own += (action not in usual, action == last, min(taken.count(action), 4) / 2)
            slot = situation.doubted_amount[0] if action.kind == "confirm_amount" else action.slot
            if slot not in of_slots:
                of_slots[slot] = (*_of_slot(situation, slot, splits), slot in told, slot in checked)
            own += of_slots[slot]
        rows = np.empty((len(allowed), len(NAMES)))
        rows[:, : len(OF_SITUATION)] = _of_situation(situation, splits, taken, said)
        rows[:, len(OF_SITUATION) :].flat[:] = own
        return rows

    def _find_splits(self, wishes: tuple[tuple[str, str], ...]) -> dict[str, float]:
        """For each slot without a wish: the chance that two matching rows differ in it."""
        domain, constraints = self._domain, dict(wishes)
        rows = sorted(domain.matching(constraints))
        sample = [domain.entities[row] for row in rows[:: 1 + len(rows) // _ROWS_SAMPLED]]
        splits = {}
        for slot in domain.informable if sample else ():
            if slot not in constraints:
                cells = [entity.get(slot) for entity in sample]
                splits[slot] = 1 - sum(map(cells.count, cells)) / len(cells) ** 2
        return splits


def _of_slot(situation: Situation, slot: str, splits: dict[str, float]) -> tuple[float, ...]:
    belief = situation.state.belief
    chances = (*belief.goals.get(slot, {}).values(), 0.0, 0.0)
    best, unmentioned = chances[0], 1 - sum(chances)
    return (
        unmentioned,
        best,
        4 * best * (1 - best),
        chances[1],
        belief.grounded.get(slot, 0.0),
        unmentioned * splits.get(slot, 0.0),
        len(situation.domain.informable.get(slot, ())) > _FEW_VALUES,
        slot in situation.constraints,
    )


def _of_situation(
    situation: Situation, splits: dict[str, float], taken: list[Action], said: list[Act]
) -> list[float]:
    state, wishes, matches = situation.state, situation.constraints, situation.matches
    belief, prompt = state.belief, state.system_acts[0].kind
    heard, method, goals = belief.heard, belief.method, belief.goals
    right = weakest = 1.0
    faint = settled = 0.0
    open_splits = dict(splits)
    for slot, goal in goals.items():
        if not goal:
            continue
        value = next(iter(goal))
        if slot in wishes:
            right, weakest = right * goal[value], min(weakest, goal[value])
            settled += belief.grounded.get(slot, 0.0)
        elif slot in splits:
            faint = max(faint, sum(goal.values()) - goal.get(DONTCARE, 0.0))
            open_splits[slot] *= 1 - goal.get(DONTCARE, 0.0)
    kinds = [action.kind for action in taken]
    replies = [turn.system_acts for turn in situation.history if turn.action]
    said_kinds = [act.kind for act in said]
    return [
        1.0,
        min(state.turns, 15) / 5,
        not state.turns,
        *[heard.get(kind, 0.0) for kind in _HEARD],
        *[method.get(each, 0.0) for each in _METHODS],
        max(belief.requested.values(), default=0.0),
        bool(situation.requested),
        bool(situation.named),
        min(len(wishes), 6) / 3,
        not wishes,
        not all(map(is_plain, wishes.values())),
        right,
        1 - weakest,
        faint,
        settled / (len(wishes) or 1),
        not matches,
        len(matches) == 1,
        log1p(min(len(matches), 200)) / 4,
        not matches.issubset(state.offered),
        max(open_splits.values(), default=0.0),
        min(sum(open_splits.values()), 4) / 3,
        bool(state.offered),
        min(len(state.offered), 6) / 3,
        situation.current_fits,
        _fit_chance(situation),
        prompt in ("offer", "affirm", "negate"),
        prompt.startswith("canthelp"),
        prompt in ("request", "expl-conf", "select"),
        min([acts[0].kind for acts in replies].count("canthelp"), 4) / 2,
        min(len(state.asked), 6) / 3,
        min(kinds.count("inform") + kinds.count("inform_alternative"), 9) / 3,
        min(kinds.count("inform_requested"), 4) / 2,
        min(replies.count(state.system_acts) + kinds.count("pardon"), 4) / 2,
        min([turn.caller_acts for turn in situation.history if turn.action].count(()), 4) / 2,
        min(said_kinds.count("deny") + said_kinds.count("negate"), 4) / 2,
        min(said_kinds.count("confirm"), 4) / 2,
        "request" in said_kinds,
        bool(replies) and any(act.kind == "request" for act in situation.history[-1].caller_acts),
        min(sum([each > 0 for each in open_splits.values()]), 6) / 3,
        min([heard.get(act.kind, 0.0) for act in situation.caller_acts], default=0.0),
    ]


def _fit_chance(situation: Situation) -> float:
    """That the row under discussion meets whatever the caller wants, by the whole belief."""
    domain, row = situation.domain, situation.current
    if row is None:
        return 0.0
    chance, entity, matches = 1.0, domain.entities[row], row in situation.matches
    for slot, goal in situation.state.belief.goals.items():
        met = (DONTCARE, entity.get(slot), situation.constraints.get(slot) if matches else None)
        against = 0.0
        for wish, probability in goal.items():
            if probability < _FAINT:
                break
            if wish not in met and slot in domain.wishable:
                against += probability * (row not in domain.matching({slot: wish}))
        chance *= 1 - against
    return chance
