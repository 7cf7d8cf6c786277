"""Goals drawn from the table."""

import math
from dataclasses import dataclass, field
from random import Random

from dialogue.acts import NAME
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import Wish, any_of, is_plain, read_wish, whole

# Of goals: those with a wish that is more than one value.
VARIED_SHARE = 0.35
_NO_MATCH_SHARE = 0.25
_ALTERNATIVE_SHARE = 0.2
_ATTEMPTS = 30
_FEW_AMOUNTS = 12
_BURDENS = ("price", "weight", "distance", "age")


@dataclass(frozen=True)
class Goal:
    # A wish for each slot, in the text form of `dialogue.domains.wishes`.
    constraints: dict[str, str]
    requests: tuple[str, ...]
    # What to try first in one slot, before falling back to its value in `constraints`.
    first_choice: dict[str, str] = field(default_factory=dict)
    wants_alternative: bool = False

    @property
    def opening(self) -> dict[str, str]:
        return self.constraints | self.first_choice


def draw_goal(domain: Domain, rng: Random, varied_share: float = VARIED_SHARE) -> Goal:
    """A goal that some row meets, at once or after its fallback."""
    entity = rng.choice(domain.entities)
    while not (searchable := [slot for slot in domain.informable if slot in entity]):
        entity = rng.choice(domain.entities)
    chosen = rng.sample(searchable, min(len(searchable), rng.choice((1, 2, 2, 2, 3, 3))))
    constraints = {
        slot: one_value_in(domain, entity, slot, rng) for slot in searchable if slot in chosen
    }

    left_out = (NAME, *domain.not_in_tasks)
    askable = [slot for slot in domain.requestable if slot in entity and slot not in left_out]
    details = [slot for slot in askable if slot not in domain.informable]
    wanted = rng.sample(details, min(len(details), rng.choice((1, 1, 2, 2, 3))))
    free = [slot for slot in askable if slot in domain.informable and slot not in constraints]
    if free and rng.random() < 0.15:
        wanted.append(rng.choice(free))
    requests = tuple(slot for slot in askable if slot in wanted)

    if varied_share and rng.random() < varied_share:
        constraints = _varied(domain, entity, constraints, rng)
    draw = rng.random()
    if has_extreme(constraints):
        return Goal(constraints, requests)
    if draw < _NO_MATCH_SHARE:
        return Goal(constraints, requests, vary(domain, constraints, rng, matching=False))
    wants_alternative = draw > 1 - _ALTERNATIVE_SHARE
    return Goal(constraints, requests, wants_alternative=wants_alternative)


def one_value_in(domain: Domain, entity: dict[str, str], slot: str, rng: Random) -> str:
    values = domain.slots[slot].items(entity[slot])
    return rng.choice(values) if values[1:] else values[0]


def has_extreme(constraints: dict[str, str]) -> bool:
    return any(read_wish(text).extreme for text in constraints.values())


def _varied(
    domain: Domain, entity: dict[str, str], constraints: dict[str, str], rng: Random
) -> dict[str, str]:
    """With one value widened, or an amount limited, or both. The row still meets them."""
    wide = [slot for slot in constraints if len(domain.spoken_values.get(slot, ())) > 2]
    amounts = [
        slot
        for slot, measure in domain.measures.items()
        if not measure.is_scale and entity.get(slot) in measure.numbers and len(measure.said) > 2
    ]
    varied = dict(constraints)
    limits = bool(amounts) and rng.random() < 0.7
    if wide and (not limits or rng.random() < 0.5):
        slot = rng.choice(wide)
        own = domain.slots[slot].items(entity[slot])
        others = (each for each in domain.informable[slot] if each not in own)
        other = rng.choice([each for each in others if domain.matching({slot: each})] or [""])
        if other:
            either, without = any_of([constraints[slot], other]), Wish(none_of=(other,)).text()
            varied[slot] = rng.choice((either, without, without))
    if limits:
        slot = rng.choice(amounts)
        varied[slot] = _limit(domain, slot, entity[slot], rng).text()
    return varied


def _limit(domain: Domain, slot: str, cell: str, rng: Random) -> Wish:
    """People limit what they pay from above, and most other things from below."""
    measure = domain.measures[slot]
    own, numbers = measure.numbers[cell], measure.ranked
    from_above = rng.random() < (0.9 if domain.topics[slot] in _BURDENS else 0.2)
    if rng.random() < 0.25 or own == 0:
        return Wish(extreme="lowest" if from_above else "highest")
    if len(numbers) <= _FEW_AMOUNTS:
        return Wish(at_most=own) if from_above else Wish(at_least=own)
    step = 10 ** math.floor(math.log10((numbers[-1] - numbers[0]) / 5))
    # A few outliers must not make every limit the same round number.
    while step > numbers[len(numbers) // 2] - numbers[0] and step > abs(own) > 0:
        step /= 10
    if from_above:
        return Wish(under=whole((own // step + 1) * step))
    below = whole((math.ceil(own / step) - 1) * step)
    return Wish(over=below) if below else Wish(at_least=own)


def vary(
    domain: Domain, constraints: dict[str, str], rng: Random, matching: bool
) -> dict[str, str]:
    """Another value for one slot, with which something matches or nothing does. May be empty."""
    for _ in range(_ATTEMPTS):
        slot = rng.choice(list(constraints))
        if not is_plain(constraints[slot]):
            continue
        change = {slot: rng.choice(domain.informable[slot])}
        if change[slot] != constraints[slot] and (
            bool(domain.matching(constraints | change)) == matching
        ):
            return change
    return {}
