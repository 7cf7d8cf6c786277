"""How long a domain takes to train, and how long the decoder and tracker take for one turn."""

import time
from collections.abc import Iterable, Sequence
from random import Random

import numpy as np

from benchmarks.conversations import cases
from callroom.lab.corpora import unpacked
from callroom.parts import catalogue
from dialogue.acts import Acts, TextHypothesis
from dialogue.corpora.dstc2 import call_folders, read_log
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.state import State
from dialogue.pipeline.tracker import Belief
from dialogue.pipeline.understanding.training import train_understanding
from policy.baselines import HandWritten

_LISTS = 1000


def run(seed: int) -> dict[str, object]:
    start = time.perf_counter()
    train_understanding(catalogue.find_domain("city_restaurants"), [], HandWritten(), seed)
    results: dict[str, object] = {"training_secs_260_rows": round(time.perf_counter() - start, 1)}
    written = [case for listed in cases("tuning").values() for case in listed]
    times: list[float] = []
    for name in sorted({case["domain"] for case in written}):
        lines = (line for case in written if case["domain"] == name for line in case["say"])
        turns = (((TextHypothesis(line, 1.0),), State().system_acts) for line in lines)
        times += _times(catalogue.find_domain(name), turns)
    results["typed_turn_ms"] = _summary(times)
    try:
        logs = map(read_log, call_folders(unpacked("dstc2", "dev")))
    except InputError as error:
        return results | {"ten_best_ms": {"skipped": str(error)}}
    lists = [(t.heard, t.system_acts) for log in logs for t in log.turns if len(t.heard) == 10]
    domain = catalogue.find_domain(catalogue.DEFAULT_DOMAIN)
    return results | {"ten_best_ms": _summary(_times(domain, Random(seed).sample(lists, _LISTS)))}


def _times(domain: Domain, turns: Iterable[tuple[Sequence[TextHypothesis], Acts]]) -> list[float]:
    understanding, times = catalogue.find_understanding(domain), []
    understanding.warm_up()
    for heard, system in turns:
        start = time.perf_counter()
        understanding.tracker.update(Belief(), system, understanding.decode(heard, system))
        times.append(1000 * (time.perf_counter() - start))
    return times


def _summary(times: list[float]) -> dict[str, float]:
    median, slowest = np.percentile(times, (50, 99)).round(1).tolist()
    return {"median": median, "p99": slowest}
