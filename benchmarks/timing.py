"""Timing a piece of work."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

_Item = TypeVar("_Item")


def median_ms(work: Callable[[_Item], object], items: Iterable[_Item]) -> float:
    times = []
    for item in items:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
    return float(f"{1000 * np.median(times):.3g}")
