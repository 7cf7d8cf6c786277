"""Reading a CSV table as people and spreadsheets save it."""

import csv
import io
from collections import Counter
from pathlib import Path

from dialogue.acts import NAME
from dialogue.errors import InputError

MAX_BYTES = 20_000_000
MAX_ROWS = 10_000
_SEPARATORS = ",;\t|"
_MISSING = {"", "not available", "n/a", "#n/a", "null", "-"}


def slot_name(heading: str) -> str:
    return " ".join(heading.lower().split())


def read_table(path: Path) -> tuple[list[str], list[dict[str, str]]]:
    """The column names and the rows. A row leaves out its missing cells."""
    lines = _read_lines(path)
    header_line, columns, separator = _find_header(path, lines)
    for column, count in Counter(filter(None, columns)).items():
        if count > 1:
            raise InputError(f"{path}, line {header_line}: two columns are called '{column}'.")
    rows = []
    reader = csv.reader(lines[header_line:], delimiter=separator, strict=True)
    try:
        for raw in reader:
            cells = [" ".join(cell.replace("\0", "").split()) for cell in raw]
            if any(cells) and [slot_name(cell) for cell in cells] != columns:
                rows.append(_row(columns, cells))
            if len(rows) > MAX_ROWS:
                raise InputError(f"{path} has more than {MAX_ROWS:,} rows.")
    except (csv.Error, ValueError) as error:
        raise InputError(f"{path}, line {header_line + reader.line_num}: {error}.") from error
    if not rows:
        raise InputError(f"{path} has no rows below its header.")
    return list(filter(None, columns)), rows


def _read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 1_000_000} MB.")
        return io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _find_header(path: Path, lines: list[str]) -> tuple[int, list[str], str]:
    """The header is the first line with a `name` column and another; titles may stand above it."""
    for number, line in enumerate(lines[:50], start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator), [])
            columns = [slot_name(cell) for cell in cells]
            if NAME in columns and sum(map(bool, columns)) > 1:
                return number, columns, separator
    raise InputError(f"{path} needs a header with a 'name' column and at least one other.")


def _row(columns: list[str], cells: list[str]) -> dict[str, str]:
    row = {}
    for position, cell in enumerate(cells):
        if cell.lower() in _MISSING:
            continue
        if position >= len(columns) or not columns[position]:
            raise ValueError(f"'{cell}' stands in column {position + 1}, which has no heading")
        row[columns[position]] = cell
    if NAME not in row:
        raise ValueError("the 'name' column is empty")
    if not any(map(str.isalnum, row[NAME])):
        raise ValueError(f"the name '{row[NAME]}' has no letter or digit")
    return row
