"""Scenarios from JSON Lines, TOML, CSV or XLSX. The site reads them in a process of its own."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import PureWindowsPath
from typing import Any

from dialogue.errors import InputError
from dialogue.tables.csv_tables import read_csv
from dialogue.tables.encodings import decoded
from dialogue.tables.sheets import HEADER_WITHIN, Sheet
from dialogue.worlds.scenarios import Scenarios

MAX_FILE_BYTES = 5_000_000
_Rows = Iterator[tuple[str, object]]
_ANSWER_HEADING = re.compile(r"answers?\s*[.:]\s*(.+)", re.IGNORECASE | re.DOTALL)


def read_scenarios(path: str, content: bytes) -> Scenarios:
    source, suffix = PureWindowsPath(path).name, PureWindowsPath(path).suffix.lower()
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{source} is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
    if suffix in (".xlsx", ".xlsm"):
        # openpyxl is slow to load.
        from dialogue.tables.workbooks import read_workbook

        return Scenarios.checked(source, _in_sheet(read_workbook(source, content, "")))
    if suffix not in _READERS:
        raise InputError(f"{source} cannot be read. Save it as .jsonl, .toml, .csv or .xlsx.")
    try:
        return Scenarios.checked(source, _READERS[suffix](source, decoded(source, content, "")))
    except RecursionError as error:
        raise InputError(f"{source} is nested too deeply.") from error


def _in_json(source: str, text: str) -> _Rows:
    if text.lstrip().startswith("["):
        try:
            yield from _numbered(json.loads(text))
        except ValueError as error:
            raise InputError(f"{source} is not JSON: {error}.") from error
        return
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        try:
            if line.strip():
                yield f"line {number}", json.loads(line)
        except ValueError as error:
            yield f"line {number}", InputError(f"as a whole: {_not_json(error)}")


def _in_toml(source: str, text: str) -> _Rows:
    try:
        tables = list(tomllib.loads(text).values())
    except ValueError as error:
        raise InputError(f"{source} is not TOML: {error}.") from error
    if len(tables) != 1 or not isinstance(tables[0], list):
        raise InputError(f"{source}: begin each scenario with [[scenarios]], and add nothing else.")
    return _numbered(tables[0])


def _numbered(rows: list[object]) -> _Rows:
    return ((f"scenario {number}", row) for number, row in enumerate(rows, start=1))


def _in_csv(source: str, text: str) -> _Rows:
    # Cells of JSON are full of commas and quotes, so only the header tells the separator.
    headers = re.finditer(r'(?im)([,;\t|]) *"?card"? *(?:\1|\r?$)|^"?card"? *([,;\t|])', text)
    separator = next((each[1] or each[2] for each in headers), ",")
    return _in_sheet(read_csv(source, text, separator))


def _in_sheet(sheet: Sheet) -> _Rows:
    """Unlike a table's, its cells keep their line breaks."""
    rows = ((number, [each.strip() for each in cells]) for number, cells in sheet.written)
    top = islice(rows, HEADER_WITHIN)
    number, header = next((each for each in top if "card" in map(str.lower, each[1])), (0, []))
    if not header:
        raise InputError(f"{sheet.source} needs a header with the columns id and card.")
    names = [each.lower() for each in header if each]
    if twice := next((each for each in names if names.count(each) > 1), None):
        raise sheet.problem(number, f"two columns are called '{twice}'")
    for number, cells in rows:
        if any(cells) and cells != header:
            try:
                yield f"{sheet.unit} {number}", _in_row(header, cells)
            except InputError as error:
                yield f"{sheet.unit} {number}", error


def _in_row(header: list[str], cells: list[str]) -> dict[str, Any]:
    if any(cells[len(header) :]):
        raise InputError("its last cell: It has no heading. Put quotes around a cell with commas.")
    row, asked = dict[str, Any](), dict[str, str]()
    for heading, cell in zip(header, cells, strict=False):
        if not (heading and cell):
            continue
        if question := _ANSWER_HEADING.fullmatch(heading):
            asked[question[1]] = cell
        elif read := _CELLS.get(name := heading.lower()):
            try:
                row[name] = read(cell)
            except ValueError as error:
                raise InputError(f"{name}: {_not_json(error)}") from error
        else:
            row[heading] = cell
    if asked and isinstance(row.get("answers", {}), dict):
        row["answers"] = row.get("answers", {}) | asked
    return row


def _actions(cell: str) -> object:
    """JSON, or for each action its name and then its arguments as JSON."""
    found: list[object] = []
    value: object
    while cell := cell.lstrip(" \t\r\n,;"):
        name = re.match(r"([\w-]*)\s*", cell)
        assert name
        if name[1] and not cell.startswith("{", name.end()):
            value, end = {}, name.end()
        else:
            value, end = json.JSONDecoder().raw_decode(cell, name.end())
        if name[1]:
            value = {"name": name[1], "arguments": value}
        found += value if isinstance(value, list) else [value]
        cell = cell[end:]
    return found


def _answers(cell: str) -> object:
    if cell.startswith(("{", "[")):
        return json.loads(cell)
    pairs = [line.partition("=") for line in _lines(cell)]
    if not all(equals for _, equals, _ in pairs):
        raise InputError("answers: Write a line for each, such as: Order number = 4821")
    return {question.strip(): answer for question, _, answer in pairs}


def _lines(cell: str) -> list[str]:
    return [line for line in cell.splitlines() if line.strip()]


def _not_json(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "This is not JSON."
    near = error.doc[max(0, error.pos - 15) : error.pos + 15]
    return f"This is not JSON: {error.msg}, near {near!r}."


_READERS: dict[str, Callable[[str, str], _Rows]] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _in_json),
    **dict.fromkeys((".csv", ".tsv", ".txt"), _in_csv),
    ".toml": _in_toml,
}
_CELLS: dict[str, Callable[[str], object]] = {
    "actions": _actions,
    "answers": _answers,
    "script": lambda cell: json.loads(cell) if cell.startswith("[") else _lines(cell),
}
