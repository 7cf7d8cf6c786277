"""Making a `Domain` from a table and a specification, with defaults from the glossary."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from dialogue.acts import DONTCARE, NAME, THIS
from dialogue.domains.columns import entropy
from dialogue.domains.domain import Domain
from dialogue.domains.glossary import ENTRY_KEYS, glossary, glossary_entry, read_toml, usual_replies
from dialogue.domains.templates import check_replies, check_wording
from dialogue.domains.wording import SlotWording, YesNo
from dialogue.errors import InputError, first_problem
from dialogue.tables.table import Table, read_stored_table

ReadingChoice = Literal["name_column", "sheet", "encoding"]
_WORDING, _YES_NO = TypeAdapter(SlotWording), TypeAdapter(YesNo)


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Specification:
    """What `domain.toml` says about its table."""

    search: tuple[str, ...]
    ask: tuple[str, ...] | None = None
    not_in_tasks: tuple[str, ...] = ()
    nouns: tuple[str, ...] = ()
    plural: str = ""
    notice: str = ""
    # Values that callers may ask for although no row has them.
    other_values: dict[str, tuple[str, ...]] = field(default_factory=dict)
    slots: dict[str, dict[str, Any]] = field(default_factory=dict)
    replies: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # How the user's file was read, for the next one that updates it.
    reading: dict[ReadingChoice, str] = field(default_factory=dict)


def read_specification(folder: Path) -> Specification:
    path = folder / "domain.toml"
    try:
        return TypeAdapter(Specification).validate_python(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error


def load_domain(folder: Path) -> Domain:
    """The domain that a folder's `table.csv` and `domain.toml` define."""
    path = folder / "domain.toml"
    try:
        return build_domain(
            folder.name, read_stored_table(folder / "table.csv"), read_specification(folder)
        )
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from error


def build_domain(name: str, table: Table, specification: Specification) -> Domain:
    columns, rows = table.columns, [dict(row) for row in table.rows]
    askable = columns if specification.ask is None else specification.ask
    _check_columns(columns, specification, askable)
    nouns = (
        specification.nouns
        or hinted_nouns(columns, specification.slots)
        or tuple(glossary()["nouns"])
    )
    own = {column: specification.slots.get(column, {}) for column in columns}
    informable = {
        slot: _unify_spelling(
            slot,
            rows,
            specification.other_values.get(slot, ()),
            str(own[slot].get("separator", "")),
        )
        for slot in specification.search
    }
    cells = {slot: [row[slot] for row in rows if slot in row] for slot in columns}
    if empty := [slot for slot in informable if not cells[slot]]:
        raise ValueError(f"the '{empty[0]}' column is empty, so it cannot be searched")
    check_replies(specification.replies, usual_replies())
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
            column: _wording(column, own[column], informable.get(column, cells[column]))
            for column in columns
        },
        replies=usual_replies() | specification.replies,
        other_names=tuple(
            each
            for each in specification.other_values.get(NAME, ())
            if each.casefold() not in names
        ),
        not_in_tasks=specification.not_in_tasks,
        by_entropy=tuple(sorted(informable, key=lambda slot: -entropy(cells[slot]))),
    )


def hinted_nouns(columns: Iterable[str], slots: dict[str, dict[str, Any]]) -> tuple[str, ...]:
    """A table with a column of cuisines lists restaurants."""
    entries = (glossary_entry(each, slots.get(each, {}).get("like", "")) for each in columns)
    return tuple(next((entry["nouns"] for entry in entries if "nouns" in entry), ()))


def _check_columns(columns: list[str], specification: Specification, ask: Iterable[str]) -> None:
    if not specification.search:
        raise ValueError("name at least one column to search by")
    for slot in (*specification.search, *ask, *specification.not_in_tasks, *specification.slots):
        if slot not in columns:
            raise ValueError(f"the table has no column '{slot}'. It has: {', '.join(columns)}")
    if reserved := {NAME, THIS} & set(specification.search):
        raise ValueError(f"'{reserved.pop()}' cannot be a column to search by")


def _unify_spelling(
    slot: str, rows: list[dict[str, str]], others: Iterable[str], separator: str
) -> tuple[str, ...]:
    """Give each value its commonest spelling, and list the slot's values."""

    def key(value: str) -> str:
        return unicodedata.normalize("NFKC", value).casefold().rstrip(".")

    def items(cell: str) -> list[str]:
        return [item.strip() for item in cell.split(separator)] if separator else [cell]

    counts = Counter(item for row in rows if slot in row for item in items(row[slot]))
    spelling: dict[str, str] = {}
    for value in (*(value for value, _ in counts.most_common()), *others):
        spelling.setdefault(key(value), value)
    for row in rows:
        if slot in row:
            row[slot] = f"{separator} ".join(spelling[key(item)] for item in items(row[slot]))
    spelling.pop(DONTCARE, None)
    return tuple(value for _, value in sorted(spelling.items()))


def _wording(column: str, own: dict[str, Any], values: Iterable[str]) -> SlotWording:
    own = dict(own)
    entry = glossary_entry(column, like := own.pop("like", ""))
    if like and not entry:
        names = ", ".join(each["name"] for each in glossary()["slot"])
        raise ValueError(f"slots.{column}.like must be one of: {names}")
    defaults = {key: value for key, value in entry.items() if key not in ENTRY_KEYS}
    spellings = {value.casefold(): value for value in values}
    if "yes_no" in own:
        yes_no = _YES_NO.validate_python(own["yes_no"])
        if strays := set(spellings.values()) - {yes_no.yes, yes_no.no}:
            raise ValueError(f"the '{column}' column has '{strays.pop()}', but is yes or no")
        defaults = yes_no.wording()
    merged = {"label": column.replace("_", " ")} | defaults | own
    for key in ("phrases", "synonyms"):
        # The glossary writes in lower case, and a table may not.
        known = {spellings.get(value, value): each for value, each in defaults.get(key, {}).items()}
        merged[key] = known | own.get(key, {})
    merged["names"] = list(dict.fromkeys([merged["label"], *merged.get("names", [])]))
    wording = _WORDING.validate_python(merged)
    check_wording(column, wording)
    if (wording.kind == "list") != bool(wording.separator):
        raise ValueError(f"slots.{column} needs both kind = 'list' and a separator, or neither")
    return wording
