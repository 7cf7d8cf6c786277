"""Published tables as domains, with no flags; and a table at the limits of size."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from callroom.parts import catalogue
from dialogue.acts import TextHypothesis
from dialogue.domains.building import load_domain
from dialogue.domains.goals import draw_goal
from dialogue.domains.proposal import Choices, propose
from dialogue.errors import InputError
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.objective import objective_success
from dialogue.pipeline.simulation.caller import AgendaCaller, Habits
from dialogue.pipeline.simulation.speaking import verbalise
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from dialogue.pronunciation import dictionary
from policy.baselines import HandWritten

_CALLS, _ROWS, _COLUMNS = 100, 10_000, 100
CALLROOM = (sys.executable, "-c", "from trial_site.cli import main; main()")


def run(seed: int) -> dict[str, object]:
    corpora = Path(os.environ.get("CALLROOM_CORPORA") or os.devnull)
    published = sorted([*corpora.glob("multiwoz/*_db.json"), *corpora.glob("tables/*.*")])
    results: dict[str, object] = {path.name: tried(path, seed) for path in published}
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "lodges.csv")
        _invent(path, _ROWS, Random(seed))
        results["largest"] = tried(path, seed)
        _invent(path, _ROWS + 1, Random(seed))
        start = time.perf_counter()
        try:
            propose("lodges", path, Choices())
        except InputError:
            results["refusal_secs"] = round(time.perf_counter() - start, 2)
    return results


def tried(table: Path, seed: int) -> dict[str, object]:
    """`add_domain` in a process of its own, and then typed calls by simulated callers."""
    with TemporaryDirectory() as home:
        start, name = time.perf_counter(), "table"
        adding = psutil.Popen(
            [*CALLROOM, "add_domain", name, table],
            env=os.environ | {"CALLROOM_HOME": home},
            stderr=subprocess.DEVNULL,
        )
        peak = 0
        while adding.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, adding.memory_info().rss)
            time.sleep(0.05)
        if adding.returncode:
            return {"refused": True}
        secs, folder = time.perf_counter() - start, Path(home, "domains", name)
        domain = load_domain(folder)
    system = DialogueSystem(domain, catalogue.find_understanding(domain), HandWritten())
    system.understanding.warm_up()
    turn_ms: list[float] = []
    met = [_typed_call(system, Random(f"{seed}/{n}"), turn_ms.append) for n in range(_CALLS)]
    median, slow = np.percentile(turn_ms, (50, 95)).round(1).tolist()
    return {
        "rows": len(domain.entities),
        "add_domain_secs": round(secs, 1),
        "add_domain_mb": peak // 1_000_000,
        "tasks_met": float(np.mean(met)),
        "turn_ms": {"median": median, "p95": slow},
    }


def _typed_call(system: DialogueSystem, rng: Random, took_ms: Callable[[float], None]) -> bool:
    domain, state = system.domain, State()
    goal, replies = draw_goal(domain, rng), [SystemTurn(state.system_acts)]
    caller = AgendaCaller(domain, goal, Habits(), rng)
    while (acts := caller.respond(replies[-1])) is not None:
        heard, start = [TextHypothesis(verbalise(domain, acts, rng), 1.0)], time.perf_counter()
        exchange = system.answer(state, heard, rng.random()).exchange
        took_ms(1000 * (time.perf_counter() - start))
        state = exchange.state
        replies.append(exchange.system)
        if exchange.ends_call:
            break
    return objective_success(domain, goal, replies)


def _invent(path: Path, rows: int, rng: Random) -> None:
    """Columns of most kinds, from random words of the dictionary."""
    known = [word for word in dictionary() if word.isalpha() and 4 < len(word) < 9]
    unused = iter(rng.sample(known, len(known)))

    def one_of(count: int) -> Callable[[], str]:
        words = [next(unused).title() for _ in range(count)]
        return lambda: rng.choice(words)

    amenity, first, last = one_of(40), one_of(5000), one_of(3000)
    columns: dict[str, Callable[[], str]] = {
        "Name": lambda: f"{first()} {rng.choice(('Lodge', 'House', 'Inn'))} {last()}",
        "City": one_of(400),
        "Price band": lambda: "£" * rng.randint(1, 4),
        "Amenities": lambda: "; ".join(amenity() for _ in range(3)),
        "price_usd": lambda: f"{rng.uniform(20, 900):.2f}",
        "Phone": lambda: f"01632 {rng.randint(100_000, 999_999)}",
    }
    while len(columns) < _COLUMNS:
        kinds = {
            "_kg": lambda: f"{rng.uniform(1, 900):.1f}",
            " allowed": lambda: rng.choice(("yes", "no")),
            "": one_of(rng.choice((8, 20, 1000))),
        }
        ending = rng.choice(list(kinds))
        columns[next(unused) + ending] = kinds[ending]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([cell() for cell in columns.values()] for _ in range(rows))
