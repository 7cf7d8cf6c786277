"""Running jobs on every core. Each result is saved as it comes, so a run can be resumed."""

import hashlib
import json
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

import callroom
import dialogue
import policy
import reward
from callroom.files import write_atomically
from callroom.parts import catalogue

SOURCES = tuple(Path(each.__path__[0]) for each in (dialogue, policy, reward, callroom))


@dataclass(frozen=True)
class Computation:
    """A module-level function that returns JSON, and its argument, whose repr names the job."""

    function: Callable[[Any], object]
    argument: object

    @property
    def key(self) -> str:
        name = f"{self.function.__module__}.{self.function.__name__}({self.argument!r})"
        return hashlib.sha256(name.encode()).hexdigest()[:20]


def run_jobs(jobs: Sequence[Computation], folder: Path) -> dict[Computation, Any]:
    """Jobs start in order, so the longest should come first."""
    # A shipped domain may have been retrained in the user's home.
    shipped = sorted(catalogue.SHIPPED_DOMAINS.glob("*/domain.toml"))
    own = [catalogue.own_folder(each.parent.name) for each in shipped]
    saved = folder / "results" / digest_of([*SOURCES, *own])
    paths = {job: saved / f"{job.key}.json" for job in jobs}
    left = [(job, path) for job, path in paths.items() if not path.exists()]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Torch can hang in a forked child, so workers start afresh.
    workers = max(1, min(cores or 1, len(left)))
    with multiprocessing.get_context("spawn").Pool(workers, _start_worker) as pool:
        progress = tqdm(total=len(paths), initial=len(paths) - len(left), unit="job", mininterval=2)
        with progress:
            for _ in pool.imap_unordered(_run, left):
                progress.update()
    return {job: json.loads(path.read_bytes()) for job, path in paths.items()}


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(work: tuple[Computation, Path]) -> None:
    job, path = work
    write_atomically(path, json.dumps(job.function(job.argument)).encode())


def digest_of(folders: Sequence[Path]) -> str:
    """Results from other code or other trained files must not be mixed in."""
    digest = hashlib.sha256()
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:12]
