"""Numbered rows of text, which every kind of file is read into, and the limits on them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dialogue.errors import InputError

MAX_BYTES = 60_000_000
MAX_ROWS = 10_000
MAX_COLUMNS = 100
# Titles may stand above the header, within this many rows.
HEADER_WITHIN = 50
# A terminal's colours, control codes, marks of no width, and halves of surrogate pairs from JSON.
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1b\x7f\u200b\ufeff\ud800-\udfff]")


@dataclass(frozen=True)
class Sheet:
    # For messages: the file, and what its rows are called.
    source: str
    unit: str
    # How many rows hold anything. It is known before they are read, so that a refusal is quick.
    height: int
    # Each row's number in the file, and its cells. They can be gone through once.
    written: Iterable[tuple[int, list[str]]]
    # The first row is the header and the others are records, with no titles or totals among them.
    records: bool = False
    # The positions of the columns that were arrays.
    arrays: frozenset[int] = frozenset()
    left_out: tuple[str, ...] = ()

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold anything, tidied, and without trailing empty cells."""
        for number, raw in self.written:
            cells = [" ".join(cell.split()) for cell in _sound(raw)]
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) > MAX_COLUMNS:
                raise too_wide(self.source, self.unit, number)
            if cells:
                yield number, cells

    def problem(self, number: int, cause: str) -> InputError:
        place = f", {self.unit} {number}" if number else ""
        return InputError(f"{self.source}{place}: {cause}.")

    def omission(self, number: int, cells: Iterable[str], why: str) -> str:
        return omission(f"{self.unit.capitalize()} {number}", cells, why)


def _sound(raw: list[str]) -> list[str]:
    whole = "".join(raw)
    if whole.isascii() and whole.isprintable():
        return raw
    return [unicodedata.normalize("NFC", _UNSEEN.sub("", cell)) for cell in raw]


def omission(place: str, cells: Iterable[str], why: str) -> str:
    words = ", ".join(filter(None, cells))
    start = words if len(words) <= 40 else words[:40].rsplit(" ", 1)[0].rstrip(",") + "…"
    return f"{place} (“{start}”) {why}." if start else f"{place} {why}."


def too_long(source: str) -> InputError:
    return InputError(f"{source} has more than {MAX_ROWS:,} rows.")


def too_wide(source: str, unit: str, number: int) -> InputError:
    return InputError(f"{source}, {unit} {number}: there are more than {MAX_COLUMNS} columns.")
