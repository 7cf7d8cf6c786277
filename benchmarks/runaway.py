"""What an outside part costs: for each turn, and for another study when it will not stop."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crowds import percentiles_ms
from benchmarks.scratch_site import scratch_site
from trial_site.rehearsal.phone import Phone
from trial_site.upkeep.home import OPEN_ENDED

_TURNS, _PACE_SECS, _WATCHED_SECS = 24, 0.4, 9.0


def run(seed: int) -> dict[str, object]:
    with TemporaryDirectory() as folder:
        (package := Path(folder, "runaway-1.dist-info")).mkdir()
        (package / "METADATA").write_text("Name: runaway\nVersion: 1\n")
        (package / "entry_points.txt").write_text(
            f"[callroom.policy]\nrunaway = {__name__}_policy:Runaway"
        )
        with scratch_site(environment={"PYTHONPATH": os.pathsep.join([folder, *sys.path])}) as site:
            plan = OPEN_ENDED | {"allow_typing": True, "learners": 1}
            site.create_study(name="other", arms=["hand_written"], **plan)
            for name in ("regex", "swallow"):
                site.create_study(name=name, arms=[{"policy": "runaway"}], **plan)
            return {"typed_turn": _in_turns(site.url)} | {
                name: _beside(site.url, name) for name in ("regex", "swallow")
            }


def _dialled(url: str, study: str) -> Phone:
    phone = Phone(url, study)
    phone.dial()
    phone.type("thai food")
    return phone


def _timed(phone: Phone) -> float:
    start = time.perf_counter()
    phone.type("in the north")
    return time.perf_counter() - start


def _in_turns(url: str) -> dict[str, object]:
    phones = {"shipped": _dialled(url, "other"), "outside": _dialled(url, "regex")}
    secs = [{name: _timed(phone) for name, phone in phones.items()} for _ in range(_TURNS)]
    for phone in phones.values():
        phone.hang_up()
    return {name: percentiles_ms([each[name] for each in secs]) for name in phones}


def _beside(url: str, study: str) -> dict[str, object]:
    phone, other, secs = _dialled(url, study), _dialled(url, "other"), []

    def until_ended() -> float:
        phone.send(type="text", text=study)
        phone.until("ended", "spoken")
        return time.monotonic() - start

    start = time.monotonic()
    with ThreadPoolExecutor() as pool:
        ending = pool.submit(until_ended)
        while time.monotonic() - start < _WATCHED_SECS:
            time.sleep(_PACE_SECS)
            secs.append(_timed(other))
    other.hang_up()
    return {
        "its_turn_took_secs": round(ending.result(), 1),
        "other_study": percentiles_ms(secs) | {"slowest_ms": round(1000 * max(secs))},
    }
