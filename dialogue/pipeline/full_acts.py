"""The system's full acts for the search, by way of the belief and the table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from random import Random

from dialogue.acts import NAME, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import is_plain, read_wish, without_extremes
from dialogue.pipeline.state import Situation

# An offer names the caller's constraints, and other searchable slots up to this many in all.
_SLOTS_IN_OFFER = 3
_FAINT = 0.02


@dataclass(frozen=True, slots=True)
class SystemTurn:
    acts: Acts
    # The row that the acts speak of.
    row: int | None = None
    # Rows that are named as a list, from which the caller may pick by position.
    listed: tuple[int, ...] = ()
    # The caller picked `row`, so it stays under discussion even if it meets no wish.
    chosen: bool = False


def wishes_as(kind: str, wishes: Mapping[str, str]) -> Acts:
    return tuple(Act(kind, slot, text) for slot, text in wishes.items())


def search(situation: Situation, rng: Random, another: bool) -> SystemTurn:
    rows, wishes = situation.matches, situation.constraints
    unseen = rows.difference(situation.state.offered)
    current = situation.current if situation.current in rows else None
    if another and not unseen:
        unseen = _next_best(situation)

    if current is not None and not another:
        row = current
    elif unseen:
        row = rng.choice(sorted(_likeliest(situation, unseen)))
    elif rows and current is None and not another:
        row = rng.choice(sorted(rows))
    else:
        return refusal(situation)
    offered = offer(situation, row)
    # The row's own values show which single values were wanted, but not a wider wish.
    if all(map(is_plain, wishes.values())) or row not in rows:
        return replace(offered, chosen=row not in rows)
    return replace(offered, acts=(*offered.acts, *wishes_as("went_by", wishes)))


def refusal(situation: Situation) -> SystemTurn:
    """Nothing meets the wishes, or nothing but what has been offered."""
    wishes = without_extremes(situation.constraints)
    rows = situation.domain.matching(wishes)
    names = (situation.domain.entities[row][NAME] for row in sorted(rows))
    exceptions = (Act("canthelp.exception", NAME, name) for name in names)
    return SystemTurn((*wishes_as("canthelp", wishes), *exceptions))


def _next_best(situation: Situation) -> frozenset[int]:
    """After the cheapest, another one is the next cheapest."""
    domain, wishes = situation.domain, situation.constraints
    rows = domain.matching(without_extremes(wishes)).difference(situation.state.offered)
    for slot, text in wishes.items():
        if end := read_wish(text).extreme:
            rows = domain.at_extreme(rows, slot, end)
    return rows


def _likeliest(situation: Situation, rows: frozenset[int]) -> frozenset[int]:
    """Where there is a choice, it may as well meet wishes that were only faintly heard."""
    for slot in situation.domain.wishable:
        value, probability = situation.belief.best(slot)
        if probability > _FAINT and slot not in situation.constraints:
            rows = (rows & situation.domain.matching({slot: value})) or rows
    return rows


def look_up(situation: Situation) -> SystemTurn:
    rows = situation.domain.matching({NAME: situation.named})
    if not rows:
        return SystemTurn((Act("canthelp", NAME, situation.named),))
    # Among namesakes, prefer the one under discussion, then one that meets the constraints.
    row = min(rows, key=lambda row: (row != situation.current, row not in situation.matches, row))
    return (
        tell(situation, row, situation.requested) if situation.requested else offer(situation, row)
    )


def offer(situation: Situation, row: int) -> SystemTurn:
    domain, wishes = situation.domain, situation.constraints
    slots = (*domain.informable, *filter(wishes.__contains__, domain.amounts))
    known = [slot for slot in slots if slot in domain.entities[row]]
    known.sort(key=lambda slot: slot not in wishes)
    described = known[: max(_SLOTS_IN_OFFER, len(wishes))]
    return tell(situation, row, tuple(dict.fromkeys([*described, *situation.requested])))


def tell(situation: Situation, row: int, slots: tuple[str, ...]) -> SystemTurn:
    if slots == (NAME,):
        return offer(replace(situation, requested=()), row)
    entity = situation.domain.entities[row]
    checks = [
        act.value in situation.domain.values_of(row, act.slot)
        for act in situation.caller_acts
        if act.kind == "confirm" and act.slot in slots and act.slot in entity
    ]
    asked_about_this = situation.named or row in situation.state.offered
    answer = [Act("affirm" if all(checks) else "negate")] if checks and asked_about_this else []
    return SystemTurn((*answer, *facts_of(situation.domain, row, slots)), row)


def facts_of(domain: Domain, row: int, slots: Iterable[str]) -> Acts:
    entity = domain.entities[row]
    facts = (
        Act("inform", slot, entity[slot]) if slot in entity else Act("unknown", slot)
        for slot in slots
        if slot != NAME
    )
    return (Act("offer", NAME, entity[NAME]), *facts)
