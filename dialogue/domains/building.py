"""Making a `Domain` from a table and a specification, with defaults from the glossary."""

import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from dialogue.acts import DONTCARE, NAME, THIS
from dialogue.domains.domain import Domain
from dialogue.domains.table import read_table
from dialogue.domains.templates import check_replies, check_wording
from dialogue.domains.wording import SlotWording
from dialogue.errors import InputError, first_problem

_HERE = Path(__file__).parent
_GLOSSARY_KEYS = ("columns", "nouns", "searchable")


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Specification:
    """What `domain.toml` says about its table."""

    search: tuple[str, ...]
    ask: tuple[str, ...] | None = None
    # Values that callers may ask for although no row has them.
    other_values: dict[str, tuple[str, ...]] = field(default_factory=dict)
    nouns: tuple[str, ...] = ()
    plural: str = ""
    notice: str = ""
    slots: dict[str, dict[str, Any]] = field(default_factory=dict)
    replies: dict[str, tuple[str, ...]] = field(default_factory=dict)


def load_domain(folder: Path) -> Domain:
    """The domain that a folder's `table.csv` and `domain.toml` define."""
    path = folder / "domain.toml"
    try:
        specification = TypeAdapter(Specification).validate_python(_read_toml(path))
        return build_domain(folder.name, folder / "table.csv", specification)
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from error


def build_domain(name: str, table: Path, specification: Specification) -> Domain:
    columns, rows = read_table(table)
    askable = columns if specification.ask is None else specification.ask
    _check_columns(table, columns, specification, askable)
    known = {column: glossary_entry(column) for column in columns}
    hinted = [entry["nouns"] for entry in known.values() if "nouns" in entry]
    nouns = specification.nouns or tuple(hinted[0] if hinted else _glossary()["nouns"])
    informable = {
        slot: _unify_spelling(slot, rows, specification.other_values.get(slot, ()))
        for slot in specification.search
    }
    if empty := [slot for slot, values in informable.items() if not values]:
        raise InputError(f"{table}: the '{empty[0]}' column is empty, so it cannot be searched.")
    replies = {key: tuple(texts) for key, texts in _read_toml(_HERE / "replies.toml").items()}
    check_replies(specification.replies, replies)
    names = {row[NAME].casefold() for row in rows}
    return Domain(
        name=name,
        entities=tuple(rows),
        informable=informable,
        requestable=tuple(askable),
        nouns=nouns,
        plural=specification.plural or f"{nouns[0]}s",
        notice=specification.notice,
        slots={
            column: _wording(column, known[column], specification.slots.get(column, {}))
            for column in columns
        },
        replies=replies | specification.replies,
        other_names=tuple(
            each
            for each in specification.other_values.get(NAME, ())
            if each.casefold() not in names
        ),
    )


@cache
def _glossary() -> dict[str, Any]:
    return _read_toml(_HERE / "glossary.toml")


def glossary_entry(column: str) -> dict[str, Any]:
    bare = "".join(filter(str.isalnum, column))
    return next((entry for entry in _glossary()["slot"] if bare in entry["columns"]), {})


def _check_columns(
    table: Path, columns: list[str], specification: Specification, askable: Iterable[str]
) -> None:
    if not specification.search:
        raise InputError(f"{table}: name at least one column to search by.")
    for slot in (*specification.search, *askable, *specification.slots):
        if slot not in columns:
            raise InputError(f"{table} has no column '{slot}'. It has: {', '.join(columns)}.")
    if reserved := {NAME, THIS} & set(specification.search):
        raise InputError(f"{table}: '{reserved.pop()}' cannot be a column to search by.")


def _unify_spelling(
    slot: str, rows: list[dict[str, str]], others: Iterable[str]
) -> tuple[str, ...]:
    """Give each value its commonest spelling, and list the slot's values."""

    def key(value: str) -> str:
        return unicodedata.normalize("NFKC", value).casefold().rstrip(".")

    counts = Counter(row[slot] for row in rows if slot in row)
    spelling: dict[str, str] = {}
    for value in (*(value for value, _ in counts.most_common()), *others):
        spelling.setdefault(key(value), value)
    for row in rows:
        if slot in row:
            row[slot] = spelling[key(row[slot])]
    spelling.pop(DONTCARE, None)
    return tuple(value for _, value in sorted(spelling.items()))


def _wording(column: str, entry: dict[str, Any], own: dict[str, Any]) -> SlotWording:
    label = column.replace("_", " ")
    defaults = {key: value for key, value in entry.items() if key not in _GLOSSARY_KEYS}
    merged = {"label": label} | defaults | own
    for key in ("phrases", "synonyms"):
        merged[key] = defaults.get(key, {}) | own.get(key, {})
    merged["names"] = list(dict.fromkeys([merged["label"], *merged.get("names", [])]))
    wording = TypeAdapter(SlotWording).validate_python(merged)
    check_wording(column, wording)
    return wording


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
