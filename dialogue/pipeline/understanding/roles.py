"""What the network can say of a turn, a column, a value or a number, and the acts that it means."""

import statistics
from typing import NamedTuple

from dialogue.acts import (
    ABOUT_SYSTEM_KINDS,
    BEYOND_KINDS,
    BOUND_KINDS,
    DONTCARE,
    EXTREME_KINDS,
    NAME,
    POSITION,
    POSITIONS,
    RELATIVE_KINDS,
    SLOTLESS_KINDS,
    THIS,
    Act,
    Acts,
)
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import amend, number_text

# "About 800" is within this share of it.
_ABOUT = 0.15
_OF_TURN = (
    *SLOTLESS_KINDS,
    *ABOUT_SYSTEM_KINDS,
    *BEYOND_KINDS,
    *("count", "list", "compare", "spell", "slower", "wait", "frustrated", "choose", "next"),
    *("same", "any", *POSITIONS),
)
_OF_VALUE = ("inform", "deny", "also", "need", "waive", "confirm", "refer", "later")
_OF_ORDERED = (*EXTREME_KINDS, *RELATIVE_KINDS, "low", "middle", "high", "not_low", "not_high")
_OF_YES_NO = {"yes": "inform", "no": "inform", "is_yes": "confirm", "is_no": "confirm"}
_OF_YES_NO |= {"refer": "refer", "later": "later"}
_OF_COLUMN = ("request", "any", "choices", "same", "unlisted")
ROLES = tuple(
    dict.fromkeys(
        (*_OF_TURN, *_OF_VALUE, *BOUND_KINDS, "about", *_OF_COLUMN, *_OF_ORDERED, *_OF_YES_NO)
    )
)


class Candidate(NamedTuple):
    """Something that a turn may speak of. With no slot, it is the turn as a whole."""

    slot: str = ""
    value: str = ""
    # The value is an amount, in the first unit of its kind, and need not be a cell.
    is_number: bool = False


def acts_by_role(domain: Domain, candidate: Candidate) -> dict[str, Acts]:
    """For each role that it can have."""
    slot, value, is_number = candidate
    if not slot:
        acts = {role: Act(role) for role in _OF_TURN} | {"any": Act("inform", THIS, DONTCARE)}
        acts |= {each: Act("refer", POSITION, each) for each in POSITIONS}
        return {role: (act,) for role, act in acts.items()}
    if is_number:
        return _of_number(domain, slot, float(value))
    if not value:
        return _of_column(domain, slot)
    roles = ("inform", "deny") if slot == NAME else _OF_VALUE
    meant: dict[str, Acts] = {role: (Act(role, slot, value),) for role in roles}
    if not domain.slots[slot].separator:
        meant.pop("need", None)
    if (measure := domain.measures.get(slot)) and value in measure.numbers:
        meant |= {k: (Act(k, slot, number_text(measure.numbers[value])),) for k in BOUND_KINDS}
    return meant


def _of_column(domain: Domain, slot: str) -> dict[str, Acts]:
    answers, measure = domain.slots[slot].yes_no, domain.measures.get(slot)
    meant = {"request": Act("request", slot)} if slot in domain.requestable and not answers else {}
    if slot in domain.wishable:
        meant |= {"any": Act("inform", slot, DONTCARE), "choices": Act("choices", slot)}
        meant |= {"same": Act("same", slot), "unlisted": Act("unlisted", slot)}
    if answers:
        for role, kind in _OF_YES_NO.items():
            meant[role] = Act(kind, slot, answers.no if role.endswith("no") else answers.yes)
    if measure:
        meant |= {kind: Act(kind, slot) for kind in (*EXTREME_KINDS, *RELATIVE_KINDS)}
    if measure and measure.is_scale:
        ranked = [measure.cells[number] for number in measure.ranked]
        for role, value in (("low", ranked[0]), ("high", ranked[-1])):
            meant |= {role: Act("inform", slot, value), f"not_{role}": Act("deny", slot, value)}
        meant |= {"middle": Act("inform", slot, ranked[1])} if len(ranked) == 3 else {}
    elif measure:
        # A "big" screen is one from the bigger half. The reply says where that begins.
        upper = number_text(statistics.median_high(measure.ranked))
        lower = number_text(statistics.median_low(measure.ranked))
        meant |= {"low": Act("under", slot, upper), "not_low": Act("at_least", slot, upper)}
        meant |= {"high": Act("over", slot, lower), "not_high": Act("at_most", slot, lower)}
    return {role: (act,) for role, act in meant.items()}


def _of_number(domain: Domain, slot: str, number: float) -> dict[str, Acts]:
    limit, cell = number_text(number), domain.measures[slot].cells.get(number, "")
    meant: dict[str, Acts] = {kind: (Act(kind, slot, limit),) for kind in BOUND_KINDS}
    meant["about"] = meant["inform"] = (
        Act("at_least", slot, number_text(number * (1 - _ABOUT))),
        Act("at_most", slot, number_text(number * (1 + _ABOUT))),
    )
    if domain.topics[slot] == "price" and slot not in domain.informable:
        # Nobody wants to pay exactly that.
        meant["inform"] = meant["at_most"]
    elif cell or slot in domain.informable:
        kinds = ("inform", "deny", "also", "refer")
        meant |= {kind: (Act(kind, slot, cell or limit),) for kind in kinds}
    return meant | {
        "confirm": (Act("confirm", slot, cell or limit),),
        "waive": (Act("inform", slot, DONTCARE),),
        "later": (Act("later", slot, _as_wish(meant["inform"])),),
    }


def _as_wish(acts: Acts) -> str:
    return acts[0].value if acts[0].kind == "inform" else amend("", acts)
