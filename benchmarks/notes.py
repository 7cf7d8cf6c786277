"""How often the scorer agrees with the labels of notes that a model wrote and labelled."""

import json
import time
from functools import cache
from pathlib import Path

from callroom.parts import catalogue
from dialogue.domains.goals import Goal
from dialogue.scoring.notes import NoteScorer


def run(seed: int) -> dict[str, object]:
    return {half: _agreement(half) for half in ("tuning", "held_out")}


def _agreement(half: str) -> dict[str, float]:
    scorer = cache(lambda name: NoteScorer(catalogue.find_domain(name)))
    lines = (Path(__file__).parent / "cases" / f"notes_{half}.jsonl").read_bytes().splitlines()
    start, found = time.process_time(), []
    for case in map(json.loads, lines):
        goal = Goal(case["task_constraints"], tuple(case["task_requests"]))
        found.append((case["right"], scorer(case["domain"]).judge(goal, case["note"]).success))
    return {
        "notes": len(found),
        "scored_right": round(sum(label == ours for label, ours in found) / len(found), 3),
        "wrongly_passed": found.count((False, True)),
        "wrongly_failed": found.count((True, False)),
        "ms_each": round(1000 * (time.process_time() - start) / len(found), 1),
    }
