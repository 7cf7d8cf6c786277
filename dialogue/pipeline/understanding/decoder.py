"""The decoder for one domain: a recogniser's N-best list in, the likeliest acts out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dialogue.acts import (
    AMENDING_KINDS,
    EXTREME_KINDS,
    NAME,
    RELATIVE_KINDS,
    Act,
    ActHypothesis,
    Acts,
    TextHypothesis,
)
from dialogue.pipeline.understanding.batches import batch_of
from dialogue.pipeline.understanding.evidence import Evidence, Examiner
from dialogue.pipeline.understanding.hypotheses import Chances, Groups, n_best, shares, together
from dialogue.pipeline.understanding.network import Forward, Network, sigmoid
from dialogue.pipeline.understanding.roles import ROLES

_NEGLIGIBLE, _LIKELY = 0.005, 0.5
# What a hypothesis counts for if it holds no act, beside one that surely holds some.
_SENSELESS = 0.4
_THANKS, _BYE = Act("thankyou"), Act("bye")
_NEARLY_THE_SAME = {"under": "at_most", "at_most": "under", "over": "at_least", "at_least": "over"}


class Decoder:
    def __init__(self, examiner: Examiner, network: Network, temperature: float = 1.0) -> None:
        self.examiner, self._network, self._temperature = examiner, network, temperature

    def decode(self, heard: Sequence[TextHypothesis], system: Acts) -> tuple[ActHypothesis, ...]:
        """P(acts) = Σ share(hypothesis) · P(acts | its words, the system's acts)."""
        weighed = shares(heard)
        examined = ((self.examiner.examine(text, system, len(heard) > 1), p) for text, p in weighed)
        if not (turns := [(evidence, share) for evidence, share in examined if evidence.tokens]):
            return (ActHypothesis((), 1.0),)
        groups: Groups = defaultdict(float)
        guessed: dict[Act, float] = defaultdict(float)
        by_role = sigmoid(self.logits([evidence for evidence, _ in turns]) / self._temperature)
        read = [self._chances(each, own) for (each, _), own in zip(turns, by_role, strict=True)]
        senses = np.array([max(chances.values(), default=0.0) for chances, _ in read])
        heard_shares = np.array([share for _, share in turns])
        # Callers mostly say something that makes sense. A guess with no words makes none.
        weights = heard_shares * (_SENSELESS + (1 - _SENSELESS) * senses)
        weights /= weights.sum() + _SENSELESS * (1 - heard_shares.sum())
        for (chances, guesses), share in zip(read, weights.tolist(), strict=True):
            for acts, chance in together(chances).items():
                groups[acts] += share * chance
            for act, chance in chances.items():
                guessed[act] += share * chance * (1 if act in guesses else -1)
        # Recognisers often drop a last word, so bare thanks cast no doubt on a likely goodbye.
        if groups.get((_BYE,), 0.0) > _LIKELY:
            for (chances, _), share in zip(read, weights.tolist(), strict=True):
                if {act for act, chance in chances.items() if chance > _LIKELY} == {_THANKS}:
                    groups[_BYE,] += share * (1 - chances.get(_BYE, 0.0))
        return tuple(_with_doubts(each, guessed) for each in n_best(groups))

    def logits(self, turns: Sequence[Evidence]) -> np.ndarray:
        encoder = self.examiner.encoder
        batch = batch_of(turns, self._network.rows, encoder)
        if encoder:
            batch["states"] = encoder.states([each.written for each in turns])
        return Forward(self._network.weights).logits(batch)

    def _chances(self, evidence: Evidence, by_role: np.ndarray) -> tuple[Chances, set[Act]]:
        """Each act's, and the acts that rest on nothing but a likeness of meaning."""
        chances: Chances = {}
        topics = self.examiner.domain.topics
        guesses: set[Act] = set()
        comparing = by_role[0, ROLES.index("compare")] > _LIKELY
        for place, role in np.argwhere(by_role[: len(evidence.candidates)] > _NEGLIGIBLE).tolist():
            for act in self.examiner.acts(evidence.candidates[place]).get(ROLES[role], ()):
                act, chance = self._for_tracker(act, comparing), float(by_role[place, role])
                if chance > chances.get(act, 0.0):
                    chances[act] = chance
                    (guesses.add if evidence.is_guess(place) else guesses.discard)(act)
        if any(act.kind == "compare" and act.slot and p > _LIKELY for act, p in chances.items()):
            del chances[Act("compare")]
        # Of several prices, "a double room" asks only for the one that it names.
        asked = {act.slot for act in chances if act.kind == "request"}
        named = {s for s in asked if evidence.names(s) and chances[Act("request", s)] > _LIKELY}
        for slot in asked - named:
            if topics[slot] and topics[slot] in map(topics.get, named):
                del chances[Act("request", slot)]
        # The doubt between "under" and "at most" should not weaken the wish.
        for act in sorted(chances, key=chances.__getitem__, reverse=True):
            if act.kind in _NEARLY_THE_SAME and act in chances:
                other = chances.pop(replace(act, kind=_NEARLY_THE_SAME[act.kind]), 0.0)
                chances[act] = min(1.0, chances[act] + other)
        return chances, guesses

    def _for_tracker(self, act: Act, comparing: bool) -> Act:
        domain = self.examiner.domain
        if comparing and act.kind in (*RELATIVE_KINDS, *EXTREME_KINDS):
            return Act("compare", act.slot, act.kind)
        if act.kind == "confirm" and act.slot not in domain.informable:
            return Act("request", act.slot)
        unsearched = act.slot in domain.slots and act.slot not in (*domain.wishable, NAME)
        is_wish = act.kind in ("inform", "later", "refer", *AMENDING_KINDS)
        return Act("unlisted") if unsearched and is_wish else act


def _with_doubts(hypothesis: ActHypothesis, guessed: dict[Act, float]) -> ActHypothesis:
    """A wish that was only guessed is marked, so that the caller is asked about it."""
    wishes = (act for act in hypothesis.acts if act.kind in ("inform", *AMENDING_KINDS))
    doubts = {Act("unsure", act.slot) for act in wishes if guessed[act] > 0}
    return replace(hypothesis, acts=tuple(sorted({*hypothesis.acts, *doubts})))
