"""Summary actions: which make sense in a situation, and the full acts that each stands for."""

from dataclasses import replace
from functools import lru_cache
from random import Random

from dialogue.acts import Act, Action
from dialogue.domains.domain import Domain
from dialogue.pipeline.answers import answer, needs_answer, notices, repeated
from dialogue.pipeline.full_acts import SystemTurn, look_up, search, tell
from dialogue.pipeline.state import Situation

SLOT_ACTIONS = ("request", "confirm", "select")
FIXED_ACTIONS = (
    "inform",
    "inform_alternative",
    "inform_requested",
    "inform_byname",
    "repeat",
    "pardon",
    "help",
    "reqmore",
    "restart",
    "bye",
)
# Each with the action that stands for it in the reward models' features, which cannot grow.
ADDED_ACTIONS = {"confirm_amount": "confirm", "answer": "inform_requested"}
_CERTAIN = 0.95
_SURE = 0.8
_PLAUSIBLE = 0.1
# A mask makes the same few in every turn.
_action = lru_cache(1024)(Action)


def all_actions(domain: Domain) -> tuple[Action, ...]:
    by_slot = [Action(kind, slot) for slot in domain.informable for kind in SLOT_ACTIONS]
    return (*by_slot, *map(Action, (*FIXED_ACTIONS, *ADDED_ACTIONS)))


def allowed_actions(situation: Situation) -> list[Action]:
    """The mask. Courtesies have one sensible answer; the search itself is left to the policy."""
    belief = situation.belief
    heard, method = belief.heard, belief.method
    if needs_answer(situation):
        return [Action("answer")]
    # Hanging up on a mishearing cannot be undone, so it takes more certainty than the rest.
    finished = method.get("finished", 0.0)
    if finished > (0.5 if situation.state.system_acts[0].kind == "reqmore" else _CERTAIN):
        return [Action("bye")]
    if finished > 0.5:
        return [Action("reqmore")]
    for kind, probability in (
        ("restart", method.get("restart", 0.0)),
        ("repeat", heard.get("repeat", 0.0)),
        ("help", heard.get("help", 0.0)),
    ):
        if probability > _SURE:
            return [Action(kind)]

    # The decoder has only guessed at such a wish, and no policy may take it in silence.
    if guessed := [slot for slot in situation.guessed if slot in situation.domain.informable]:
        return [Action("confirm", guessed[0])]
    if situation.said("choose") and not (situation.current_fits or situation.named):
        return [Action("inform")]

    allowed = _slot_questions(situation)
    if heard.get("null", 0.0) > _SURE:
        return [*allowed, Action("pardon"), Action("help")]
    if _only_courtesy(situation) and situation.current_fits:
        return [Action("help" if situation.state.system_acts[0].kind == "reqmore" else "reqmore")]

    offered = situation.current is not None
    said_something = any(belief.unmentioned(slot) < 0.5 for slot in situation.domain.wishable)
    conditions = {
        # An offer answers requests too, but would describe the same thing all over again.
        "inform": (said_something or (offered and not situation.current_fits))
        and not situation.named
        and not (situation.current_fits and situation.requested),
        "inform_alternative": offered
        and max(method.get("byalternatives", 0.0), heard.get("negate", 0.0)) > _PLAUSIBLE
        and not (situation.requested and heard.get("reqalts", 0.0) < _PLAUSIBLE),
        "inform_requested": offered and situation.requested and _about_current(situation),
        "inform_byname": situation.named,
        "repeat": heard.get("repeat", 0.0) > _PLAUSIBLE,
        "pardon": True,
        "help": not (said_something or offered),
        # "Anything else?" would pass over a wish that has just been stated.
        "reqmore": offered
        and (situation.current_fits or not (situation.named or situation.matches))
        and not situation.requested
        and max(heard.get(kind, 0.0) for kind in ("inform", "deny", "reqalts")) < 0.5,
        "restart": method.get("restart", 0.0) > _PLAUSIBLE,
    }
    return allowed + [_action(kind) for kind, holds in conditions.items() if holds]


def possible_actions(situation: Situation) -> list[Action]:
    """The least mask: it leaves out only what cannot be carried out."""
    goals = situation.belief.goals
    possible = [
        _action(kind, slot)
        for slot in situation.domain.informable
        # To ask takes no value, to confirm one, and to offer a choice two.
        for kind in SLOT_ACTIONS[: 1 + len(goals.get(slot, ()))]
    ]
    needs = {
        "inform_requested": situation.current is not None and situation.requested,
        "inform_byname": situation.named,
        "confirm_amount": situation.doubted_amount[1],
        "answer": needs_answer(situation),
    }
    kinds = (*FIXED_ACTIONS, *ADDED_ACTIONS)
    return possible + [_action(kind) for kind in kinds if needs.get(kind, True)]


def _slot_questions(situation: Situation) -> list[Action]:
    questions = []
    for slot in situation.domain.informable:
        first, second, *_ = (*situation.belief.goals.get(slot, {}).values(), 0.0, 0.0)
        if first < _SURE:
            questions.append(_action("request", slot))
        if _PLAUSIBLE < first < 0.98:
            questions.append(_action("confirm", slot))
        if second > _PLAUSIBLE:
            questions.append(_action("select", slot))
    if situation.domain.amounts and _PLAUSIBLE < situation.doubted_amount[1] < 0.98:
        questions.append(_action("confirm_amount"))
    return questions


def _about_current(situation: Situation) -> bool:
    return situation.current_fits or not situation.named


def _only_courtesy(situation: Situation) -> bool:
    """A clear "thanks" or "okay" that answers no question about a slot."""
    kinds = {act.kind for act in situation.caller_acts}
    return (
        bool(kinds)
        and kinds <= {"thankyou", "ack", "affirm", "hello"}
        and max(situation.belief.heard[kind] for kind in kinds) > _SURE
        and situation.state.system_acts[0].kind in ("offer", "affirm", "negate", "reqmore")
        and not situation.requested
    )


def expand(action: Action, situation: Situation, rng: Random) -> SystemTurn:
    turn = _carry_out(action, situation, rng)
    if more := tuple(act for act in notices(situation) if act not in turn.acts):
        return replace(turn, acts=(*turn.acts, *more))
    return turn


def _carry_out(action: Action, situation: Situation, rng: Random) -> SystemTurn:
    slot = situation.doubted_amount[0] if action.kind == "confirm_amount" else action.slot
    values = list(situation.belief.goals.get(slot, {}))
    match action.kind:
        case "request":
            return SystemTurn((Act("request", slot),))
        case "confirm" | "confirm_amount":
            return SystemTurn((Act("expl-conf", slot, values[0]),))
        case "select":
            return SystemTurn(tuple(Act("select", slot, value) for value in values[:2]))
        case "inform" | "inform_alternative":
            return search(situation, rng, another=action.kind != "inform")
        case "inform_byname":
            return look_up(situation)
        case "inform_requested":
            assert situation.current is not None
            return tell(situation, situation.current, situation.requested)
        case "repeat":
            return repeated(situation)
        case "answer":
            return answer(situation)
        case "pardon":
            return SystemTurn((Act("repeat"),))
    return SystemTurn((Act(action.kind),))
