"""JSON lines and CSV."""

from collections.abc import Iterable
from functools import lru_cache

import orjson

from dialogue.acts import Act
from trial_site.exports.folder import Folder, json_of
from trial_site.exports.records import FIELDS, Record
from trial_site.store.spreadsheets import row_writer


def write_jsonl(folder: Folder, calls: Iterable[Record]) -> None:
    with folder.path("calls.jsonl").open("wb") as file:
        file.writelines(json_of(call) + b"\n" for call in calls)
    folder.add("calls.jsonl")


def write_csv(folder: Folder, calls: Iterable[Record]) -> None:
    """Lists and notes stand as JSON in their cells, but the N-best lists give way to their best."""
    call_fields = [name for name in FIELDS["call"] if name != "turns"]
    turn_fields = [name for name in FIELDS["turn"] if name != "hypotheses"]
    with folder.text("calls.csv") as call_file, folder.text("turns.csv") as turn_file:
        write_call, write_turn = row_writer(call_file), row_writer(turn_file)
        write_call(call_fields)
        write_turn(["call", *turn_fields])
        for call in calls:
            write_call(_cells(call, call_fields))
            for turn in call["turns"]:
                acts = {name: turn[name] for name in ("corrected_acts", "system_acts")}
                acts["acts"] = turn["acts"][0]["acts"] if turn["acts"] else None
                flat = turn | {name: _written(each) for name, each in acts.items()}
                write_turn([call["call"], *_cells(flat, turn_fields)])


def _cells(record: Record, fields: list[str]) -> list[object]:
    values = map(record.__getitem__, fields)
    return [orjson.dumps(each).decode() if type(each) in (list, dict) else each for each in values]


def _written(acts: list[Record] | None) -> str | None:
    return None if acts is None else " ".join([_act(**act) for act in acts])


@lru_cache(maxsize=10_000)
def _act(**fields: str) -> str:
    return str(Act(**fields))
