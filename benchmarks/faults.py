"""1,000 calls while the site's parts are killed, frozen and damaged. Nothing may be lost."""

import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import redis
from celery import Celery
from tqdm import tqdm

from benchmarks.crowds import rehearse
from benchmarks.scratch_site import ScratchSite, scratch_site, with_our_key
from benchmarks.services import Service
from benchmarks.stale_pages import CarelessAdmin
from callroom.parts import catalogue
from trial_site.celery import JUDGING, LEARNING
from trial_site.rehearsal.bots.board import Board, Journal
from trial_site.rehearsal.bots.crowd import run_crowd
from trial_site.rehearsal.bots.speech import Mouth

_CALLS, _KILLS, _OTHER_FAULTS, _MISHAPS = 1000, 50, 9, 5
_FROZEN_SECS = (3, 15)
_SPOKEN_SHARE = 0.03

Faults = list[tuple[str, Callable[[], None]]]


def run(seed: int) -> dict[str, object]:
    return {
        "production": survive(True, _CALLS, _KILLS, _OTHER_FAULTS, seed, _MISHAPS),
        "embedded": survive(False, _CALLS, _KILLS, _OTHER_FAULTS, seed, _MISHAPS),
    }


def survive(
    production: bool, calls: int, kills: int, others: int, seed: int, mishaps: int = 0
) -> dict[str, object]:
    """In each of the `mishaps`, every part freezes, a file is cut, and stale pages are used."""
    rng, size = Random(seed), 2 if production else 0
    with (
        _small_disk() as (home, can_fill),
        scratch_site(home, with_our_key(), webs=size or 1, workers=size) as site,
    ):
        # Ten bots share the calls, so in a short run they finish only if each has few to make.
        each = min(5, calls // 20)
        brief = rehearse(site, "faults", seed, recogniser="pocketsphinx", calls_per_worker=each)
        brief = replace(brief, pace_secs=0.15, patience_secs=180)
        parts = {"web": site.webs} | {
            name: [site.others[name]] for name in ("redis", "postgresql") if size
        }
        parts |= {"worker": [site.others[f"worker {n + 1}"] for n in range(size)]} if size else {}
        names = [list(parts)[n % len(parts)] for n in range(kills)]
        faults: Faults = [(f"killed {n}", partial(_kill, rng.choice(parts[n]), rng)) for n in names]
        done: Counter[str] = Counter()

        def keep_step() -> None:
            """Calls wait for the faults, so that the two are spread over one another."""
            while not typed.stopping.is_set() and (
                len(typed.journal.counted)
                > (done.total() + 1) * (calls - spoken_calls) / (len(faults) + 1)
                and done.total() < len(faults)
            ):
                time.sleep(0.05)

        spoken_calls = round(_SPOKEN_SHARE * calls)
        typed = Board(brief, calls - spoken_calls, keep_step)
        mouth = Mouth(catalogue.speech_models().voice())
        spoken = Board(replace(brief, mouth=mouth, seed=seed + 1), spoken_calls)
        spoken.journal = journal = typed.journal
        faults += [("filled the storage", partial(_fill, home))] * others * can_fill
        if production:
            url = site.others["redis"].url
            faults += [("flushed Redis", partial(_flush, url))] * others
            faults += [("delivered tasks twice", partial(_redeliver, url, journal))] * others
        admin = CarelessAdmin(site.admin(), "faults", brief.study)
        replaced: list[int] = []
        for _ in range(mishaps):
            faults += [(f"froze {n}", partial(_freeze, rng.choice(parts[n]), rng)) for n in parts]
            faults += [("damaged a learner", lambda: replaced.extend(_damage(site, rng)))]
            faults += [("used stale pages", admin.act)]
        rng.shuffle(faults)
        kinds = {name for name, _ in faults} | {"filled the storage"}
        with ThreadPoolExecutor(2) as pool:
            crowds = [pool.submit(run_crowd, typed, 10), pool.submit(run_crowd, spoken, 1)]
            try:
                for name, fault in tqdm(faults, unit="fault", leave=False, disable=None):
                    # And faults wait for the calls, or all would fall on the first few.
                    due = (done.total() + 0.5) * (calls - spoken_calls) / (len(faults) + 1)
                    while len(journal.counted) < due and not crowds[0].done():
                        time.sleep(0.05)
                    time.sleep(rng.uniform(0, 0.5))
                    fault()
                    done[name if not crowds[0].done() else "after the last call"] += 1
            except BaseException:
                typed.stopping.set()
                spoken.stopping.set()
                raise
            for crowd in crowds:
                crowd.result()
        return {
            "faults": dict(done),
            "kinds_that_met_no_call": sorted(kinds - done.keys()),
            "files_replaced_by_rebuild": len(replaced),
            "stale_acts": len(admin.took_effect),
            "stale_acts_that_took_effect": sum(admin.took_effect),
        } | _audit(site, brief.study, journal)


@contextmanager
def _small_disk() -> Iterator[tuple[Path, bool]]:
    """A file system that can really be filled. Only root can mount one."""
    with TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=700m", "callroom", folder]
        mounted = os.geteuid() == 0 and subprocess.run(mount, capture_output=True).returncode == 0
        try:
            yield Path(folder), mounted
        finally:
            if mounted:
                subprocess.run(["umount", "--lazy", folder], check=True)


def _kill(service: Service, rng: Random) -> None:
    service.kill()
    time.sleep(rng.uniform(0, 1.5))
    service.start()
    service.wait()


def _freeze(service: Service, rng: Random) -> None:
    with service.frozen():
        time.sleep(rng.uniform(*_FROZEN_SECS))


def _damage(site: ScratchSite, rng: Random) -> list[int]:
    """Cut a learner's latest file short, let calls meet it, and return what `rebuild` replaced."""
    learners, is_cut = site.home / "files" / "learners", False
    while not is_cut:
        # This may be the first fault of all, and a file may be pruned at any moment.
        with suppress(IndexError, FileNotFoundError):
            learned = sorted({file.parent for file in learners.glob("*/*.npz") if _number(file)})
            latest = max(rng.choice(learned).glob("*.npz"), key=_number)
            os.truncate(latest, rng.randrange(latest.stat().st_size))
            is_cut = True
        time.sleep(0.1)
    time.sleep(3)
    repairs = json.loads(site.run("rebuild", "faults", "--json"))["learners"]
    return [number for each in repairs for number in each["replaced"]]


def _number(version: Path) -> int:
    return int(version.name.partition("-")[0])


def _fill(home: Path) -> None:
    deadline = time.monotonic() + 5
    with (home / "filler").open("wb", buffering=0) as filler:
        # Again and again, since pruning frees a little.
        while time.monotonic() < deadline:
            with suppress(OSError):
                while True:
                    filler.write(bytes(1 << 20))
            time.sleep(0.02)
    (home / "filler").unlink()


def _flush(url: str) -> None:
    redis.from_url(url).flushall()


def _redeliver(url: str, journal: Journal) -> None:
    with Celery(broker=url, set_as_current=False) as app:
        for call in list(dict.fromkeys(call for call, _, _ in journal.turns))[-50:] * 2:
            app.send_task("judge_call", [call], queue=JUDGING)
        for learner in list(range(1, 15)) * 2:
            app.send_task("learn_calls", [learner], queue=LEARNING)


def _beside_record(call: dict[str, Any], number: int, heard: str) -> dict[str, object]:
    kept = [
        {n: each[n] for n in ("number", "heard", "typed", "cut_short")} for each in call["turns"]
    ]
    return {"number": number, "heard": heard, "end_reason": call["end_reason"], "kept": kept}


def _audit(site: ScratchSite, study: str, journal: Journal) -> dict[str, object]:
    """What the bots were told, against what the site holds."""
    status = site.settled(study)
    calls = {call["call"]: call for call in site.exported(study)}
    turns = {
        (pk, turn["number"], turn["heard"]) for pk, call in calls.items() for turn in call["turns"]
    }
    # A break may keep a bot from hearing that the rest of its line was joined to a turn.
    joined = {(pk, t["number"]) for pk, c in calls.items() for t in c["turns"] if t["cut_short"]}
    lost = sorted(each for each in set(journal.turns) - turns if each[:2] not in joined)
    finished = {c["participant"] for c in calls.values() if c["participant_status"] == "finished"}
    try:
        verified = json.loads(site.run("verify", study, "--json"))
    except RuntimeError as error:
        verified = {"ok": False, "problems": str(error)}
    return {
        "calls": len(journal.counted),
        "calls_ended_as_faults": len(journal.uncounted),
        "reconnections": len(journal.reconnections),
        "acknowledged_turns": len(journal.turns),
        "turns_lost": len(lost),
        "lost": [_beside_record(calls[pk], number, heard) for pk, number, heard in lost],
        "acknowledged_ratings": len(journal.ratings),
        "ratings_lost": sum(calls[pk]["rating"] != given for pk, given in journal.ratings.items()),
        "calls_never_learned": sum(not calls[pk]["learned_at"] for pk in journal.counted),
        "updates_beyond_calls": sum(each["version"] for each in status["learners"])
        - status["calls"],
        "heard_calls_unpaid": sum(
            not call["credited"] and any(turn["heard"] for turn in call["turns"])
            for call in calls.values()
        ),
        "workers_who_finished": len(finished),
        "codes_given": sum(map(bool, journal.codes.values())),
        "verify": verified,
    }
