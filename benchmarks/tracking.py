"""Understanding on real corpora's dev splits, off-topic questions and model-written calls.

The network has learned from none of the turns that it is scored on here.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import conversations, understanding, whole_calls
from callroom.lab.corpora import cambridge, corpus_file, multiwoz_hotels, schema_guided, unpacked
from callroom.parts import catalogue
from dialogue.acts import NAME, ActHypothesis, TextHypothesis, top_acts
from dialogue.corpora.dstc2 import LabelledCall, LoggedCall, call_folders, read_labelled
from dialogue.domains.domain import Domain
from dialogue.pipeline import understanding as understanding_package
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
    domain = cambridge()
    dev = {corpus: (domain, _read(corpus, "dev")) for corpus in ("dstc2", "woz2")}
    dev["multiwoz_restaurants"] = domain, _read("multiwoz", "restaurants-dev")
    results: dict[str, object] = {
        "logged_decoder": {"dstc2": score(domain, _as_logged, dev["dstc2"][1])},
        "as_shipped": _figures(dev, catalogue.find_understanding),
        "without_encoder": _figures(dev, _without_encoder),
    }
    calls = [call for corpus in ("dstc2", "woz2") for call in _read(corpus, "train")]
    start = time.process_time()
    trained = train_understanding(catalogue.find_understanding(domain), calls, seed)
    results["training_with_corpora_processor_secs"] = round(time.process_time() - start)
    results["with_corpora"] = {c: score(domain, _follower(trained), dev[c][1]) for c in dev}
    sources = Path(understanding_package.__file__).parent.rglob("*.py")
    results["lines_of_code"] = sum(len(path.read_bytes().splitlines()) for path in sources)
    return results | understanding.run(seed)


def _figures(
    dev: dict[str, tuple[Domain, list[LabelledCall]]], find: Callable[[Domain], Understanding]
) -> dict[str, object]:
    def scored(domain: Domain, calls: list[LabelledCall]) -> dict[str, float]:
        return score(domain, _follower(find(domain)), calls)

    figures: dict[str, object] = {corpus: scored(*each) for corpus, each in dev.items()}
    figures["multiwoz_hotels"] = scored(multiwoz_hotels(), _read("multiwoz", "hotels-dev"))
    by_table = {
        domain.name: scored(domain, [*map(read_labelled, call_folders(folder))])["joint_goal"]
        for domain, folder in schema_guided()
    }
    figures["sgd_joint_goal"] = by_table | {"mean": round(float(np.mean([*by_table.values()])), 3)}
    domains = map(catalogue.find_domain, _SHIPPED)
    systems = {each.name: DialogueSystem(each, find(each), HandWritten()) for each in domains}
    figures["off_topic_sets_goal"] = {name: off_topic(each) for name, each in systems.items()}
    for split in ("held_out", "tuning"):
        figures[f"{split}_whole_calls"] = whole_calls.share_right(split, systems.__getitem__)
        figures[f"{split}_cases"] = conversations.shares_right(split, systems.__getitem__)
    return figures


def _without_encoder(domain: Domain) -> Understanding:
    return replace(catalogue.find_understanding(domain), encoder_folder=None)


def _follower(whole: Understanding) -> Follower:
    whole.warm_up()
    return partial(follow, whole.domain, whole)


def off_topic(system: DialogueSystem) -> float:
    """The share of questions to a bank after which the system believes in any wish, or a name."""
    lines = corpus_file("off-topic/banking.txt").read_text(encoding="utf-8").splitlines()
    states = (system.answer(State(), [TextHypothesis(line, 1.0)]).exchange.state for line in lines)
    return round(float(np.mean([bool(each.belief.likeliest_wishes()) for each in states])), 4)


def score(domain: Domain, follow: Follower, calls: Sequence[LabelledCall]) -> dict[str, float]:
    """Joint goal accuracy over all turns, and F1 and calibration of the top hypothesis."""
    goals, confidences, right, items, secs = [], [], [], np.zeros(3), 0.0
    for call in calls:
        start = time.process_time()
        followed = list(follow(call.log))
        secs += time.process_time() - start
        for (caller, belief), label in zip(followed, call.labels, strict=True):
            wishes = belief.likeliest_wishes()
            goal = {slot: domain.one_value(slot, wishes[slot]) for slot in wishes.keys() - {NAME}}
            goals.append({slot: v.lower() for slot, v in goal.items() if v} == label.goal)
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
