"""Turning a user's table, and perhaps an ontology, into a domain's folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError

from dialogue.acts import NAME
from dialogue.domains.building import Specification, build_domain, glossary_entry
from dialogue.domains.table import read_table, slot_name
from dialogue.errors import InputError, first_problem

_MAX_SEARCHED = 6
_LONGEST_VALUE_WORDS = 4


class _Ontology(BaseModel):
    """What DSTC2's ontology and PyDial's rules files have in common."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    informable: dict[str, list[str]]
    requestable: list[str] | None = None


def import_table(
    table: Path, folder: Path, search: Sequence[str] = (), ontology: Path | None = None
) -> None:
    """Write `table.csv` and `domain.toml` into the folder, if they make a sound domain."""
    columns, rows = read_table(table)
    lists = _read_ontology(ontology) if ontology else _Ontology(informable={})
    values = {slot_name(slot): each for slot, each in lists.informable.items()}
    chosen = [slot_name(slot) for slot in search] or [slot for slot in values if slot != NAME]
    chosen = list(dict.fromkeys(chosen or _propose_search(table, columns, rows)))
    ask = [slot_name(slot) for slot in lists.requestable or columns]
    present = {(slot, value.casefold()) for row in rows for slot, value in row.items()}
    others = {
        slot: [value for value in each if value.strip() and (slot, value.casefold()) not in present]
        for slot, each in values.items()
        if slot in (*chosen, NAME)
    }
    specification = Specification(
        search=tuple(chosen),
        ask=tuple(dict.fromkeys(slot for slot in ask if slot in columns)),
        other_values={slot: tuple(each) for slot, each in others.items() if each},
    )
    domain = build_domain(folder.name, table, specification)
    folder.mkdir()
    shutil.copyfile(table, folder / "table.csv")
    written = {
        "nouns": domain.nouns,
        "search": specification.search,
        "ask": specification.ask,
        "other_values": specification.other_values,
    }
    (folder / "domain.toml").write_text(tomli_w.dumps(written), encoding="utf-8")


def _read_ontology(path: Path) -> _Ontology:
    try:
        return _Ontology.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise InputError(f"{path} is not an ontology: {first_problem(error)}") from error
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _propose_search(table: Path, columns: list[str], rows: list[dict[str, str]]) -> list[str]:
    """Columns that are mostly filled, with short values that recur."""

    def searchable(column: str) -> bool:
        cells = [row[column].casefold() for row in rows if column in row]
        short = all(len(cell.split()) <= _LONGEST_VALUE_WORDS for cell in cells)
        suits = short and 2 * len(cells) > len(rows) and 1 < len(set(cells)) <= len(cells) / 2
        return bool(cells) and glossary_entry(column).get("searchable", suits)

    if proposed := [column for column in columns if searchable(column)]:
        return proposed[:_MAX_SEARCHED]
    raise InputError(f"No column of {table} looks like one to search by. Name some with --search.")
