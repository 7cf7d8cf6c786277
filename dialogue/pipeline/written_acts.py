"""A caller's acts as a researcher types them: `inform(food=thai) under(price=800) bye()`."""

import re

from dialogue.acts import (
    ANSWERED_KINDS,
    BOUND_KINDS,
    DONTCARE,
    EXTREME_KINDS,
    NAME,
    POSITION,
    POSITIONS,
    RELATIVE_KINDS,
    SLOTLESS_KINDS,
    THIS,
    VALUE_KINDS,
    Act,
    Acts,
)
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import number_text
from dialogue.errors import InputError

# Slots and values may hold brackets, so an act ends only where the next begins.
_ACT = re.compile(r"\s*([a-z_]+)\((.*?)\)(?=[\s,]*(?:[a-z_]+\(|$)),?", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d{1,12}(\.\d{1,6})?")
_WITH_VALUE = (*VALUE_KINDS, "also", "need", "waive", "refer", "later")
_BARE = (
    *SLOTLESS_KINDS,
    "same",
    "next",
    "choose",
    *(kind for kind in ANSWERED_KINDS if kind not in ("choices", "refer")),
)


def parse_acts(domain: Domain, text: str) -> Acts:
    acts, position, text = set(), 0, text.strip()
    while position < len(text):
        if not (found := _ACT.match(text, position)):
            raise InputError(f"'{text[position:].strip()}' is not like inform(food=thai).")
        slot, _, value = (part.strip() for part in found[2].partition("="))
        acts.add(_checked(domain, Act(found[1].lower(), slot.lower(), value)))
        position = found.end()
    return tuple(sorted(acts))


def _checked(domain: Domain, act: Act) -> Act:
    with_slot = {"request": domain.requestable}
    with_slot |= dict.fromkeys(("choices", "unlisted", "same"), domain.wishable)
    with_slot |= dict.fromkeys(EXTREME_KINDS, tuple(domain.measures))
    if act.kind in _BARE and not act.slot:
        return Act(act.kind)
    if act.kind in with_slot and not act.value:
        if act.slot not in with_slot[act.kind]:
            slots = ", ".join(with_slot[act.kind]) or "none"
            raise InputError(f"The slots for {act.kind} are: {slots}.")
        return act
    if act.kind in BOUND_KINDS:
        if act.slot not in domain.measures or not _NUMBER.fullmatch(act.value):
            slots = ", ".join(domain.measures) or "none"
            raise InputError(f"'{act}' needs a number, and one of these slots: {slots}.")
        return Act(act.kind, act.slot, number_text(float(act.value)))
    values = _values(domain, act.kind)
    if not values:
        raise InputError(
            f"'{act}' is no act. These take slot=value: {', '.join(_WITH_VALUE)}, compare. "
            f"These take slot=number: {', '.join(BOUND_KINDS)}. "
            f"These take a slot: {', '.join(with_slot)}. These take nothing: {', '.join(_BARE)}."
        )
    if act.slot not in values:
        raise InputError(f"There is no slot '{act.slot}', only {', '.join(values)}.")
    spellings = {value.casefold(): value for value in values[act.slot]}
    if act.value.casefold() not in spellings:
        raise InputError(f"'{act.value}' is not a value of {act.slot}.")
    return Act(act.kind, act.slot, spellings[act.value.casefold()])


def _values(domain: Domain, kind: str) -> dict[str, tuple[str, ...]]:
    if kind == "compare":
        return dict.fromkeys(domain.measures, (*EXTREME_KINDS, *RELATIVE_KINDS))
    if kind not in _WITH_VALUE:
        return {}
    values = {NAME: domain.names} | domain.informable
    values |= {slot: tuple(domain.measures[slot].numbers) for slot in domain.amounts}
    if kind == "refer":
        return values | {POSITION: POSITIONS}
    if kind == "inform":
        return {slot: (*each, DONTCARE) for slot, each in (values | {THIS: ()}).items()}
    return values
