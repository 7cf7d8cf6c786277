"""From the probability of each act to an N-best list of whole turns."""

from collections import defaultdict
from collections.abc import Sequence

from dialogue.acts import VALUE_KINDS, Act, ActHypothesis, Acts, TextHypothesis

N_BEST = 10
_NEGLIGIBLE = 0.002
_SURE = 0.999
# Recognisers are overconfident, so their probabilities are flattened by this power.
_FLATTENING = 0.6
_ROLES = (*VALUE_KINDS, "waive", "also", "need", "refer")

# Acts of one kind and slot that are said together, as in "Thai or Indian". Such groups exclude
# each other, and are otherwise independent.
Groups = dict[Acts, float]
Chances = dict[Act, float]


def shares(heard: Sequence[TextHypothesis]) -> list[tuple[str, float]]:
    """The texts that are worth reading, with the weight of each."""
    flattened: dict[str, float] = defaultdict(float)
    for each in heard[:N_BEST]:
        if each.probability > 0:
            flattened[each.text] += each.probability**_FLATTENING
    return [(text, weight / sum(flattened.values())) for text, weight in flattened.items()]


def together(chances: Chances) -> Groups:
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
