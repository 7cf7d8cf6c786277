"""A table's columns, each with its kind and its cells as they will be said; and which to search."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dialogue.acts import NAME
from dialogue.domains import cells as spelling
from dialogue.domains.glossary import glossary_entry
from dialogue.domains.headings import Heading, read_heading
from dialogue.domains.kinds import kind_of, separator_of
from dialogue.domains.measures import measure_of, topic_in
from dialogue.domains.wording import Kind, SlotWording
from dialogue.tables.table import Table

# As in the papers' largest domains.
PROPOSED_SEARCHES = 6
MAX_VALUES = 5000
SEARCHABLE_KINDS = ("words", "list", "scale", "yes_no", "amount")
_LONGEST_VALUE_WORDS = 5
_MOST_AMOUNTS, _MOST_VALUES = 12, 300
_LEAST_MERIT = 0.42
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


@dataclass(frozen=True)
class Column:
    key: str
    heading: Heading
    kind: Kind
    # One for each row, and "" where it is missing.
    cells: list[str]
    separator: str = ""
    # The glossary entry that gives its wording, if its key does not.
    like: str = ""

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def values(self) -> Counter[str]:
        if not self.separator:
            return Counter(self.filled)
        return Counter(item.strip() for cell in self.filled for item in cell.split(self.separator))

    def in_order(self) -> list[str]:
        """As far as that is known."""
        measure = measure_of(SlotWording(self.heading.label), self.values)
        return sorted(
            self.values, key=lambda value: measure.numbers.get(value, 0) if measure else 0
        )

    @property
    def has_bare_numbers(self) -> bool:
        return 2 * len(self.worded_cells) < len(self.values)

    @property
    def worded_cells(self) -> list[str]:
        return [
            cell for cell in self.values if not (cell[-1].isdigit() and cell[0] in "-0123456789")
        ]


def columns_of(table: Table, kinds: Mapping[str, Kind]) -> dict[str, Column]:
    """All but the names. `kinds` are the user's corrections."""
    return {key: _column(table, key, kinds.get(key)) for key in table.columns if key != NAME}


def _column(table: Table, key: str, kind: Kind | None) -> Column:
    given = [row.get(key, "").translate(_FROM_FULL_WIDTH) for row in table.rows]
    plain = spelling.plain_spellings(given)
    cells = [plain.get(cell, "") for cell in given]
    filled = [cell for cell in cells if cell]
    heading = read_heading(table.headings.get(key, key), spelling.is_numeric(filled[:500]))
    column = Column(key, heading, kind or kind_of(heading, filled, key in table.arrays), cells)
    distinct, spelt = list(dict.fromkeys(filled)), {}
    if column.kind == "list":
        column = replace(column, separator=separator_of(filled))
        joint = f"{column.separator} " if column.separator in ",;" else f" {column.separator} "
        spelt = {cell: joint.join(spelling.split_list(cell, column.separator)) for cell in distinct}
    elif column.kind == "amount":
        is_money = topic_in(heading.label) == "price" or heading.unit[:1] in tuple("$£¥₹")
        spelt = spelling.amount_spellings(distinct, is_money)
        if "%" in heading.unit and all(
            re.fullmatch(r"0?(\.\d+)?|1(\.0+)?", cell) for cell in distinct
        ):
            # Under such a heading, 0.25 is more often a quarter than 0.25%.
            column = replace(column, heading=Heading(f"share of {heading.label}"))
    elif column.kind == "date":
        spelt = spelling.date_spellings(distinct)
    elif column.kind == "scale" and distinct and None not in map(spelling.level_of, distinct):
        if heading.has("stars") or spelling.is_in_stars(distinct):
            column, spelt = replace(column, like="stars"), spelling.star_spellings(distinct)
        elif heading.has("price_level") or not distinct[0][0].isdigit():
            column, spelt = replace(column, like="pricerange"), spelling.price_spellings(distinct)
    return replace(column, cells=[spelt.get(cell, cell) for cell in cells])


def as_table(table: Table, columns: Mapping[str, Column]) -> Table:
    """The table as the domain keeps it."""
    keys = [key for key in table.columns if key == NAME or key in columns]
    rows = [
        {key: cell for key in keys if (cell := row[key] if key == NAME else columns[key].cells[n])}
        for n, row in enumerate(table.rows)
    ]
    return replace(table, columns=keys, rows=rows)


def entropy(own: Iterable[str]) -> float:
    counts = Counter(own)
    return -sum(n / counts.total() * math.log(n / counts.total()) for n in counts.values())


def propose_search(columns: Sequence[Column]) -> list[str]:
    """Columns with short values that recur. Well-known ones come first, then well-filled ones."""
    fit = [each for each in columns if _can_be_searched(each)]
    merits = {each.key: _merit(each) for each in fit}
    chosen: list[Column] = []
    for column in sorted(fit, key=lambda each: -merits[each.key]):
        least = _LEAST_MERIT if len(chosen) >= PROPOSED_SEARCHES // 2 else 0
        wanted = merits[column.key] > least and len(chosen) < PROPOSED_SEARCHES
        if wanted and not any(_says_the_same(column, other) for other in chosen):
            chosen.append(column)
    # A domain needs one, even if few of its values recur.
    last_resort = sorted(fit, key=lambda each: (each.kind == "amount", len(each.values)))[:1]
    keys = {each.key for each in chosen or last_resort}
    return [each.key for each in columns if each.key in keys]


def _can_be_searched(column: Column) -> bool:
    values = column.values
    return (
        column.kind in SEARCHABLE_KINDS
        and glossary_entry(column.key).get("searchable") is not False
        and 1 < len(values) <= MAX_VALUES
        and all(any(map(str.isalnum, value)) for value in values)
    )


def _merit(column: Column) -> float:
    heading, values, rows = column.heading, column.values, len(column.cells)
    distinct, is_amount = len({value.casefold() for value in values}), column.kind == "amount"
    entry = glossary_entry(column.key, column.like) or glossary_entry(heading.label)
    telling = topic_in(heading.label) in ("food", "area", "brand", "type") or entry.get(
        "searchable"
    )
    is_list = column.kind == "list" and (
        heading.has("list") or distinct < 0.3 * values.total() or rows < 30
    )
    known = bool(telling and not is_amount) or column.kind == "scale" or is_list
    long = sum(n for value, n in values.items() if len(value.split()) > _LONGEST_VALUE_WORDS)
    limit = min(_MOST_AMOUNTS if is_amount else _MOST_VALUES, max(2, 0.6 * values.total()))
    if heading.has("aside") or long > 0.05 * values.total() or (distinct > limit and not known):
        return 0.0
    if (is_amount and topic_in(heading.label) == "price") or len(column.filled) < 0.15 * rows:
        return 0.0
    # A column in which nearly all rows agree, or nearly none, narrows no search usefully.
    spread = min(1.0, 6 * (1 - max(values.values()) / len(column.filled)))
    useful = len(column.filled) / rows * spread / (1 + 3 * distinct / max(values.total(), 100))
    # An amount takes bounds anyway, and nobody says a code such as "4WD-X2".
    spoken = sum(n for value, n in values.items() if len(value) > 2 and not _has_digit(value))
    sayable = column.kind in ("yes_no", "scale") or spoken > values.total() / 2
    merit = (known * (distinct <= limit or rows < 30) * spread + useful) * (1 if sayable else 0.5)
    if is_amount and heading.unit and not topic_in(heading.label):
        return min(merit, _LEAST_MERIT)
    # Nearly every hotel has wifi, and callers ask for it all the same.
    return max(merit, _LEAST_MERIT + merit / 100) if column.kind == "yes_no" else merit


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def _says_the_same(column: Column, other: Column) -> bool:
    """As a country and its currency do. In a small table that happens by chance."""
    pairs = {pair for pair in zip(column.cells, other.cells, strict=True) if all(pair)}
    alike = len(pairs) <= 1.1 * min(len(set(column.filled)), len(set(other.filled)))
    return alike and len(column.cells) >= 10 * len(pairs) > 0
