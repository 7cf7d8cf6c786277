"""Recompute every figure of this report from its rows, and compare them with figures.json.

    python recompute.py [EXPORT]

It needs numpy and scipy. With no EXPORT it reads the CSV files beside it. EXPORT is a folder from
`callroom export STUDY --format csv --include-uncounted`, whose calls and answers it then reads.
The analysis is in the files beside this one, which are copies of those that made the report.
"""

import csv
import json
import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from trial_site.analysis.counting import CallColumns, Setting, beside_calls, counted_calls
from trial_site.analysis.reliability import alpha, arm_score
from trial_site.analysis.results import (
    Findings,
    Row,
    Stated,
    account_rows,
    beside_simulated,
    exploratory_rows,
    main_rows,
)
from trial_site.listening.rates import label_rows, labelled_from
from trial_site.preferences.choices import Preferred, pairs_from
from trial_site.preferences.ranking import preference_rows
from trial_site.studies.measure import Measure

HERE = Path(__file__).parent
# The columns of `calls.csv` that are read as they are.
WORDS = ("end_reason", "scorer", "scenario")
NUMBERS = (
    *("evaluation", "credited", "turn_count", "typed_turns", "reply_secs", "cut_replies"),
    *("got_no_answer", "tokens_in", "tokens_out", "cost", "objective_success", "note_is_blank"),
    *("response_rate", "cut_in_rate", "yield_rate", "yield_secs", "talk_through_rate"),
    *("rating", "rating_is_unbiased", "quality", "verdict_success"),
    *("asked", "rating_chance", "predicted_rating"),
)
# The folder with the calls of the study's bots, if it had any.
REHEARSAL = "rehearsal"
# No arm can have this name.
ALL = "All arms"


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows: list[Row] = list(csv.DictReader(file))
    # An apostrophe keeps a spreadsheet from taking a name such as -a for a formula.
    return [row | {"arm": row["arm"].lstrip("'")} if "arm" in row else row for row in rows]


def number(cell: str) -> float:
    return float({"True": 1, "False": 0, "": math.nan}.get(cell, cell))


def answers_to(folder: Path, score: Row) -> tuple[list[Row], np.ndarray, np.ndarray]:
    """The rows, their points with reversed questions turned round, and their scores."""
    rows = read(folder / "questionnaires" / f"{score['questionnaire']}.csv")
    rows = [row for row in rows if row["participant_status"] != "excluded"]
    (low, high), turned = score["scale"], score["reversed"]
    # A spreadsheet's guard may also stand before a question's name.
    cells = [[row[name if name in row else f"'{name}"] for name in turned] for row in rows]
    points = np.array([list(map(number, row)) for row in cells]).reshape(-1, len(turned))
    points = np.where(list(turned.values()), low + high - points, points)
    given = (~np.isnan(points)).sum(axis=1)
    mean = np.nansum(points, axis=1) / np.where(2 * given >= len(turned), given, np.nan)
    kinds = {"mean": mean, "sum": mean * len(turned), "percent": 100 * (mean - low) / (high - low)}
    return rows, points, kinds[score["kind"]]


def calls_in(folder: Path, design: Row) -> CallColumns:
    rows = read(folder / "calls.csv")
    facts = {name: np.array([row[name] for row in rows], str) for name in WORDS}
    facts |= {name: np.array([number(row[name]) for row in rows]) for name in NUMBERS}
    learners = {(arm, n) for arm, own in design["arms"].items() for n in own["numbers"]}
    ids = {each: place for place, each in enumerate(sorted(learners))}
    facts |= {
        "learner": np.array([ids[row["arm"], int(row["learner"])] for row in rows]),
        "caller": np.array([row["participant"] for row in rows], str),
        "counted": np.array([bool(row["number"]) for row in rows]),
        "excluded": np.array([row["participant_status"] == "excluded" for row in rows]),
        "fault": np.array([row["left_out"] in ("fault", "outage") for row in rows]),
    }
    measures = {each["key"]: Measure(**each) for each in design["measures"]}
    for score in design["scores"]:
        if measure := measures.get(score["key"]):
            answers, _, scores = answers_to(folder, score)
            by = "participant" if measure.about == "study" else "call"
            wanted, keys = ([row[by] for row in each] for each in (rows, answers))
            facts[measure.fact] = beside_calls(wanted, keys, scores)
    arms = {arm: [ids[arm, n] for n in own["numbers"]] for arm, own in design["arms"].items()}
    learning = [arm for arm, own in design["arms"].items() if own["learns"]]
    return counted_calls(facts, Setting(arms, learning, measures, design["calls_in_block"]))


def simulated_rows(kept: CallColumns, design: Row) -> list[Row]:
    if not (HERE / REHEARSAL).exists():
        return []
    of_calls = [each for each in design["measures"] if each["given_with"] != "questionnaire"]
    bots = calls_in(HERE / REHEARSAL, design | {"scores": [], "measures": of_calls})
    return beside_simulated(kept, bots.kept().numbered())


def flow_rows(workers: list[Row], kept: CallColumns, standings: dict[str, str]) -> list[Row]:
    counts = Counter[tuple[str, str]]()
    for each in workers:
        steps = ("Entered", standings[each["standing"]], *["Were excluded"] * each["excluded"])
        counts.update((step, arm) for step in steps for arm in (ALL, *each["arms"]))
    for arm in (ALL, *kept.arms):
        calls = kept if arm == ALL else kept.of_arm(arm)
        counts["Have calls that count", arm] = len(np.unique(calls["caller"]))
    return [
        {"Workers who": step} | {arm: counts[step, arm] for arm in (ALL, *kept.arms)}
        for step in ("Entered", *standings.values(), "Were excluded", "Have calls that count")
    ]


def ending_rows(calls: CallColumns) -> list[Row]:
    kept = calls.all_ended().kept()
    counts = {arm: Counter(kept.of_arm(arm)["end_reason"].tolist()) for arm in kept.arms}
    return [
        {"End reason": reason} | {arm: own[reason] for arm, own in counts.items()}
        for reason in sorted({reason for own in counts.values() for reason in own})
    ]


def score_rows(folder: Path, score: Row, design: Row) -> Iterator[Row]:
    rows, points, scores = answers_to(folder, score)
    callers, arms = (np.array([row[name] for row in rows], str) for name in ("participant", "arm"))
    over_all = alpha(points, callers)
    for arm in (*design["arms"], ""):
        if (own := ~np.isnan(scores) & (arms == arm)).any():
            yield (
                {name: score[name] for name in ("questionnaire", "score")}
                | {"questions": points.shape[1]}
                | asdict(arm_score(arm, callers[own], scores[own], points[own]))
                | {"alpha_over_all_arms": over_all.value}
                | {"alpha_over_all_low": over_all.low, "alpha_over_all_high": over_all.high}
            )


def recompute(folder: Path, design: Row) -> dict[str, list[Row]]:
    kept, main = calls_in(folder, design).kept().numbered(), design["main"]
    workers = [
        row | {"excluded": row["excluded"] == "True", "arms": json.loads(row["arms"])}
        for row in read(HERE / "workers.csv")
    ]
    scores = [row for each in design["scores"] for row in score_rows(folder, each, design)]
    pairs = pairs_from(read(folder / "preferences/pairs.csv")) if design["asks_preference"] else []
    if main and main["outcome"] == "preference":
        found = Preferred(Findings(Stated(**main), kept), pairs).tables()
    else:
        found = main_rows(Stated(**main), kept, design["locked_version"]) if main else {}
    labels = labelled_from(read(folder / "labels/labels.csv")) if design["rounds"] else []
    return {
        **found,
        **label_rows(labels, list(design["arms"]), kept.setting.learning, design["baseline"]),
        **preference_rows(pairs, list(design["arms"]), design["withheld"] == "preference"),
        "workers": flow_rows(workers, kept, design["standings"]),
        "endings": ending_rows(kept),
        "accounts": account_rows(kept),
        **exploratory_rows(kept, design["baseline"], design["withheld"]),
        "questionnaires": scores,
        "simulated_callers": simulated_rows(kept, design),
    }


def by_place(tables: dict[str, list[Row]]) -> Row:
    return {
        f"{key}, row {place}, {column}": value
        for key, rows in tables.items()
        for place, row in enumerate(rows, start=1)
        for column, value in row.items()
    }


def agree(first: object, second: object) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, abs_tol=2e-4)
    return bool(first == second)


def check(folder: Path) -> int:
    report = json.loads((HERE / "figures.json").read_text(encoding="utf-8"))
    reported, found = by_place(report["figures"]), by_place(recompute(folder, report["design"]))
    wrong = 0
    for place in reported | found:
        right = agree(found.get(place, "missing"), reported.get(place, "missing"))
        wrong += not right
        remark = "" if right else f"   DIFFERS from the report's {reported.get(place, 'nothing')}"
        print(f"{place}: {found.get(place, 'nothing')}{remark}")
    print(
        f"{wrong} of {len(reported)} values differ." if wrong else f"All {len(found)} values agree."
    )
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(check(Path(sys.argv[1]) if sys.argv[1:] else HERE))
