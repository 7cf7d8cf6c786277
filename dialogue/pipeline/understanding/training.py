"""Fitting a domain's own part of understanding: its tracker, and the network to its real turns."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np
from scipy.optimize import minimize_scalar

from dialogue.acts import DONTCARE, NAME, THIS, Act, Acts, slots_asked_about
from dialogue.corpora.dstc2 import LabelledCall, LoggedTurn
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.understanding.evidence import Examiner
from dialogue.pipeline.understanding.following import decode_call
from dialogue.pipeline.understanding.hypotheses import shares
from dialogue.pipeline.understanding.model import Fitted, Understanding
from dialogue.pipeline.understanding.roles import Candidate
from dialogue.pipeline.understanding.teaching.lessons import (
    UNKNOWN,
    Example,
    Lesson,
    generated,
    is_wish,
    lesson_of,
    unmet,
)
from dialogue.pipeline.understanding.teaching.practice import Practice
from dialogue.pipeline.understanding.teaching.tracker_training import TrackedTurn, fit_tracker
from dialogue.words import joined

_HELD_OUT_SHARE = 0.2
# With fewer calls held out than this, the tracker that there is already is the safer choice.
_ENOUGH_CALLS = 20
_HYPOTHESES_LEARNED, _MOST_UNSPOKEN, _LEAST_STEPS = 4, 24, 120
# A few real turns are repeated up to this many lessons. Generated ones keep the rest from fading.
_LEAST_REAL, _MOST_REPEATS, _LEAST_GENERATED = 1500, 100, 1500


def train_understanding(
    start: Understanding,
    calls: Sequence[LabelledCall],
    seed: int,
    report: Callable[[str], None] = lambda step: None,
    turns: Sequence[Example] = (),
) -> Understanding:
    """From the shared network. The tracker of `start` stays, unless there are enough calls.

    Single labelled `turns` train the network, but tell the tracker nothing.
    """
    domain, start = start.domain, replace(start, fitted=Fitted(start.tracker))
    fitting, held_out = split_by_caller(calls, _HELD_OUT_SHARE, seed)
    if len(held_out) < _ENOUGH_CALLS:
        if examples := [*examples_in(domain, calls), *turns]:
            report("Training the decoder")
            start = _trained(start, examples, seed)
        return start

    report(f"Training the decoder on {len(fitting)} calls")
    first = _trained(start, [*examples_in(domain, fitting), *turns], seed)
    report(f"Calibrating it and fitting the tracker on {len(held_out)} calls by other callers")
    first = _with(first, temperature=_temperature(first, examples_in(domain, held_out)))
    tracker = fit_tracker((_decoded(domain, first, call) for call in held_out), shrinkage=1.0)
    report(f"Training the decoder on all {len(calls)} calls")
    whole = _trained(start, [*examples_in(domain, calls), *turns], seed)
    return _with(whole, tracker=tracker, temperature=first.fitted.temperature)


def _with(understanding: Understanding, **fitted: object) -> Understanding:
    return replace(understanding, fitted=replace(understanding.fitted, **fitted))  # type: ignore[arg-type]


def _trained(start: Understanding, examples: Sequence[Example], seed: int) -> Understanding:
    from dialogue.pipeline.understanding.teaching.fitting import Schedule, fit

    start = _with(start, unspoken=_often_missed(start.decoder.examiner, examples))
    examiner = start.decoder.examiner
    real = list(_lessons(examiner, examples))
    real *= min(_MOST_REPEATS, -(-_LEAST_REAL // max(1, len(real))))
    stream = generated([(Practice(start.domain), examiner)], bool(examiner.encoder), Random(seed))
    lessons = [*real, *islice(stream, max(_LEAST_GENERATED, len(real) // 4))]
    network = fit(
        start.network,
        lessons,
        examiner.encoder,
        Schedule(1, 0.0007, batch=min(64, len(lessons) // _LEAST_STEPS)),
        seed,
    )
    return _with(start, network=network, from_real_turns=True)


def _often_missed(examiner: Examiner, examples: Sequence[Example]) -> tuple[Candidate, ...]:
    missed = Counter(
        Candidate(act.slot, act.value)
        for each in examples
        for text, _ in shares(each.heard)[:1]
        for act in unmet(examiner, examiner.examine(text, each.system_acts, False), each.acts)
    )
    return tuple(each for each, _ in missed.most_common(_MOST_UNSPOKEN))


def _lessons(examiner: Examiner, examples: Sequence[Example]) -> Iterator[Lesson]:
    """Each hypothesis has the acts of what was really said, and counts by its share."""
    for each in examples:
        best = shares(each.heard)[:_HYPOTHESES_LEARNED]
        for text, share in best:
            evidence = examiner.examine(text, each.system_acts, len(each.heard) > 1)
            known = None if each.complete else is_wish
            lesson = lesson_of(examiner, evidence, each.acts, bool(examiner.encoder), known)
            if evidence.tokens:
                yield replace(lesson, weight=share / best[0][1])


def _temperature(understanding: Understanding, held_out: Sequence[Example]) -> float:
    """The divisor of the logits under which unseen turns are likeliest."""
    decoder, signed = understanding.decoder, [np.zeros(0)]
    for lesson in _lessons(decoder.examiner, [replace(e, heard=e.heard[:2]) for e in held_out]):
        known = lesson.answers != UNKNOWN
        signed.append(decoder.logits([lesson.evidence])[0][known] * (1 - 2 * lesson.answers[known]))
    against = np.concatenate(signed)
    return float(minimize_scalar(lambda t: np.logaddexp(0, against / t).sum(), bounds=(0.5, 3)).x)


def split_by_caller(
    calls: Sequence[LabelledCall], share: float, seed: int
) -> tuple[list[LabelledCall], list[LabelledCall]]:
    callers = sorted({call.caller for call in calls})
    apart = set(Random(seed).sample(callers, int(share * len(callers))))
    return (
        [call for call in calls if call.caller not in apart],
        [call for call in calls if call.caller in apart],
    )


def _respelt(domain: Domain, call: LabelledCall) -> LabelledCall:
    """The labels, with values as the domain spells them."""
    known = {slot: {joined(v): v for v in values} for slot, values in domain.informable.items()}

    def spelt(slot: str, value: str) -> str:
        return known[slot].get(joined(value), value) if slot in known else value

    labels = []
    for label in call.labels:
        if unknown := label.goal.keys() - {NAME, *known}:
            raise InputError(
                f"Call {call.log.session_id} has a goal for '{unknown.pop()}', but the domain "
                f"'{domain.name}' can be searched only by: {', '.join(known)}."
            )
        goal = {slot: spelt(slot, value) for slot, value in label.goal.items()}
        acts = label.acts and tuple(replace(a, value=spelt(a.slot, a.value)) for a in label.acts)
        labels.append(replace(label, goal=goal, acts=acts))
    return replace(call, labels=tuple(labels))


def examples_in(domain: Domain, calls: Sequence[LabelledCall]) -> list[Example]:
    examples = []
    for call in (_respelt(domain, each) for each in calls):
        before: dict[str, str] = {}
        for turn, label in zip(call.log.turns, call.labels, strict=True):
            acts = (
                _implied_acts(domain, turn, before, label.goal)
                if label.acts is None
                else label.acts
            )
            complete = label.acts is not None
            examples.append(Example(turn.system_acts, turn.heard, acts, complete, call.caller))
            before = label.goal
    return examples


def _implied_acts(
    domain: Domain, turn: LoggedTurn, before: dict[str, str], goal: dict[str, str]
) -> Acts:
    """The informs that explain a change of goal, and those that restate it."""
    text = joined(turn.heard[0].text) if turn.heard else ""
    asked = slots_asked_about(turn.system_acts)
    acts = set()
    for slot, value in goal.items():
        if value == DONTCARE and before.get(slot) != value:
            named = any(joined(name) in text for name in domain.slots[slot].names)
            acts.add(Act("inform", THIS if slot in asked and not named else slot, value))
        elif value != DONTCARE and (before.get(slot) != value or joined(value) in text):
            acts.add(Act("inform", slot, value))
    return tuple(sorted(acts))


def _decoded(domain: Domain, understanding: Understanding, call: LabelledCall) -> list[TrackedTurn]:
    labels = _respelt(domain, call).labels
    turns = zip(decode_call(domain, understanding, call.log), labels, strict=True)
    return [
        TrackedTurn(system_acts, caller, label.goal) for (system_acts, caller, _), label in turns
    ]
