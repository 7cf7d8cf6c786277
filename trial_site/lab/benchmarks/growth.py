"""The embedded site over 10,000 calls by bots, and with those copied to 100,000."""

import sqlite3
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from tqdm import tqdm

from trial_site.lab.benchmarks.crowds import percentiles_ms, rehearse
from trial_site.lab.benchmarks.timing import median_ms
from trial_site.lab.bots.board import Board, Brief
from trial_site.lab.bots.crowd import run_crowd
from trial_site.lab.scratch_site import ScratchSite, scratch_site, with_our_key

_CALLS, _STEPS, _COPIES = 10_000, 5, 9
# For each table, the columns that a copy changes. `?1` is the copy's number.
_NEW_CALL = "printf('%02x', ?1) || substr({}, 3)"
_COPIED = {
    "studies_participant": {
        "id": "id + ?1 * 1000000",
        "pseudonym": "pseudonym || '-' || ?1",
        "platform_id": "platform_id || ?1",
    },
    "calls_call": {
        "id": _NEW_CALL.format("id"),
        "participant_id": "participant_id + ?1 * 1000000",
        "started_at": "datetime(started_at, -?1 || ' days')",
        "ended_at": "datetime(ended_at, -?1 || ' days')",
    },
    "calls_transcript": {"call_id": _NEW_CALL.format("call_id")},
    **{
        table: {"id": "NULL", "call_id": _NEW_CALL.format("call_id")}
        for table in ("calls_turn", "calls_rating", "learning_verdict")
    },
}


def run(seed: int) -> dict[str, object]:
    with scratch_site(None, with_our_key()) as site:
        brief = rehearse(site, "growth", seed)
        run_crowd(Board(brief, 100), 4)
        results: dict[str, object] = {"at_100_calls": {"turn": _turn(site, brief)}}
        memory, process = {}, psutil.Process(site.webs[0].process.pid)
        with tqdm(total=_CALLS, unit="call", leave=False, disable=None) as bar:
            for step in range(1, _STEPS + 1):
                run_crowd(Board(replace(brief, seed=seed + step), _CALLS // _STEPS, bar.update), 4)
                memory[f"after_{step * _CALLS // _STEPS}"] = process.memory_info().rss // 2**20
        results["server_mb"] = memory
        results["at_10000_calls"] = _figures(site, brief)
        site.webs[0].stop()
        _multiply(site.home / "callroom.sqlite3")
        site.webs[0].start()
        site.webs[0].wait()
        results["at_100000_calls"] = _figures(site, brief)
    return results


def _turn(site: ScratchSite, brief: Brief) -> dict[str, int]:
    site.settled(brief.study)
    return percentiles_ms(run_crowd(Board(brief, 30), 1).reply_secs)


def _figures(site: ScratchSite, brief: Brief) -> dict[str, object]:
    turn, admin = _turn(site, brief), site.admin()
    pages = {
        "dashboard": f"studies/{brief.study}/",
        "embedding_map": f"studies/{brief.study}/figures/map.json",
        "calls": f"calls/?study={brief.study}",
        "search": f"calls/?study={brief.study}&q=korean&kind=missed",
        "pay_review": f"studies/{brief.study}/review/pay/",
        "payments": f"studies/{brief.study}/payments/",
    }
    times = {
        name: median_ms(lambda url: admin.get(f"/staff/{url}").raise_for_status(), [path] * 3)
        for name, path in pages.items()
    }
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = site.command(
            "export", brief.study, "--format=jsonl", "--include-bots", "--out", folder
        )
        exporting, peak = subprocess.Popen(command, **site.options), 0
        while exporting.poll() is None:
            peak = max(peak, psutil.Process(exporting.pid).memory_info().rss)
            time.sleep(0.1)
        with Path(folder, "calls.jsonl").open("rb") as lines:
            export = {"calls": sum(1 for _ in lines), "peak_mb": peak // 2**20}
    export["secs"] = round(time.perf_counter() - start)
    return {"turn": turn, "page_ms": times, "export": export}


def _multiply(database: Path) -> None:
    with closing(sqlite3.connect(database)) as connection, connection:
        for table, changed in _COPIED.items():
            columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
            (last,) = connection.execute(f"SELECT max(rowid) FROM {table}").fetchone()
            # One call in 256 already has the id that its copy would get.
            copying = (
                f"INSERT OR IGNORE INTO {table} SELECT {values} FROM {table} WHERE rowid <= ?2"
            )
            for copy in range(1, _COPIES + 1):
                connection.execute(copying, (copy, last))
