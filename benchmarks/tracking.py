"""Understanding on real corpora's dev splits, off-topic questions and model-written cases."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import conversations
from callroom.lab.corpora import cambridge, corpus_file, multiwoz_hotels, unpacked
from callroom.parts import catalogue
from dialogue.acts import NAME, ActHypothesis, TextHypothesis, top_acts
from dialogue.corpora.dstc2 import LabelledCall, LoggedCall, call_folders, read_labelled
from dialogue.domains.domain import Domain
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.tracker import Belief, Tracker
from dialogue.pipeline.understanding.following import follow
from dialogue.pipeline.understanding.model import Understanding
from dialogue.pipeline.understanding.training import train_understanding
from policy.baselines import HandWritten

Follower = Callable[[LoggedCall], Iterator[tuple[tuple[ActHypothesis, ...], Belief]]]
_SHIPPED = ("restaurants", "city_restaurants", "hotels", "laptops")


def run(seed: int) -> dict[str, object]:
    domain, hotels = cambridge(), multiwoz_hotels()
    dev = {corpus: _read(corpus, "dev") for corpus in ("dstc2", "woz2")}
    dev["multiwoz_restaurants"] = _read("multiwoz", "restaurants-dev")
    results: dict[str, object] = {
        "logged_decoder": {"dstc2": score(domain, _as_logged, dev["dstc2"])}
    }
    generated, secs = _trained(domain, [], seed)
    for_hotels, hotel_secs = _trained(hotels, [], seed)
    shipped = {name: catalogue.find_domain(name) for name in _SHIPPED}
    for name, variant in _variants().items():
        figures = {
            corpus: score(domain, _follower(domain, variant(domain, generated)), dev[corpus])
            for corpus in dev
        }
        follower = _follower(hotels, variant(hotels, for_hotels))
        figures["multiwoz_hotels"] = score(hotels, follower, _read("multiwoz", "hotels-dev"))
        systems = {
            key: DialogueSystem(
                each, variant(each, catalogue.find_understanding(each)), HandWritten()
            )
            for key, each in shipped.items()
        }
        figures["off_topic_sets_goal"] = {key: off_topic(each) for key, each in systems.items()}
        for split in ("held_out", "tuning"):
            figures[f"{split}_cases"] = conversations.shares_right(split, systems.__getitem__)
        results[name] = figures
    calls = [call for corpus in ("dstc2", "woz2") for call in _read(corpus, "train")]
    trained, corpora_secs = _trained(domain, calls, seed)
    results["with_corpora"] = {c: score(domain, _follower(domain, trained), dev[c]) for c in dev}
    results["training_secs"] = {
        "generated_only": secs,
        "hotels": hotel_secs,
        "with_corpora": corpora_secs,
    }
    return results


def _variants() -> dict[str, Callable[[Domain, Understanding], Understanding]]:
    network = catalogue.shipped_reader()
    return {
        "generated_only": lambda domain, whole: whole,
        "without_encoder": lambda domain, whole: whole.with_reader(domain, network, None),
        "without_reader": lambda domain, whole: replace(whole, reader=None),
    }


def _trained(
    domain: Domain, calls: Sequence[LabelledCall], seed: int
) -> tuple[Understanding, float]:
    start, add_reader = time.perf_counter(), partial(catalogue.with_reader, domain)
    trained = train_understanding(domain, calls, HandWritten(), seed, add_reader=add_reader)
    return add_reader(trained), round(time.perf_counter() - start, 1)


def _follower(domain: Domain, understanding: Understanding) -> Follower:
    return partial(follow, domain, understanding)


def off_topic(system: DialogueSystem) -> float:
    """The share of questions to a bank after which the system believes in any wish, or a name."""
    lines = corpus_file("off-topic/banking.txt").read_text(encoding="utf-8").splitlines()
    states = (system.answer(State(), [TextHypothesis(line, 1.0)]).exchange.state for line in lines)
    return round(float(np.mean([bool(each.belief.likeliest_wishes()) for each in states])), 4)


def score(domain: Domain, follow: Follower, calls: Sequence[LabelledCall]) -> dict[str, float]:
    """Joint goal accuracy over all turns, and F1 and calibration of the top hypothesis."""
    goals, confidences, right, items, secs = [], [], [], np.zeros(3), 0.0
    for call in calls:
        start = time.perf_counter()
        followed = list(follow(call.log))
        secs += time.perf_counter() - start
        for (caller, belief), label in zip(followed, call.labels, strict=True):
            wishes = belief.likeliest_wishes()
            goal = {slot: domain.one_value(slot, wishes[slot]) for slot in wishes.keys() - {NAME}}
            goals.append({slot: value for slot, value in goal.items() if value} == label.goal)
            if label.acts is not None and caller:
                said, true = set(top_acts(caller)), set(label.acts)
                items += len(said & true), len(said), len(true)
                confidences.append(caller[0].probability)
                right.append(said == true)
    scores = {"joint_goal": float(np.mean(goals)), "turn_ms": 1000 * secs / len(goals)}
    if right:
        scores["decoder_f1"] = float(2 * items[0] / (items[1] + items[2]))
        scores["calibration_error"] = calibration_error(np.array(confidences), np.array(right))
    return {name: round(value, 3) for name, value in scores.items()}


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The expected gap between confidence and accuracy, over ten equal bins."""
    bins = np.minimum(confidences * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def _as_logged(call: LoggedCall) -> Iterator[tuple[tuple[ActHypothesis, ...], Belief]]:
    """The acts that the original system heard, through a focus tracker."""
    belief = Belief()
    for turn in call.turns:
        belief = Tracker().update(belief, turn.system_acts, turn.understood)
        yield turn.understood, belief


def _read(corpus: str, split: str) -> list[LabelledCall]:
    return [read_labelled(folder) for folder in call_folders(unpacked(corpus, split))]
