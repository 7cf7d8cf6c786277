"""Labelled turns as the network learns from them: the evidence, and each role's true answer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from dialogue.acts import DONTCARE, NAME, Act, Acts, TextHypothesis
from dialogue.pipeline.understanding.evidence import Evidence, Examiner
from dialogue.pipeline.understanding.lexicon import MATCHES
from dialogue.pipeline.understanding.roles import ROLES
from dialogue.pipeline.understanding.teaching.composing import Setting, compose
from dialogue.pipeline.understanding.teaching.noise import by_ear, misheard, typed

UNKNOWN = -1
_ROLE = {role: place for place, role in enumerate(ROLES)}
_SPOKEN_SHARE, _SPOKEN_SHARE_OF_BRIEF, _BY_EAR_SHARE = 0.15, 0.65, 0.4
# The next table's wording may list no questions, and its callers' words may be in no list.
_LISTED = [MATCHES.index(each) for each in ("asking", "waiving", "cue")]


@dataclass(frozen=True)
class Example:
    """A real turn."""

    system_acts: Acts
    heard: tuple[TextHypothesis, ...]
    acts: Acts
    # False where the acts were inferred from goal labels, so that only informs are known.
    complete: bool = True
    caller: str = ""


@dataclass(frozen=True, slots=True)
class Lesson:
    evidence: Evidence
    # By candidate and role: 1, 0 or UNKNOWN.
    answers: np.ndarray
    # Whether it is read with the encoder.
    aided: bool
    weight: float = 1.0


def is_wish(act: Act) -> bool:
    return act.kind == "inform" and act.slot != NAME


def lesson_of(
    examiner: Examiner,
    evidence: Evidence,
    acts: Acts,
    aided: bool,
    known: Callable[[Act], bool] | None = None,
) -> Lesson:
    """`known` says which acts the labels would show, if not all."""
    said = {each for act in acts for each in _as_roles(examiner, act)}
    answers = np.full((len(evidence.candidates), len(ROLES)), UNKNOWN, dtype=np.int8)
    # A scale's ends are its column's to give only where no word stands for the value itself.
    worded = {each[:2] for each in evidence.candidates if each.value}
    implied = {
        act
        for act in said
        if (act.slot, act.value) not in worded or act.kind not in ("inform", "deny")
    }
    for row, candidate in zip(answers, evidence.candidates, strict=True):
        meant, true = examiner.acts(candidate).items(), said if candidate.value else implied
        own = {
            _ROLE[role]: true.issuperset(each)
            for role, each in meant
            if not known or known(each[0])
        }
        row[list(own)] = list(own.values())
    return Lesson(evidence, answers, aided)


def _as_roles(examiner: Examiner, act: Act) -> Acts:
    """Some acts are put together from two roles, and some have a role under another name."""
    wording = examiner.domain.slots.get(act.slot)
    if act.kind == "compare" and act.value:
        return Act("compare"), Act(act.value, act.slot)
    if act.kind == "request" and wording and wording.yes_no:
        return (Act("confirm", act.slot, wording.yes_no.yes),)
    return (act,)


def unmet(examiner: Examiner, evidence: Evidence, acts: Acts) -> list[Act]:
    """The wishes for a value that no candidate stands for."""
    wishes = [act for act in acts if is_wish(act) and act.value != DONTCARE]
    own = (each for each in evidence.candidates if any(each.slot == act.slot for act in wishes))
    possible = {act for each in own for meant in examiner.acts(each).values() for act in meant}
    return [act for act in wishes if act not in possible]


def generated(settings: Sequence[Setting], aided_share: float, rng: Random) -> Iterator[Lesson]:
    """Without end, from the phrasebook."""
    while True:
        if not (turn := compose(settings, rng)):
            continue
        examiner, aided = turn.examiner, rng.random() < aided_share
        spoken = rng.random() < (_SPOKEN_SHARE_OF_BRIEF if turn.is_brief else _SPOKEN_SHARE)
        if spoken and (turn.is_brief or rng.random() < 0.5):
            text = misheard(turn.text, examiner.lexicon, rng)
        else:
            text = typed(turn.text, rng)
        if turn.acts and rng.random() < _BY_EAR_SHARE:
            text = by_ear(text, examiner.lexicon, rng)
        evidence = examiner.examine(text, turn.system_acts, spoken, aided)
        if rng.random() < 0.5:
            evidence.links[:, :, _LISTED] = 0
        lost = (Act("unlisted", act.slot) for act in unmet(examiner, evidence, turn.acts))
        if evidence.tokens:
            yield lesson_of(examiner, evidence, (*turn.acts, *lost), aided)
