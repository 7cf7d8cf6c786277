"""From a summary action to the system's full acts, by way of the belief and the table."""

from dataclasses import dataclass
from random import Random

from dialogue.actions import Action
from dialogue.acts import NAME, Act, Acts
from dialogue.state import Situation

# An offer names the caller's constraints, and other searchable slots up to this many in all.
_SLOTS_IN_OFFER = 3
_FAINT = 0.02
_PLAIN_ACTS = {"pardon": "repeat", "help": "help", "reqmore": "reqmore", "restart": "restart"}


@dataclass(frozen=True, slots=True)
class SystemTurn:
    acts: Acts
    # The row that the acts speak of.
    row: int | None = None


def expand(action: Action, situation: Situation, rng: Random) -> SystemTurn:
    values = list(situation.belief.goals.get(action.slot, {}))
    match action.kind:
        case "request":
            return SystemTurn((Act("request", action.slot),))
        case "confirm":
            return SystemTurn((Act("expl-conf", action.slot, values[0]),))
        case "select":
            return SystemTurn(tuple(Act("select", action.slot, value) for value in values[:2]))
        case "inform":
            return _search(situation, rng, another=False)
        case "inform_alternative":
            return _search(situation, rng, another=True)
        case "inform_byname":
            return _look_up(situation)
        case "inform_requested":
            assert situation.current is not None
            if situation.requested == (NAME,):
                return _offer(situation, situation.current)
            return _tell(situation, situation.current, situation.requested)
        case "repeat":
            acts = situation.state.system_acts
            offers = any(act.kind == "offer" for act in acts)
            return SystemTurn(acts, situation.current if offers else None)
    return SystemTurn((Act(_PLAIN_ACTS.get(action.kind, action.kind)),))


def _search(situation: Situation, rng: Random, another: bool) -> SystemTurn:
    entities, state = situation.domain.entities, situation.state
    rows = situation.matches
    unseen = sorted(_likeliest(situation, rows.difference(state.offered)))
    current = situation.current if situation.current in rows else None

    if current is not None and not another:
        return _offer(situation, current)
    if unseen:
        return _offer(situation, rng.choice(unseen))
    if rows and current is None:
        return _offer(situation, rng.choice(sorted(rows)))
    refusal = [Act("canthelp", *constraint) for constraint in situation.constraints.items()]
    exceptions = [Act("canthelp.exception", NAME, entities[row][NAME]) for row in sorted(rows)]
    return SystemTurn((*refusal, *exceptions))


def _likeliest(situation: Situation, rows: frozenset[int]) -> frozenset[int]:
    """Where there is a choice, it may as well meet wishes that were only faintly heard."""
    for slot in situation.domain.informable:
        value, probability = situation.belief.best(slot)
        if probability > _FAINT and slot not in situation.constraints:
            rows = (rows & situation.domain.matching({slot: value})) or rows
    return rows


def _look_up(situation: Situation) -> SystemTurn:
    rows = situation.domain.matching({NAME: situation.named})
    if not rows:
        return SystemTurn((Act("canthelp", NAME, situation.named),))
    # Among namesakes, prefer the one under discussion, then one that meets the constraints.
    row = min(rows, key=lambda row: (row != situation.current, row not in situation.matches, row))
    if situation.requested:
        return _tell(situation, row, situation.requested)
    return _offer(situation, row)


def _offer(situation: Situation, row: int) -> SystemTurn:
    entity = situation.domain.entities[row]
    known = [slot for slot in situation.domain.informable if slot in entity]
    known.sort(key=lambda slot: slot not in situation.constraints)
    described = known[: max(_SLOTS_IN_OFFER, len(situation.constraints))]
    return _tell(situation, row, tuple(dict.fromkeys([*described, *situation.requested])))


def _tell(situation: Situation, row: int, slots: tuple[str, ...]) -> SystemTurn:
    entity = situation.domain.entities[row]
    facts = [
        Act("inform", slot, entity[slot]) if slot in entity else Act("unknown", slot)
        for slot in slots
        if slot != NAME
    ]
    checks = [
        entity[act.slot] == act.value
        for act in situation.caller_acts
        if act.kind == "confirm" and act.slot in slots and act.slot in entity
    ]
    asked_about_this = situation.named or row == situation.current
    answer = [Act("affirm" if all(checks) else "negate")] if checks and asked_about_this else []
    return SystemTurn((*answer, Act("offer", NAME, entity[NAME]), *facts), row)
