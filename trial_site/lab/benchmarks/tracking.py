"""The decoder and tracker on the dev splits of DSTC2 and WOZ 2.0, trained on the train splits."""

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dialogue.acts import NAME, ActHypothesis, top_acts
from dialogue.corpora.dstc2 import LabelledCall, LoggedCall, call_folders, read_labelled
from dialogue.tracker import Belief, Tracker
from dialogue.understanding.training import train_understanding
from policy.baselines import HandWritten
from trial_site.lab.corpora import cambridge, unpacked

Follower = Callable[[LoggedCall], Iterator[tuple[tuple[ActHypothesis, ...], Belief]]]


def run(seed: int) -> dict[str, object]:
    domain = cambridge()
    dev = {corpus: _read(corpus, "dev") for corpus in ("dstc2", "woz2")}
    results: dict[str, object] = {"logged_decoder": {"dstc2": score(_as_logged, dev["dstc2"])}}
    for name, corpora in (("generated_only", ()), ("with_corpora", dev.keys())):
        start = time.perf_counter()
        calls = [call for corpus in corpora for call in _read(corpus, "train")]
        trained = train_understanding(domain, calls, HandWritten(), seed)
        secs = {"training_secs": round(time.perf_counter() - start, 1)}
        results[name] = secs | {corpus: score(trained.follow, dev[corpus]) for corpus in dev}
    return results


def score(follow: Follower, calls: Sequence[LabelledCall]) -> dict[str, float]:
    """Joint goal accuracy over all turns, and F1 and calibration of the top hypothesis."""
    goals, confidences, right, items, secs = [], [], [], np.zeros(3), 0.0
    for call in calls:
        start = time.perf_counter()
        followed = list(follow(call.log))
        secs += time.perf_counter() - start
        for (caller, belief), label in zip(followed, call.labels, strict=True):
            goal = {slot: value for slot, value in belief.likeliest_goal().items() if slot != NAME}
            goals.append(goal == label.goal)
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
