"""The records of a JSON or JSON Lines file, as rows under a header."""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from dialogue.errors import InputError
from dialogue.tables.name_column import name_rank
from dialogue.tables.sheets import MAX_COLUMNS, MAX_ROWS, Sheet, omission, too_long, too_wide

MAX_DEPTH = 5
# Parsing more would take seconds and gigabytes.
_MAX_CONTAINERS = 1_500_000
_TWO_LINES = re.compile(r"\s*\{[^\r\n]*+(?:(?<=\})|(?<=\} ))[\r\n]\s*\{")
# Numbers keep their spelling.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
)

# A column's cell in one record: a text, or an array's items.
_Cell = str | list[str]


def read_json(source: str, text: str, by_line: bool, wanted: str) -> Sheet:
    """A nested key is a column such as `price.double`. `wanted` chooses among several lists."""
    left_out: dict[str, str] = {}
    records = _records(source, _parsed(source, text, by_line), wanted, left_out)
    if len(records) > MAX_ROWS:
        raise too_long(source)
    flattener = _Flattener(source, left_out)
    keyed = records.items() if isinstance(records, dict) else (("", each) for each in records)
    rows: list[dict[str, _Cell]] = []
    header: dict[str, _Cell] = {}
    for number, (key, record) in enumerate(keyed, start=1):
        # Keys make a first column with no heading, as the names of R's rows do.
        rows.append(flattener.row({"": key} if key else {}, record or {}))
        header |= rows[-1]
        if len(header) > MAX_COLUMNS:
            raise too_wide(source, "record", number)
        if not any(rows[-1].values()):
            left_out[f"record {number}"] = f"Record {number} is empty."
    joints = {key: _joint(rows, key) for key in flattener.arrays}

    def written() -> Iterator[tuple[int, list[str]]]:
        yield 0, list(header)
        for number, row in enumerate(rows, start=1):
            cells = ((key, row.get(key, "")) for key in header)
            yield number, [c if isinstance(c, str) else joints[key].join(c) for key, c in cells]

    arrays = frozenset(position for position, key in enumerate(header) if key in joints)
    return Sheet(source, "record", len(rows) + 1, written(), True, arrays, (*left_out.values(),))


def _joint(rows: list[dict[str, _Cell]], key: str) -> str:
    cells = (row.get(key, "") for row in rows)
    return "; " if any("," in "".join(cell) for cell in cells) else ", "


def _parsed(source: str, text: str, by_line: bool) -> Any:
    if text.count("{") + text.count("[") > _MAX_CONTAINERS:
        raise InputError(f"{source} has more than {_MAX_CONTAINERS:,} objects and arrays.")
    place = ""
    try:
        # JSON Lines are often published as .json, and an array as .jsonl.
        if re.match(r"\s*\[", text) or not (by_line or _TWO_LINES.match(text)):
            return _DECODER.decode(text)
        lines = (each for each in enumerate(io.StringIO(text, newline=None), 1) if each[1].strip())
        records = []
        for number, line in islice(lines, MAX_ROWS + 1):
            place = f" on line {number}"
            records.append(_DECODER.decode(line))
    except json.JSONDecodeError as error:
        near = error.doc[max(0, error.pos - 20) : error.pos + 20]
        place = place or f" on line {error.lineno}"
        raise InputError(f"{source} is not JSON{place}: {error.msg}, near {near!r}.") from error
    except RecursionError as error:
        raise _too_deep(source) from error
    return records


def _records(source: str, parsed: Any, wanted: str, left_out: dict[str, str]) -> Any:
    """The list or object that holds the rows: the one that is clearly longest."""
    found = dict(_collections(parsed, ()))
    if not found:
        raise InputError(f"{source} should hold one list of objects, with one for each row.")
    longest = max(map(len, found.values()))
    chosen = [path for path, each in found.items() if 2 * len(each) > longest]
    if wanted and len(found) > 1:
        chosen = [path for path in found if path.casefold() == wanted.casefold()]
    if len(chosen) != 1:
        paths = ", ".join(f"'{path}'" for path in islice(found, 20))
        raise InputError(f"Say which list of {source} to use (--sheet). It has {paths}.")
    for path in (each for each in found if each != chosen[0]):
        left_out[f"list {path}"] = omission("A list", [path], "is not the one that was read")
    return found[chosen[0]]


def _collections(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Whatever could be the rows, under any wrapping keys."""
    if not value or len(path) > MAX_DEPTH:
        return
    if isinstance(value, list):
        if any(value) and all(each is None or isinstance(each, dict) for each in value):
            yield ".".join(path), value
    elif isinstance(value, dict):
        if _holds_alike_objects(value):
            yield ".".join(path), _by_row(value)
        else:
            for key, each in value.items():
                yield from _collections(each, (*path, key))


def _holds_alike_objects(value: dict[str, Any]) -> bool:
    if len(value) < 2 or not all(isinstance(each, dict) for each in value.values()):
        return False
    first, *others = islice(filter(None, value.values()), 20) if any(value.values()) else [{}]
    return 2 * sum(bool(first.keys() & each.keys()) for each in others) > len(others)


def _by_row(objects: dict[str, dict[str, Any]]) -> Any:
    """pandas writes an object for each column, keyed by row number."""
    numbers = next(iter(objects.values()))
    if "0" not in numbers or not all(map(str.isdigit, numbers)):
        return objects
    return [
        {heading: column.get(number) for heading, column in objects.items()}
        for number in islice(numbers, MAX_ROWS + 1)
    ]


class _Flattener:
    """Turns records into rows, and notes which columns were arrays and what is left out."""

    def __init__(self, source: str, left_out: dict[str, str]) -> None:
        self.source, self.left_out = source, left_out
        self.arrays: set[str] = set()

    def row(self, row: dict[str, _Cell], record: dict[str, Any]) -> dict[str, _Cell]:
        if record.get("type") == "Feature" and isinstance(record.get("properties"), dict):
            record = self._feature(record)
        self._add(row, record, "", 1)
        return row

    def _feature(self, feature: dict[str, Any]) -> dict[str, Any]:
        """GeoJSON keeps the columns under `properties`, and a place under `geometry`."""
        others = {k: v for k, v in feature.items() if k not in ("type", "properties", "geometry")}
        match feature.get("geometry"):
            case {"type": "Point", "coordinates": [longitude, latitude, *_]}:
                others |= {"longitude": longitude, "latitude": latitude}
            case dict():
                self.left_out["geometry"] = "The key “geometry” holds shapes on a map."
        own = set(map(str.lower, feature["properties"]))
        return feature["properties"] | {k: v for k, v in others.items() if k.lower() not in own}

    def _add(self, row: dict[str, _Cell], record: dict[str, Any], path: str, depth: int) -> None:
        if record and depth > MAX_DEPTH:
            raise _too_deep(self.source)
        for key, value in record.items():
            if isinstance(value, str):
                row[path + key] = value
            elif isinstance(value, dict):
                self._add(row, value, f"{path}{key}.", depth + 1)
            elif isinstance(value, list):
                self.arrays.add(path + key)
                row[path + key] = list(filter(None, self._items(value, path + key, depth + 1)))
            else:
                row[path + key] = _scalar(value)

    def _items(self, array: list[Any], column: str, depth: int) -> Iterator[str]:
        if array and depth > MAX_DEPTH:
            raise _too_deep(self.source)
        for item in array:
            if isinstance(item, list):
                yield from self._items(item, column, depth + 1)
            elif isinstance(item, dict):
                yield self._label(item, column, depth)
            else:
                yield _scalar(item).strip()

    def _label(self, item: dict[str, Any], column: str, depth: int) -> str:
        """An object in an array stands for its name, or else for its first words."""
        fields: dict[str, _Cell] = {}
        _Flattener(self.source, {})._add(fields, item, "", depth)
        texts = {key: cell for key, cell in fields.items() if cell and isinstance(cell, str)}
        best = min(texts, key=lambda k: (name_rank(k), not texts[k][0].isalpha()), default="")
        if len(fields) > bool(best) and f"fields {column}" not in self.left_out:
            why = f"holds objects, of which only “{best}” is kept" if best else "holds no text"
            self.left_out[f"fields {column}"] = f"The key “{column}” {why}."
        return texts.get(best, "")


def _scalar(value: str | bool | None) -> str:
    return value if isinstance(value, str) else {True: "yes", False: "no", None: ""}[value]


def _too_deep(source: str) -> InputError:
    return InputError(f"{source} is nested more than {MAX_DEPTH} deep.")
