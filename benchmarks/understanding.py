"""How long a table takes to add, and the processor time of the decoder and tracker for a turn."""

import os
import subprocess
import time
from collections.abc import Iterable, Sequence
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.conversations import cases
from benchmarks.tables import CALLROOM
from callroom.lab.corpora import unpacked
from callroom.parts import catalogue
from dialogue.acts import Acts, TextHypothesis
from dialogue.corpora.dstc2 import call_folders, read_log
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.state import State
from dialogue.pipeline.tracker import Belief

_LISTS = 1000


def run(seed: int) -> dict[str, object]:
    results: dict[str, object] = {"add_domain_260_rows": _adding()}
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


def _adding() -> dict[str, float]:
    """The whole command, in a process of its own."""
    table = catalogue.SHIPPED_DOMAINS / "city_restaurants" / "table.csv"
    with TemporaryDirectory() as home:
        start, before = time.perf_counter(), os.times()
        subprocess.run(
            [*CALLROOM, "add_domain", "table", table],
            env=os.environ | {"CALLROOM_HOME": home},
            capture_output=True,
            check=True,
        )
        used = sum(os.times()[2:4]) - sum(before[2:4])
        return {"secs": round(time.perf_counter() - start, 1), "processor_secs": round(used, 1)}


def _times(domain: Domain, turns: Iterable[tuple[Sequence[TextHypothesis], Acts]]) -> list[float]:
    understanding, times = catalogue.find_understanding(domain), []
    understanding.warm_up()
    for heard, system in turns:
        start = time.thread_time()
        understanding.tracker.update(Belief(), system, understanding.decode(heard, system))
        times.append(1000 * (time.thread_time() - start))
    return times


def _summary(times: list[float]) -> dict[str, float]:
    median, slowest = np.percentile(times, (50, 99)).round(1).tolist()
    return {"median": median, "p99": slowest}
