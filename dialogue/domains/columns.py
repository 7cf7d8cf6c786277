"""What a table's columns hold: yes and no, numbers or words; and what each is good for."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from dialogue.acts import NAME
from dialogue.domains.glossary import glossary_entry
from dialogue.domains.table import Table

# As in the papers' largest domains.
PROPOSED_SEARCHES = 6
_YES = {"1", "yes", "y", "true", "t", "✓", "✔", "✅", "☑", "ja", "wahr", "oui", "vrai"}
_NO = {"0", "no", "n", "false", "f", "✗", "✘", "✖", "❌", "nein", "falsch", "non", "faux"}
_UNSURE = {"unknown", "tbc", "tbd", "none", "maybe"}
_SYMBOLS = {
    "★": "star",
    "⭐": "star",
    "*": "star",
    "$": "dollar sign",
    "£": "pound sign",
    "€": "euro sign",
}
_NOT_A_VALUE = re.compile(r"#[A-Z/0]+[!?]|nan|NaN|None|NA|[–—?]")
_DECIMAL_COMMA = re.compile(r"-?(\d+|\d{1,3}([. ]\d{3})+)(,\d+)?")
_AMOUNT = re.compile(r"[-$£€]? ?\d[\d.,]*( ?[$£€]| ?[a-z]{1,7})?", re.IGNORECASE)
_LONGEST_VALUE_WORDS, _LONGEST_DETAIL_WORDS = 5, 12
_MOST_AMOUNTS, _MOST_VALUES = 12, 300


def cells(table: Table, column: str) -> list[str]:
    return [row[column] for row in table.rows if column in row]


def tidied(table: Table) -> Table:
    """With one spelling for yes, for no and for a number, and without spreadsheets' errors."""
    rows: list[dict[str, str]] = [{} for _ in table.rows]
    for column in table.columns:
        given = [row.get(column, "") for row in table.rows]
        spelling = {cell: cell for cell in given} if column == NAME else _spellings(given)
        for row, cell in zip(rows, given, strict=True):
            if cell in spelling:
                row[column] = spelling[cell]
    return Table(table.columns, rows, table.name_heading)


def _spellings(given: list[str]) -> dict[str, str]:
    """From each cell that holds a value to that value."""
    own = [cell for cell in given if cell and not _NOT_A_VALUE.fullmatch(cell)]
    # Among words, "None" and "NA" may be meant: no parking, or North America.
    if not all(_AMOUNT.fullmatch(cell) or _folded(cell) in _YES | _NO for cell in own):
        own += [cell for cell in given if cell in ("None", "NA")]
    sure = [cell for cell in own if _folded(cell) not in _UNSURE and cell != "NA"]
    answers = {_folded(cell) for cell in sure}
    if len(answers) == 1 and answers < (_YES - {"1", "t"}) | {"x"} and "" in given:
        # A column of ticks leaves its noes blank.
        return {"": "no"} | dict.fromkeys(sure, "yes")
    own = sure if len(answers) > 1 and yes_and_no(sure) else own
    return dict(zip(own, _respelt(own), strict=True))


def _folded(cell: str) -> str:
    return cell.casefold().replace("\ufe0f", "")


def _said(cell: str) -> str:
    """Symbols cannot be spoken or typed into a call: ★★★ is "3 stars", and A+ is "A plus"."""
    marks = _folded(cell).replace("☆", "")
    if len(set(marks)) == 1 and marks[0] in _SYMBOLS:
        return f"{len(marks)} {_SYMBOLS[marks[0]]}{'s' * (len(marks) > 1)}"
    return re.sub(r"(?<=^[A-G])\++$", lambda found: " plus" * len(found[0]), cell)


def _respelt(own: list[str]) -> list[str]:
    if all(re.fullmatch(r"-?\d+(\.0)?", cell) for cell in own):
        own = [cell.removesuffix(".0") for cell in own]
    if answers := yes_and_no(own):
        return [answers[_folded(cell) in _NO] for cell in own]
    # 1,200 alone could mean either, so it stays as it is written.
    if all(map(_DECIMAL_COMMA.fullmatch, own)) and any(re.search(r",\d\d?$", c) for c in own):
        return [re.sub(r"[. ]", "", cell).replace(",", ".") for cell in own]
    return list(map(_said, own))


def yes_and_no(own: Iterable[str]) -> tuple[str, str] | None:
    """How a column spells yes and no, if it holds nothing else."""
    ranked = [cell for cell, _ in Counter(own).most_common()]
    folded = set(map(_folded, ranked))
    # One letter alone may stand for anything: N for north, F for female.
    if not folded or not folded <= _YES | _NO or (len(folded) == 1 and folded < set("nft")):
        return None
    usual = ("1", "0") if folded <= {"0", "1"} else ("yes", "no")
    yes, no = (
        next((cell for cell in ranked if _folded(cell) in words), default)
        for words, default in zip((_YES, _NO), usual, strict=True)
    )
    return yes, no


def entropy(own: Sequence[str]) -> float:
    return -sum(n / len(own) * math.log(n / len(own)) for n in Counter(own).values())


def propose_search(table: Table) -> list[str]:
    """Columns with short values that recur. Well-known ones come first, then well-filled ones."""

    def merit(column: str) -> float:
        own = [cell.casefold() for cell in cells(table, column)]
        distinct, known = set(own), glossary_entry(column).get("searchable")
        limit = _MOST_AMOUNTS if all(map(_AMOUNT.fullmatch, distinct)) else _MOST_VALUES
        short = all(len(cell.split()) <= _LONGEST_VALUE_WORDS for cell in distinct)
        recur = yes_and_no(own) or len(distinct) <= min(limit, max(2, 0.6 * len(own)))
        if known is False or len(distinct) < 2 or not (known or (short and recur)):
            return 0.0
        return bool(known) + len(own) / len(table.rows) / (1 + len(distinct) / len(own))

    merits = {column: merit(column) for column in table.columns}
    best = sorted(filter(merits.__getitem__, merits), key=lambda column: -merits[column])
    return [column for column in table.columns if column in best[:PROPOSED_SEARCHES]]


def unfit_for_tasks(table: Table) -> list[str]:
    """Columns that no task should send a caller to listen to: ids, links and long texts."""

    def unfit(column: str) -> bool:
        own = cells(table, column)
        words = sum(len(cell.split()) for cell in own)
        return (
            bool(re.fullmatch(r"(.*[ _-])?(id|uuid|sku|url|index)|#|unnamed: \d+", column))
            or any("://" in cell for cell in own)
            or words > _LONGEST_DETAIL_WORDS * len(own)
        )

    return [column for column in table.columns if column != NAME and unfit(column)]
