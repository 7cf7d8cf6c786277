"""From a file, as people and programs save it, to a table."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from pathlib import Path

from dialogue.acts import NAME
from dialogue.errors import InputError
from dialogue.tables.csv_tables import read_csv
from dialogue.tables.encodings import decoded
from dialogue.tables.json_tables import read_json
from dialogue.tables.layout import NUMBER, Rows, find_header, is_units, slot_name, strays
from dialogue.tables.name_column import headed_as_names, varied_like_names
from dialogue.tables.sheets import HEADER_WITHIN, MAX_BYTES, MAX_ROWS, Sheet, omission, too_long

_MISSING = {"", "not available", "n/a", "#n/a", "null", "-"}
_UNREAD_KINDS = (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".docx")
_JSON, _JSON_LINES = (".json", ".geojson"), (".jsonl", ".ndjson")
# Nobody could listen to more, and putting it into words would hold up a call.
_MAX_CELL_CHARACTERS, _MAX_WORD_CHARACTERS, _MAX_HEADING_CHARACTERS = 32_767, 2000, 1000
_YEAR = re.compile(r"(19|20)\d\d")
# What pandas calls a column that had no heading.
_UNNAMED = re.compile(r"Unnamed: \d+")


@dataclass(frozen=True)
class Table:
    columns: list[str]
    # A row leaves out its missing cells.
    rows: list[dict[str, str]]
    # The heading of the column that is now called `name`.
    name_heading: str = NAME
    # Each column's heading in its own letter case, which tells its words apart.
    headings: dict[str, str] = field(default_factory=dict, compare=False)
    # Columns that a JSON file gave as arrays.
    arrays: frozenset[str] = field(default=frozenset(), compare=False)
    # A sentence for each row or column of the file that is not here, which says why.
    left_out: tuple[str, ...] = field(default=(), compare=False)
    # Where each row stands in the file, as in "Line 7".
    places: tuple[str, ...] = field(default=(), compare=False)


def read_table(
    path: Path, name_column: str = "", sheet_name: str = "", encoding: str = ""
) -> Table:
    return _table(_read_sheet(path, sheet_name, encoding), slot_name(name_column))


def read_stored_table(path: Path) -> Table:
    """A domain's own `table.csv`. While it is as it was written, nothing in it is guessed at."""
    with suppress(InputError):
        sheet = read_csv(path.name, decoded(path.name, _content(path), "utf-8"), ",")
        columns, *body = [cells for _, cells in sheet.rows()] or [[]]
        rows = [_row(columns, cells) for cells in body]
        if (
            NAME in columns
            and columns == list(dict.fromkeys(filter(None, map(slot_name, columns))))
            and {len(cells) for _, cells in sheet.written} == {len(columns)}
            and 0 < len(rows) == sum(NAME in row for row in rows)
        ):
            return Table(columns, rows, headings=dict(zip(columns, columns, strict=True)))
    # Someone has saved it in another way. Its domain may name a column that is empty.
    return _table(_read_sheet(path, "", ""), "", keep_empty=True)


def without_section_titles(table: Table) -> Table:
    """A row that holds only a name is a title if the table opens with one, or it ends in ":"."""
    rows = table.rows
    places = table.places or tuple(f"Row {n + 1}" for n in range(len(rows)))
    heads = {n for n, row in enumerate(rows[:-1]) if len(row) == 1 and len(rows[n + 1]) > 2}
    in_sections = 0 in heads and len(heads) > 1
    titles = {n for n in heads if in_sections or rows[n][NAME].endswith(":")}
    why = "is the title of a section"
    return replace(
        table,
        rows=[row for n, row in enumerate(rows) if n not in titles],
        places=tuple(place for n, place in enumerate(places) if n not in titles),
        left_out=(
            *table.left_out,
            *(omission(places[n], rows[n].values(), why) for n in sorted(titles)),
        ),
    )


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is larger than {MAX_BYTES // 1_000_000} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _read_sheet(path: Path, sheet_name: str, encoding: str) -> Sheet:
    content, suffix = _content(path), path.suffix.lower()
    if suffix in _UNREAD_KINDS:
        raise InputError(f"{path.name} cannot be read. Save it as XLSX, CSV or JSON.")
    if suffix in (".xlsx", ".xlsm") or content.startswith(b"PK\3\4"):
        # openpyxl is slow to load.
        from dialogue.tables.workbooks import read_workbook

        return read_workbook(path.name, content, sheet_name)
    text = decoded(path.name, content, encoding)
    if suffix in _JSON + _JSON_LINES:
        return read_json(path.name, text, suffix in _JSON_LINES, sheet_name)
    return read_csv(path.name, text)


def _table(sheet: Sheet, wanted: str, keep_empty: bool = False) -> Table:
    header, rows = _header_and_rows(sheet, wanted or NAME)
    too_long_to_say = list(_blank_long_cells(sheet, rows, header))
    omitted = {number: "stands above the header" for number in rows if number < header}
    body = {number: cells for number, cells in rows.items() if number > header}
    headings = ["" if _UNNAMED.fullmatch(each) else each for each in rows[header]]
    units: list[str] = []
    if body and not sheet.records:
        omitted |= strays(body, rows[header])
        first = min(body)
        if is_units(body[first], list(islice(body.values(), 1, 20))):
            units, omitted[first] = body[first], "holds units, which are now in the headings"
    body = {number: cells for number, cells in body.items() if number not in omitted}
    if not body:
        raise InputError(f"{sheet.source} has no rows below its header.")
    _check_headings(sheet, header, headings, body)
    columns = [
        ["" if cell.lower() in _MISSING else cell for cell in column[1:]]
        for column in zip_longest(headings, *body.values(), fillvalue="")
    ]
    headings += [""] * (len(columns) - len(headings))
    named = _name_position(sheet, header, headings, columns, wanted)
    omitted |= _nameless(sheet, headings[named], dict(zip(body, columns[named], strict=True)))
    kept = {index: number for index, number in enumerate(body) if number not in omitted}
    columns = [[column[index] for index in kept] for column in columns]
    unused = dict(_unused_columns(headings, columns, named, keep_empty))
    keys = {n: slot_name(each) for n, each in enumerate(headings) if n not in unused} | {
        named: NAME
    }
    cells = zip(*(columns[position] for position in keys), strict=True)
    written = {key: _with_unit(headings[n], "".join(units[n : n + 1])) for n, key in keys.items()}
    name_heading = slot_name(headings[named]) or NAME
    return Table(
        columns=list(keys.values()),
        rows=[
            {key: cell for key, cell in zip(keys.values(), row, strict=True) if cell}
            for row in cells
        ],
        name_heading=name_heading,
        headings=written | {name_heading: written[NAME]},
        arrays=frozenset(key for position, key in keys.items() if position in sheet.arrays),
        left_out=(
            *sheet.left_out,
            *unused.values(),
            *too_long_to_say,
            *(sheet.omission(number, rows[number], omitted[number]) for number in sorted(omitted)),
        ),
        places=tuple(f"{sheet.unit.capitalize()} {number}" for number in kept.values()),
    )


def _header_and_rows(sheet: Sheet, name: str) -> tuple[int, Rows]:
    unread = sheet.rows()
    top = dict(islice(unread, HEADER_WITHIN))
    header = (
        0 if sheet.records and len(top.get(0, ())) > 1 else find_header(sheet.source, top, name)
    )
    if sheet.height - sum(number <= header for number in top) > MAX_ROWS:
        raise too_long(sheet.source)
    return header, top | dict(unread)


def _blank_long_cells(sheet: Sheet, rows: Rows, header: int) -> Iterator[str]:
    if max(map(len, rows[header])) > _MAX_HEADING_CHARACTERS:
        raise sheet.problem(header, f"a heading has over {_MAX_HEADING_CHARACTERS:,} characters")
    for number, cells in rows.items():
        if max(map(len, cells)) <= _MAX_WORD_CHARACTERS:
            continue
        for position, cell in enumerate(cells):
            longest = max(map(len, cell.split()), default=0)
            if len(cell) > _MAX_CELL_CHARACTERS or longest > _MAX_WORD_CHARACTERS:
                cells[position] = "-"
                yield sheet.omission(number, [cell], "is a cell too long to say")


def _check_headings(sheet: Sheet, header: int, headings: list[str], body: Rows) -> None:
    for heading, count in Counter(filter(None, map(slot_name, headings))).items():
        if count > 1:
            raise sheet.problem(header, f"two columns are called '{heading}'")
    # In a CSV file, a cell past the last heading may have been moved there by a stray comma.
    if sheet.unit == "line":
        widths = {len(cells) for _, cells in sheet.written if len(cells) > 1}
        for number, cells in body.items():
            beyond = [cell for cell in cells[len(headings) :] if cell.lower() not in _MISSING]
            if beyond and len(widths) > 1:
                cause = f"'{cells[-1]}' stands in column {len(cells)}, which has no heading"
                raise sheet.problem(number, cause)


def _row(columns: list[str], cells: list[str]) -> dict[str, str]:
    pairs = zip(columns, cells, strict=False)
    return {column: cell for column, cell in pairs if cell.lower() not in _MISSING}


def _name_position(
    sheet: Sheet, header: int, headings: list[str], columns: list[list[str]], wanted: str
) -> int:
    keys = list(map(slot_name, headings))
    if wanted not in ("", NAME):
        if wanted not in keys:
            listed = ", ".join(filter(None, keys))
            raise sheet.problem(header, f"there is no column '{wanted}', only {listed}")
        if NAME in keys:
            raise sheet.problem(
                header, f"'{wanted}' cannot give the names while a column is 'name'"
            )
        return keys.index(wanted)
    if NAME in keys:
        return keys.index(NAME)
    if (headed := headed_as_names(headings, columns)) is not None:
        return headed
    for key, cells in zip(keys, columns, strict=True):
        numeric = NUMBER.fullmatch(key) and not _YEAR.fullmatch(key)
        if key and not sheet.records and (numeric or key in map(str.lower, cells)):
            raise sheet.problem(header, f"'{key}' looks like a value. Add a row of headings")
    varied = varied_like_names(headings, columns)
    if len(varied) == 1:
        return varied[0]
    raise sheet.problem(
        header,
        "there is no 'name' column. Say which column has the names (--name-column): "
        + ", ".join(filter(None, [keys[position] for position in varied] or keys)),
    )


def _nameless(sheet: Sheet, heading: str, names: dict[int, str]) -> dict[int, str]:
    numbers = [number for number, name in names.items() if not any(map(str.isalnum, name))]
    if 2 * len(numbers) > len(names):
        cause = (
            f"the '{slot_name(heading)}' column is empty, or has no letter or digit, in most rows"
        )
        raise sheet.problem(numbers[0], cause)
    return dict.fromkeys(numbers, "has no name")


def _unused_columns(
    headings: list[str], columns: list[list[str]], named: int, keep_empty: bool
) -> Iterator[tuple[int, str]]:
    for position, (heading, cells) in enumerate(zip(headings, columns, strict=True)):
        place = f"Column {position + 1}"
        if not (any(cells) or (heading and keep_empty)):
            yield position, omission(place, [heading], "is empty")
        elif not heading and position != named:
            index = "".join(cells).isdigit()
            why = "only numbers the rows" if index and not position else "has no heading"
            yield position, omission(place, islice(filter(None, cells), 3), why)


def _with_unit(heading: str, unit: str) -> str:
    unit = unit.strip("()[]-")
    return f"{heading} ({unit})" if unit and not re.fullmatch("(?i)units?:?", unit) else heading
