"""Su, Gašić and Young (2018): which experiments are run, and how large."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from callroom.lab.corpora import unpacked
from callroom.lab.reproduce import offline, su2018_sections
from callroom.lab.reproduce.jobs import Computation, run_jobs
from callroom.lab.reproduce.real_ratings import RatingsReplay, replay_dstc2
from callroom.lab.reproduce.report import write_report
from callroom.lab.reproduce.runs import Run, simulate
from callroom.lab.reproduce.su2018_sections import Results
from dialogue.errors import InputError
from dialogue.pipeline.simulation.raters import RATERS
from reward.arms import ARMS

_NEVER_ASK = ("objective", "offline_rnn")
_COMPARED = ("active_gp", "active_gp_paper", "subjective")
_MIXED = "honest,noisy,lenient"


@dataclass(frozen=True)
class Size:
    seeds: int
    calls: int
    lock_in_seeds: int
    training_sizes: tuple[int, ...]
    test_size: int


FULL = Size(seeds=10, calls=850, lock_in_seeds=100, training_sizes=(1000, 18_000), test_size=1000)
QUICK = Size(seeds=2, calls=34, lock_in_seeds=3, training_sizes=(50, 150), test_size=40)


def reproduce(folder: Path, quick: bool, seed: int) -> Path:
    size = QUICK if quick else FULL
    plan = offline.OfflinePlan(size.training_sizes, size.test_size, seed)
    accuracy, maps = Computation(offline.accuracy, plan), Computation(offline.simulated_maps, plan)
    replays = [Computation(replay_dstc2, each) for each in _replays(quick, seed)]
    groups = {
        name: {
            run: [Computation(simulate, replace(run, seed=1_000_000 * seed + n)) for n in seeds]
            for run, seeds in runs
        }
        for name, runs in _groups(size).items()
    }
    simulations = [job for group in groups.values() for jobs in group.values() for job in jobs]
    done = run_jobs([accuracy, *replays, maps, *simulations], folder)

    def columns(jobs: list[Computation]) -> dict[str, np.ndarray]:
        return {key: np.array([done[job][key] for job in jobs], float) for key in done[jobs[0]]}

    results = Results(
        size.calls,
        {
            name: {run: columns(jobs) for run, jobs in group.items()}
            for name, group in groups.items()
        },
        done[accuracy],
        done[maps] | {name: each for job in replays for name, each in done[job]["maps"].items()},
        {job.argument: done[job] for job in replays if isinstance(job.argument, RatingsReplay)},
    )
    summary = (
        "Every figure of ours is from simulated callers at a 15% semantic error rate, unless it "
        f"says DSTC2: {size.seeds} learners of {size.calls} calls for each row, from an empty "
        "policy, as mean ± standard error. The published figures are from real callers and their "
        "own ratings, so the two are not the same measurement."
    )
    if quick:
        summary += " This is a quick run, too small to draw conclusions from."
    title = "Su, Gašić and Young (2018), reproduced"
    return write_report(folder, title, summary, su2018_sections.sections(results, seed))


def _groups(size: Size) -> dict[str, list[tuple[Run, range]]]:
    seeds, calls = range(size.seeds), size.calls
    asking = [arm for arm in ARMS if arm not in _NEVER_ASK]
    main = [Run(arm, "honest", calls) for arm in _NEVER_ASK]
    main += [Run(arm, raters, calls) for raters in RATERS for arm in asking]
    main += [Run(arm, _MIXED, calls) for arm in ("active_gp", "subjective")]
    brusque = [run for run in main if run.arm in _NEVER_ASK + _COMPARED and run.raters != _MIXED]
    # Each departure is undone where it should matter: under raters who err, or a new failure.
    undone = (
        "no learned flip rates",
        "hard rewards",
        "no lean on the RNN",
        "unsupervised embedding only",
    )
    variants = [Run(name, raters, calls) for name in undone for raters in ("noisy", "lenient")]
    variants += [Run("asks at random", "honest", calls), Run("asks every time", "lenient", calls)]
    # The seeds are shared out among the raters.
    short, lock_in = calls * 3 // 10, []
    for offset, raters in enumerate(RATERS):
        run, share = Run("active_gp", raters, short), range(offset, size.lock_in_seeds, len(RATERS))
        late = replace(run, calls=2 * short, new_failure_after=short)
        starts = (run, replace(run, callers="brusque"), replace(run, trained_start=True), late)
        lock_in += [(each, share) for each in starts]
    return {
        "main": [(run, seeds) for run in main],
        "brusque": [(replace(run, callers="brusque"), seeds) for run in brusque],
        "variants": [(run, seeds) for run in variants],
        "lock_in": lock_in,
    }


def _replays(quick: bool, seed: int) -> list[RatingsReplay]:
    try:
        for split in ("train", "dev"):
            unpacked("dstc2", split)
    except InputError:
        return []
    replays = [RatingsReplay("active_gp"), RatingsReplay("offline_rnn")]
    if not quick:
        replays += [RatingsReplay("active_gp", True, seed), RatingsReplay("no lean on the RNN")]
        replays += [RatingsReplay("no words")]
        replays += [RatingsReplay("active_gp_paper"), RatingsReplay("active_gp_paper", True, seed)]
        replays += [RatingsReplay("active_gp_supervised"), RatingsReplay("active_gp_informed")]
    return replays
