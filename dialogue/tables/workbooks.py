"""The rows of an Excel workbook.

openpyxl reads the list of sheets and the styles. The cells are read here, because it makes an
object for each cell of a merged area, and takes too long over a million cells.
python-calamine is quicker, but gives no number formats: it reads 02134 as 2134, and 15% as 0.15.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_SHARED_STRINGS, SHARED_STRINGS, SHEET_MAIN_NS

from dialogue.errors import InputError
from dialogue.tables.cell_formats import as_shown
from dialogue.tables.sheets import (
    HEADER_WITHIN,
    MAX_COLUMNS,
    MAX_ROWS,
    Sheet,
    omission,
    too_long,
    too_wide,
)

_MAX_UNPACKED_BYTES = 150_000_000
# For the parts that openpyxl reads whole.
_MAX_PART_BYTES = 10_000_000
_VALUE, _FORMULA, _INLINE, _TEXT, _RUN, _STRING = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("v", "f", "is", "t", "r", "si")
)
_MERGED_DOWN = re.compile(rb"""mergeCell ref=["']([A-Z]+)(\d+):\1(\d+)""")


@dataclass(frozen=True)
class _Page:
    title: str
    shown: bool
    xml: bytes
    # Where in `xml` each row that holds a value starts and ends, and how many it holds.
    spans: list[tuple[int, int, int]]


def read_workbook(source: str, content: bytes, wanted: str) -> Sheet:
    with _damage_named(source):
        reader = ExcelReader(io.BytesIO(content), read_only=True, keep_links=False)
        _check_size(source, reader.archive.infolist())
        reader.read_manifest()
        reader.read_workbook()
        pages = [
            _page(sheet.name, sheet.state == "visible", reader.archive.read(part.target))
            for sheet, part in reader.parser.find_sheets()
            if "chartsheet" not in part.Type
        ]
        page = _choose(source, pages, wanted)
        source = f"{source}, sheet '{page.title}'"
        if len(page.spans) > MAX_ROWS + HEADER_WITHIN:
            raise too_long(source)
        for span in page.spans:
            if span[2] > MAX_COLUMNS:
                raise too_wide(source, "row", int(_row_element(page, span).get("r", 1)))
        apply_stylesheet(reader.archive, reader.wb)
    left_out = tuple(
        omission("A sheet", [each.title], "is not the one that was read")
        for each in pages
        if each.spans and each is not page
    )
    return Sheet(source, "row", len(page.spans), _rows(source, page, reader), left_out=left_out)


@contextmanager
def _damage_named(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can fail anywhere in the zip or XML readers.
        raise InputError(f"{source} is not an XLSX workbook that can be read: {error}") from error


def _check_size(source: str, parts: list[Any]) -> None:
    if sum(part.file_size for part in parts) > _MAX_UNPACKED_BYTES:
        raise InputError(f"{source} unpacks to over {_MAX_UNPACKED_BYTES // 1_000_000} MB.")
    for part in parts:
        if part.file_size > _MAX_PART_BYTES and part.filename.endswith(("styles.xml", "book.xml")):
            raise InputError(f"{source} has too many styles or names. Save it as CSV.")


def _page(title: str, shown: bool, xml: bytes) -> _Page:
    """Rows are found without parsing: a million of them may hold nothing but a style."""
    data = re.search(rb"<(\w+:|)sheetData", xml)
    prefix, end = (data[1], data.end()) if data else (b"", len(xml))
    opening, closing, value, inline, empty = (
        each.replace(b"~", prefix)
        for each in (b"<~row", b"</~row>", b"</~v>", b"</~is>", b"<~v></~v>")
    )
    # A value, or a formula that gives a number and may have none saved.
    held = rb'</~(?:v>(?<!<~v></~v>)|is>)|<~c r="\w+"(?: s="\d+")?><~f>'
    filled = re.compile(held.replace(b"~", prefix))
    spans: list[tuple[int, int, int]] = []
    while len(spans) <= MAX_ROWS + HEADER_WITHIN and (found := filled.search(xml, end)):
        start, end = xml.rfind(opening, end, found.start()), xml.find(closing, found.end())
        if min(start, end) < 0:
            break
        end += len(closing)
        row = xml[start:end]
        spans.append((start, end, row.count(value) + row.count(inline) - row.count(empty)))
    if data and not xml.rstrip().endswith(b"worksheet>"):
        raise ValueError("a sheet is cut short")
    return _Page(title, shown, xml, spans)


def _choose(source: str, pages: list[_Page], wanted: str) -> _Page:
    shown = [page for page in pages if page.shown and page.spans] or pages
    tables = [page for page in shown if sum(span[2] > 1 for span in page.spans) > 2]
    chosen = tables or [max(shown, key=lambda page: sum(span[2] > 1 for span in page.spans))]
    if wanted:
        chosen = [page for page in pages if page.title.casefold() == wanted.casefold()]
    if len(chosen) != 1:
        titles = ", ".join(f"'{page.title}'" for page in chosen or pages)
        raise InputError(f"Say which sheet of {source} to use (--sheet). It has {titles}.")
    return chosen[0]


def _row_element(page: _Page, span: tuple[int, int, int]) -> Element:
    """The row is parsed inside the sheet's own root, which declares its namespaces."""
    root = re.search(rb"<((?:\w+:)?worksheet)[^>]*>", page.xml)
    if not root:
        raise ValueError("a sheet is not a worksheet")
    return fromstring(root[0] + page.xml[span[0] : span[1]] + b"</" + root[1] + b">")[0]


def _rows(source: str, page: _Page, reader: Any) -> Iterator[tuple[int, list[str]]]:
    with _damage_named(source):
        values, number = _Values(reader), 0
        merges = {
            (int(found[2]), column_index_from_string(found[1].decode())): int(found[3])
            for found in _MERGED_DOWN.finditer(page.xml, page.spans[-1][1] if page.spans else 0)
        }
        # A cell that is merged downwards holds until its last row.
        held: dict[int, tuple[int, str]] = {}
        for span in page.spans:
            row, column = _row_element(page, span), 0
            number = int(row.get("r", number + 1))
            cells = [""] * MAX_COLUMNS
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                text = values.text(cell)
                if text is None:
                    raise InputError(
                        f"{source}, row {number}: column {get_column_letter(column)} is a formula "
                        "with no saved result. Save the workbook from Excel."
                    )
                if text.strip():
                    if column > MAX_COLUMNS:
                        raise too_wide(source, "row", number)
                    cells[column - 1] = text
                    if (number, column) in merges:
                        held[column - 1] = merges[number, column], text
            for position, (last, text) in held.items():
                if number <= last:
                    cells[position] = text
            yield number, cells


class _Values:
    """What cells hold, given the workbook's strings and styles."""

    def __init__(self, reader: Any) -> None:
        self.book = reader.wb
        custom = dict(enumerate(self.book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
        forms = BUILTIN_FORMATS | custom
        self.forms = [forms.get(style.numFmtId, "General") for style in self.book._cell_styles]
        part = reader.package.find(SHARED_STRINGS)
        # Strings are read as they are needed, so that a refusal does not wait for them all.
        self.unread = _strings(reader.archive, part.PartName[1:] if part else ARC_SHARED_STRINGS)
        self.strings: list[str] = []

    def text(self, cell: Element) -> str | None:
        """None stands for a formula with no saved result."""
        kind, value = cell.get("t", "n"), cell.findtext(_VALUE)
        if kind == "inlineStr":
            return "".join(map(_string, cell.findall(_INLINE)))
        if not value:
            return None if kind == "n" and cell.find(_FORMULA) is not None else ""
        if kind == "s":
            while len(self.strings) <= int(value):
                self.strings.append(next(self.unread))
            return self.strings[int(value)]
        if kind == "n":
            return self._number(float(value), int(cell.get("s", 0)))
        if kind == "b":
            return "no" if value in ("0", "false") else "yes"
        return as_shown(from_ISO8601(value), "") if kind == "d" else value

    def _number(self, number: float, style: int) -> str:
        if style not in self.book._date_formats:
            return as_shown(number, self.forms[style] if style < len(self.forms) else "General")
        try:
            lasting = style in self.book._timedelta_formats
            return as_shown(from_excel(number, self.book.epoch, timedelta=lasting), "")
        except (OverflowError, ValueError):
            return as_shown(number, "General")


def _strings(archive: Any, name: str) -> Iterator[str]:
    for _, element in iterparse(archive.open(name)):
        if element.tag == _STRING:
            yield _string(element)
            element.clear()
    raise ValueError("a cell's text is missing")


def _string(element: Element) -> str:
    """Plain text, or runs of it in different fonts."""
    text = element.findtext(_TEXT) or "".join(
        run.findtext(_TEXT, "") for run in element.findall(_RUN)
    )
    return unescape(text) if "_x" in text else text
