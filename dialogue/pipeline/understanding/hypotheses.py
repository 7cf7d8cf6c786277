"""From the probability of each act to an N-best list of whole turns."""

from collections import defaultdict
from collections.abc import Iterable

from dialogue.acts import VALUE_KINDS, Act, ActHypothesis, Acts

N_BEST = 10
_NEGLIGIBLE = 0.002
_SURE = 0.999
_ROLES = (*VALUE_KINDS, "waive", "also", "need", "refer")

# Acts of one kind and slot that are said together, as in "Thai or Indian". Such groups exclude
# each other, and are otherwise independent.
Groups = dict[Acts, float]


def singly(chances: dict[Act, float]) -> Groups:
    """For chances that are rivals: a recogniser heard "Thai", or perhaps "Greek"."""
    return {(act,): chance for act, chance in chances.items() if chance > _NEGLIGIBLE}


def together(chances: dict[Act, float]) -> Groups:
    """For chances that come from different words of one sentence."""
    options: dict[tuple[str, str], Groups] = defaultdict(lambda: {(): 1.0})
    for act, chance in sorted(chances.items()):
        options[act.kind, act.slot] = {
            acts + more: p * q
            for acts, p in options[act.kind, act.slot].items()
            for more, q in (((), 1 - chance), ((act,), chance))
            if p * q > _NEGLIGIBLE
        }
    return {acts: p for each in options.values() for acts, p in each.items() if acts}


def mixed(parts: Iterable[tuple[float, Groups]]) -> Groups:
    groups: Groups = defaultdict(float)
    for weight, part in parts:
        for acts, chance in part.items():
            groups[acts] += weight * chance
    return dict(groups)


def n_best(groups: Groups) -> tuple[ActHypothesis, ...]:
    choices: dict[tuple[str, str], Groups] = defaultdict(dict)
    for acts, chance in groups.items():
        if chance > _NEGLIGIBLE:
            choices[acts[0].kind, acts[0].slot][acts] = min(chance, _SURE)
    beam: list[tuple[float, Acts]] = [(1.0, ())]
    for options in choices.values():
        options[()] = max(1 - sum(options.values()), 1 - _SURE)
        grown = [
            (probability * chance, acts + more)
            for probability, acts in beam
            for more, chance in options.items()
            if not any(_contradict(act, other) for act in more for other in acts)
        ]
        beam = sorted(grown, reverse=True)[:N_BEST]
    total = sum(probability for probability, _ in beam)
    return tuple(ActHypothesis(tuple(sorted(acts)), chance / total) for chance, acts in beam)


def _contradict(act: Act, other: Act) -> bool:
    if act.kind in _ROLES and other.kind in _ROLES:
        return (act.slot, act.value) == (other.slot, other.value)
    return {act.kind, other.kind} == {"affirm", "negate"}
