"""Training a domain's whole understanding: the decoder, its calibration and the tracker."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from dialogue.acts import DONTCARE, NAME, THIS, Act, ActHypothesis, Acts, slots_asked_about
from dialogue.corpora.dstc2 import LabelledCall, LoggedTurn
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.tracker import Belief, Tracker
from dialogue.pipeline.understanding.decoder_training import (
    calibrated,
    find_temperatures,
    train_decoder,
)
from dialogue.pipeline.understanding.examples import Example, generate_examples
from dialogue.pipeline.understanding.following import decode_call
from dialogue.pipeline.understanding.model import Understanding
from dialogue.pipeline.understanding.tracker_training import TrackedTurn, fit_tracker
from dialogue.words import joined

_HELD_OUT_SHARE = 0.2
# With fewer calls held out than this, calibrating on generated ones is the safer choice.
_ENOUGH_CALLS = 20


def train_understanding(
    domain: Domain,
    calls: Sequence[LabelledCall],
    policy: Policy,
    seed: int,
    report: Callable[[str], None] = lambda step: None,
    turns: Sequence[Example] = (),
    add_reader: Callable[[Understanding], Understanding] = lambda understanding: understanding,
) -> Understanding:
    """`policy` conducts the simulated calls that stand in for real ones when those are few.

    Single labelled `turns` train the decoder, but tell the tracker nothing. A tracker that is
    fitted to real calls hears them as it will in use, by way of `add_reader`.
    """
    calls = [_respelt(domain, call) for call in calls]
    fitting, held_out = split_by_caller(calls, _HELD_OUT_SHARE, seed)
    if len(held_out) < _ENOUGH_CALLS:
        report("Training the decoder")
        decoder = train_decoder(domain, [*_examples(domain, calls), *turns], seed)
        unseen = generate_examples(domain, decoder.lexicon, 3000, Random(seed + 1))
        report("Fitting the tracker to simulated calls")
        tracker = simulated_tracker(domain, policy, seed)
        decoder = calibrated(decoder, find_temperatures(decoder, unseen))
        return Understanding(decoder, tracker, from_real_turns=bool(calls or turns))

    report(f"Training a first decoder on {len(fitting)} calls")
    first = train_decoder(domain, _examples(domain, fitting), seed)
    report(f"Calibrating it and fitting the tracker on {len(held_out)} calls by other callers")
    temperatures = find_temperatures(first, _examples(domain, held_out))
    first = calibrated(first, temperatures)
    whole = add_reader(Understanding(first, Tracker(), from_real_turns=True))
    tracker = fit_tracker((_decoded(domain, whole, call) for call in held_out), shrinkage=1.0)
    report(f"Training the decoder on all {len(calls)} calls")
    decoder = train_decoder(domain, [*_examples(domain, calls), *turns], seed)
    return Understanding(calibrated(decoder, temperatures), tracker, from_real_turns=True)


def simulated_tracker(domain: Domain, policy: Policy, seed: int) -> Tracker:
    return fit_tracker(_simulated(domain, policy, seed), shrinkage=20.0)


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


def _examples(domain: Domain, calls: Sequence[LabelledCall]) -> list[Example]:
    examples = []
    for call in calls:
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
    turns = zip(decode_call(domain, understanding, call.log), call.labels, strict=True)
    return [TrackedTurn(system_acts, caller, label.goal) for (system_acts, caller), label in turns]


def _simulated(domain: Domain, policy: Policy, seed: int) -> Iterator[list[TrackedTurn]]:
    """The label is the goal that a tracker would hold if it had heard every turn perfectly."""
    rng, perfect = Random(seed), Tracker()
    for _ in range(400):
        call = Simulator(domain, perfect).call(policy, rng)
        truth, turns = Belief(), []
        for said, exchange in zip(call.said, call.exchanges, strict=True):
            system_acts = exchange.situation.state.system_acts
            truth = perfect.update(truth, system_acts, [ActHypothesis(said, 1.0)])
            turns.append(TrackedTurn(system_acts, exchange.caller, truth.likeliest_wishes()))
        yield turns
