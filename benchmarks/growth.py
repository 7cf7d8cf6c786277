"""Every staff page and command on the embedded site: with an empty study, and with a large one.

One study is about a table, with learners, notes and preferences. The other is in a world, with
agents, tool calls and recordings. Both have questionnaires, listeners and payments.
Times are by the clock, with the processor's time beside them, which other work disturbs less.
"""

import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import psutil
from django.core.management import get_commands

from benchmarks import large_study
from benchmarks.crowds import percentiles_ms, rehearse
from benchmarks.scratch_site import ScratchSite, scratch_site, with_our_key
from dialogue.speech.audio import SAMPLE_RATE, to_wav
from trial_site.live.memory import QUIET_SECS
from trial_site.rehearsal.bots.board import Board, Brief
from trial_site.rehearsal.bots.crowd import run_crowd
from trial_site.rehearsal.mock_endpoint import Step, mock_endpoint
from trial_site.rehearsal.phone import Phone

STUDY, REHEARSAL = "growth", "growth--rehearsal"
_TRIES, _LISTENERS, _LABELS_AN_ARM = 3, 2, 1000
_CALLS = large_study.REAL_WORKERS * large_study.CALLS_EACH
_PLAN: dict[str, Any] = {
    "calls_per_worker": large_study.CALLS_EACH,
    "questionnaires": [large_study.QUESTIONNAIRE],
    "listeners": True,
    "ask_preference": True,
}
_Figures = dict[str, object]


def run(seed: int) -> _Figures:
    return {"table": _about_a_table(seed), "world": _in_a_world()}


def _about_a_table(seed: int) -> _Figures:
    with scratch_site(None, with_our_key()) as site:
        brief = small_study(site, seed)
        results: _Figures = {"server_mb": memory_mb(site), "start": starts(site)}
        formats = ("jsonl", "csv", "dstc2", "convlab")
        # Its rehearsal has the calls.
        results["empty"] = _everything(site, STUDY, formats)
        results["turn_when_small"] = _turn(site, brief)
        results["large"] = enlarge(site) | _everything(site, REHEARSAL, formats)
        return results | {"turn_when_large": _turn(site, brief), "then_server_mb": memory_mb(site)}


def _in_a_world() -> _Figures:
    with small_world() as site:
        empty = _everything(site, STUDY, ("jsonl", "csv"))
        large = enlarge(site, is_streamed=True) | _everything(site, REHEARSAL, ("jsonl", "csv"))
        return {"empty": empty, "large": large}


def _everything(site: ScratchSite, study: str, formats: tuple[str, ...]) -> _Figures:
    return {"pages": pages(site, study), "commands": commands(site, study, formats)}


def small_study(site: ScratchSite, seed: int) -> Brief:
    brief = rehearse(site, STUDY, seed, scorer="note", **_PLAN)
    brief = replace(brief, questionnaires=large_study.QUESTIONNAIRES)
    run_crowd(Board(brief, _CALLS), 1)
    return brief


@contextmanager
def small_world(home: Path | None = None) -> Iterator[ScratchSite]:
    """Each of its agents uses a tool in every turn."""

    def script(request: dict[str, Any]) -> list[Step]:
        has_searched = request["messages"][-1]["role"] == "tool"
        return ["There is a table. Shall I book it?"] if has_searched else [{"food": "thai"}]

    with (
        mock_endpoint(script) as endpoint,
        scratch_site(home, {"CALLROOM_MODEL_MOCK_URL": endpoint.url}) as site,
    ):
        agent = {"name": "language_model", "endpoint": "mock"}
        arms = [{"name": name, "agent": agent | {"prompt": name}} for name in ("plain", "brisk")]
        terms = {"platform": "prolific", "contact": "nobody", "pay": 4, "quota": 0}
        site.create_study(name=STUDY, world="bookings", arms=arms, **terms | _PLAN)
        site.run("bots", STUDY, "--url", site.url, "--calls", _CALLS)
        yield site


def enlarge(site: ScratchSite, is_streamed: bool = False) -> _Figures:
    """Returns the time that it took to start a round of listening."""
    site.settled(REHEARSAL)
    site.webs[0].stop()
    large_study.multiply(site.home, to_wav(np.zeros(2 * SAMPLE_RATE)))
    if is_streamed:
        large_study.record_both_sides(site.home)
    start = ("listeners", REHEARSAL, "start", "--sample", _LABELS_AN_ARM)
    starting = _timed(lambda: site.run(*start), _children_secs)
    for number in range(_LISTENERS):
        site.run("listeners", REHEARSAL, "invite", f"Listener {number}")
    large_study.label_and_pay(site.home, _LISTENERS)
    site.webs[0].start()
    site.webs[0].wait()
    return {"listeners start": _in_words([starting])}


def memory_mb(site: ScratchSite) -> dict[str, int]:
    server = psutil.Process(site.webs[0].process.pid)
    busy = server.memory_info().rss
    time.sleep(QUIET_SECS + 3)
    return {"after_calls": busy // 2**20, "at_rest": server.memory_info().rss // 2**20}


def _turn(site: ScratchSite, brief: Brief) -> dict[str, int]:
    site.settled(brief.study)
    return percentiles_ms(run_crowd(Board(brief, large_study.CALLS_EACH), 1).reply_secs)


def _timed(work: Callable[[], object], processor_secs: Callable[[], float]) -> tuple[float, float]:
    start, used = time.perf_counter(), processor_secs()
    work()
    return time.perf_counter() - start, processor_secs() - used


def _in_words(times: list[tuple[float, float]]) -> str:
    clock, processor = (median(each) for each in zip(*times, strict=True))
    return f"{clock:.2f} s ({processor:.2f} s of processor)"


def pages(site: ScratchSite, study: str) -> _Figures:
    """Those that the study's tabs lead to, and the first of each kind that those lead to."""
    admin, server = site.admin(), psutil.Process(site.webs[0].process.pid)
    own, calls = f"/staff/studies/{study}/", f"/staff/calls/?study={study}"
    dashboard = admin.get(own).text
    tabs = re.findall(r'<nav class="tabs".*?</nav>', dashboard, re.DOTALL)
    paths = ["/staff/", "/staff/new-study/", "/staff/domains/", f"{own}edit/", "/metrics"]
    paths += re.findall(r'href="(.*?)"', tabs[0])
    paths += re.findall(rf"{own}figures/map.json", dashboard)
    searches = ("q=korean&kind=missed", "q=nowhere", "kind=wrong", "mode=typed", "transcribed=no")
    paths += [f"{calls}&{each}" for each in (*searches, "page=1000")]
    for listing, link in ((calls, r"/staff/calls/\w"), (f"{own}review/pay/", r"\S+/pay/p-")):
        paths += re.findall(rf'href="({link}.*?)"', admin.get(listing).text)[:1]
    paths += re.findall(r'href="(/admin/\w+/\w+/)"', admin.get("/admin/").text)

    listener = Phone(site.url, "")
    listener.get(urlsplit(site.run("listeners", study, "invite", "Timed").strip()).path)
    visitors = dict.fromkeys([*paths, f"{own}report/"], admin) | {"/listening/": listener}

    def load(path: str) -> tuple[float, float]:
        visit = visitors[path].get
        return _timed(lambda: visit(path).raise_for_status(), lambda: sum(server.cpu_times()))

    return {
        f"{path.replace(study, 'S').removeprefix('/staff')[:40]} ": _in_words(
            [load(path) for _ in range(_TRIES)]
        )
        for path in visitors
    }


def _children_secs() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _command(site: ScratchSite, *arguments: object) -> str:
    return _in_words([_timed(lambda: site.run(*arguments), _children_secs) for _ in range(_TRIES)])


def starts(site: ScratchSite) -> _Figures:
    """Until each command has read its arguments."""
    names = sorted(name for name, app in get_commands().items() if app == "trial_site")
    return {name: _command(site, name, "--help") for name in names}


def commands(site: ScratchSite, study: str, formats: tuple[str, ...]) -> _Figures:
    """From start to end, for those that load no model."""
    quick = (("admin_link",), ("show_domain", "restaurants"), ("status", study), ("expire",))
    found: _Figures = {each[0]: _command(site, *each) for each in quick}
    found |= {name: _command(site, name, study) for name in ("listeners", "preregistration")}
    found["rescore"] = _in_words([_timed(lambda: site.run("rescore", study), _children_secs)])
    for kind in formats:
        found[f"export {kind}"] = _writing(site, "export", study, f"--format={kind}", "--out")
    found["report"] = _writing(site, "report", study, "--out")
    return found | {"backup": _writing(site, "backup")}


def _writing(site: ScratchSite, *arguments: object) -> str:
    """A command whose last argument is where it writes."""
    peak = 0

    def work() -> None:
        nonlocal peak
        command = site.command(*arguments, Path(folder, "out"))
        with psutil.Popen(command, stdout=subprocess.DEVNULL, **site.options) as running:
            while running.poll() is None:
                peak = max(peak, running.memory_info().rss)
                time.sleep(0.02)
        if running.returncode:
            raise subprocess.CalledProcessError(running.returncode, command)

    with TemporaryDirectory() as folder:
        return f"{_in_words([_timed(work, _children_secs)])}, {peak // 2**20} MB"
