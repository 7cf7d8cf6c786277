"""Vandyke et al. (2015): which experiments are run, and how large."""

from dataclasses import replace
from pathlib import Path

from callroom.lab.corpora import corpus_file
from callroom.lab.reproduce import classifiers, transfer
from callroom.lab.reproduce.jobs import Computation, run_jobs
from callroom.lab.reproduce.paper_domains import KEYS, TABLES, Plan
from callroom.lab.reproduce.report import write_report
from callroom.lab.reproduce.vandyke2015_sections import sections
from dialogue.errors import InputError

FULL = Plan(False, 1000, 18_000, networks=3, learners=10, learning_calls=1000, seed=0)
QUICK = Plan(False, 12, 30, networks=1, learners=2, learning_calls=30, seed=0)


def reproduce(folder: Path, quick: bool, seed: int) -> Path:
    plan = replace(QUICK if quick else FULL, real=_has_real_tables(), seed=seed)
    across = Computation(classifiers.across_domains, plan)
    within = [Computation(classifiers.within_domain, (plan, key)) for key in KEYS]
    starts = {key: Computation(transfer.informed_start, (plan, key)) for key in KEYS}
    policies = {key: Computation(transfer.policies, (plan, key)) for key in plan.keys}
    done = run_jobs([across, *within, *starts.values(), *policies.values()], folder)
    tables = ", ".join(f"{key} is {TABLES[key][not plan.real]}" for key in plan.keys)
    summary = (
        "Every figure of ours is from simulated callers, on "
        + ("PyDial's real tables (Ultes et al., 2017)" if plan.real else "invented tables")
        + f": {tables}. The published figures come from another simulator and system, so they "
        "are not the same measurement."
    )
    if quick:
        summary += " This is a quick run, too small to draw conclusions from."
    parts = sections(
        plan,
        [row for job in within for row in done[job]],
        done[across],
        {key: done[job] for key, job in policies.items()},
        {key: done[job] for key, job in starts.items()},
    )
    return write_report(folder, "Vandyke et al. (2015), reproduced", summary, parts)


def _has_real_tables() -> bool:
    try:
        return all(corpus_file(f"domains/{real}.csv") for real, _ in TABLES.values())
    except InputError:
        return False
