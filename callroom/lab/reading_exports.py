"""An export as a pandas DataFrame."""

import json
from pathlib import Path

import pandas as pd

from dialogue.errors import InputError

_TIMES = ("started_at", "ended_at", "judged_at", "rated_at", "learned_at")


def read_export(path: str | Path, turns: bool = False) -> pd.DataFrame:
    """A row for each call of a `jsonl` or `csv` export; or with `turns`, for each turn."""
    path = Path(path)
    files = [path / "calls.jsonl", path / "calls.csv"] if path.is_dir() else [path]
    file = next(filter(Path.is_file, files), None)
    if not file or file.suffix.lower() not in (".jsonl", ".csv"):
        raise InputError(f"{path} is not an export in the jsonl or csv format.")
    if file.suffix.lower() == ".csv":
        beside = file.with_name("turns.csv" if path.is_dir() else f"{file.stem}.turns.csv")
        table = pd.read_csv(beside if turns else file, keep_default_na=False, na_values=[""])
    else:
        with file.open(encoding="utf-8") as lines:
            calls = list(map(json.loads, lines))
        rows = [{"call": call["call"]} | turn for call in calls for turn in call.pop("turns")]
        table = pd.DataFrame(rows if turns else calls)
    for name in filter(table.__contains__, _TIMES):
        table[name] = pd.to_datetime(table[name], utc=True, format="ISO8601")
    # A rating that is missing must not turn into False, or make its column one of objects.
    return table.convert_dtypes()
