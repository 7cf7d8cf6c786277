"""Worlds, on τ-bench's airline: agreement with its published rewards, and what a call costs.

It follows the recipe in docs/tau-bench.md. `TAU_BENCH` names a checkout.
"""

import json
import lzma
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.scratch_site import ScratchSite
from callroom.lab.corpora import corpus_file
from dialogue.errors import InputError

_RECIPE = Path(__file__).parents[1] / "docs" / "tau-bench.md"
_AT_ONCE = 50
_Log = dict[str, Any]


def run(seed: int) -> dict[str, object]:
    if not os.environ.get("TAU_BENCH"):
        raise InputError("Set TAU_BENCH to a checkout of τ-bench.")
    with TemporaryDirectory() as name:
        folder = Path(name)
        site = ScratchSite(folder / "home", folder, {"PYTHONPATH": _install(folder)})
        with (folder / "cards.jsonl").open("w", encoding="utf-8") as cards:
            recipe = [sys.executable, str(folder / "tau_world.py"), "tau"]
            subprocess.run(recipe, stdout=cards, check=True)
        agreement = _agreement(site)
        agent = {"name": "remote", "endpoint": "unused"}
        site.environment["CALLROOM_MODEL_UNUSED_URL"] = "http://127.0.0.1:9/"
        plan = {"name": "tau", "consent": "", "world": "tau", "allow_typing": True}
        site.create_study(**plan, arms=[{"agent": agent}])
        # In a process that has the scratch site's settings.
        inside = [sys.executable, "-m", __name__, str(seed)]
        costs = subprocess.run(inside, stdout=subprocess.PIPE, check=True, **site.options).stdout
    return agreement | json.loads(costs)


def _install(folder: Path) -> str:
    code = re.search(r"```python\n(.*?)```", _RECIPE.read_text(encoding="utf-8"), re.DOTALL)
    assert code
    (folder / "tau_world.py").write_text(code[1], encoding="utf-8")
    (package := folder / "tau_world-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: tau-world\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[callroom.world]\ntau = tau_world:Tau\n")
    return str(folder)


def _logs() -> list[_Log]:
    """Those that ran to their end, and whose reward turns on the state alone."""
    logs = json.loads(lzma.decompress(corpus_file("tau/gpt-4o-airline.json.xz").read_bytes()))
    return [e for e in logs if e["info"].get("reward_info") and not e["info"]["task"]["outputs"]]


def _tool_calls(log: _Log) -> list[dict[str, Any]]:
    return [call["function"] for each in log["traj"] for call in each.get("tool_calls") or ()]


def _agreement(site: ScratchSite) -> dict[str, object]:
    logs, file = _logs(), site.logs / "calls.jsonl"
    lines = ({"scenario": each["task_id"], "tool_calls": _tool_calls(each)} for each in logs)
    file.write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    flags = ("--world", "tau", "--scenarios", site.logs / "cards.jsonl")
    scores = map(json.loads, site.run("score", file, *flags, "--json").splitlines())
    pairs = zip(scores, logs, strict=True)
    agreeing = sum(score["state_matches"] == bool(log["reward"]) for score, log in pairs)
    return {"logged_calls": len(logs), "state_matches_is_the_reward": agreeing}


def _family() -> list[psutil.Process]:
    own = psutil.Process()
    return [own, *own.children(recursive=True)]


def _megabytes() -> float:
    return sum(each.memory_info().rss for each in _family()) / 1e6


def _processor_secs() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in _family())


def _timed(work: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def _in_ms(secs: list[float]) -> dict[str, float]:
    return {
        "median": round(1000 * median(secs), 1),
        "p95": round(1000 * quantiles(secs, n=20)[-1], 1),
    }


def _costs(seed: int) -> dict[str, object]:
    """Through the site's database and the world's own process, as a live call's tools go."""
    from django.utils import timezone

    from trial_site.calls.models import Call
    from trial_site.live.admission import admit
    from trial_site.scenarios.call_tools import tools_of
    from trial_site.scenarios.models import ToolCall
    from trial_site.studies.models import Study
    from trial_site.studies.pinned import Pinned

    study, now = Study.objects.get(slug="tau"), timezone.now()

    def start() -> Any:
        """A worker is dealt a scenario and admitted, and their call gets its tools."""
        call = admit(study.participants.create(accepted_at=now, checked_at=now), typed=True)
        assert isinstance(call, Call)
        return tools_of(Call.objects.get(pk=call.pk))

    logs = Random(seed).sample([each for each in _logs() if _tool_calls(each)], 2 * _AT_ONCE)
    before = _megabytes()
    _, first_secs = _timed(start)
    starting = _processor_secs()
    tools, start_secs = zip(*(_timed(start) for _ in range(_AT_ONCE)), strict=True)
    starting = _processor_secs() - starting
    waiting = [
        [(own, e) for e in _tool_calls(log)] for own, log in zip(2 * tools, logs, strict=True)
    ]

    def use(own: Any, call: dict[str, Any]) -> float:
        return _timed(own.run, call["name"], call["arguments"])[1]

    # Fifty calls take turns, so that each tool call follows another call's.
    in_turn = [e[n] for n in range(max(map(len, waiting))) for e in waiting[:_AT_ONCE] if e[n:]]
    processor = _processor_secs()
    secs = [use(*each) for each in in_turn]
    processor, own_secs = _processor_secs() - processor, list(ToolCall.objects.order_by("pk"))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(lambda own: [use(*each) for each in own], waiting[_AT_ONCE:]))
    world = Pinned(study).world()
    assert world
    return {
        "scenarios": len(world.starts),
        "loading_the_world_once_secs": round(first_secs, 1),
        "starting_a_call_ms": _in_ms(list(start_secs)),
        "starting_a_call_processor_ms": round(1000 * starting / _AT_ONCE, 1),
        "tool_calls": len(secs),
        "tool_call_less_its_own_ms": _in_ms(
            [a - b.secs for a, b in zip(secs, own_secs, strict=True)]
        ),
        "tool_call_with_its_own_processor_ms": round(1000 * processor / len(secs), 1),
        "more_megabytes_with_50_calls_at_once": round(_megabytes() - before),
    }


if __name__ == "__main__":
    import django

    django.setup()
    print(json.dumps(_costs(int(sys.argv[1]))))
