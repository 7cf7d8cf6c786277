"""What a user's table, and perhaps an ontology, would make as a domain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from dialogue.acts import NAME
from dialogue.domains import naming
from dialogue.domains.building import ReadingChoice, Specification, hinted_nouns
from dialogue.domains.columns import SEARCHABLE_KINDS, Column, as_table, columns_of, propose_search
from dialogue.domains.glossary import glossary
from dialogue.domains.wording import Kind
from dialogue.errors import InputError, first_problem
from dialogue.pronunciation import english
from dialogue.tables.table import Table, read_table, slot_name, without_section_titles


class _Ontology(BaseModel):
    """What DSTC2's ontology and PyDial's rules files have in common."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    informable: dict[str, list[str]]
    requestable: list[str] | None = None
    type: str = ""


@dataclass(frozen=True)
class Choices:
    """What the user has said about the table. Whatever is left out is proposed from it."""

    search: Sequence[str] = ()
    ask: Sequence[str] = ()
    ontology: Path | None = None
    name_column: str = ""
    sheet: str = ""
    encoding: str = ""
    noun: str = ""
    # From a column to its name as spoken; for a yes/no column, to what a yes means.
    spoken: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, Kind] = field(default_factory=dict)
    # From a scale to its values, the lowest first.
    orders: dict[str, list[str]] = field(default_factory=dict)
    # From a column to more `names` and `synonyms` for its wording.
    callers_words: dict[str, naming.Wording] = field(default_factory=dict)
    # The columns that `search` and `ask` were ticked among, if the table may have others by now.
    shown: Sequence[str] = ()


@dataclass(frozen=True)
class Proposal:
    # With its cells as the domain keeps them.
    table: Table
    specification: Specification
    columns: dict[str, Column]
    # What the user should know of how the table was read: a sentence each.
    notes: tuple[str, ...]


def propose(name: str, path: Path, choices: Choices, known: Mapping[str, Kind] = {}) -> Proposal:
    """`known` has the kinds that its columns had in an earlier table."""
    given = read_table(path, choices.name_column, choices.sheet, choices.encoding)
    given = without_section_titles(given)
    lists = _read_ontology(choices.ontology) if choices.ontology else _Ontology(informable={})
    values = {slot_name(slot): each for slot, each in lists.informable.items()}
    columns = columns_of(
        given, {**known, **{slot_name(k): kind for k, kind in choices.kinds.items()}}
    )
    if not choices.shown and (strays := set(map(slot_name, choices.kinds)) - columns.keys()):
        raise InputError(
            f"{path.name} has no column '{strays.pop()}'. It has: {', '.join(columns)}."
        )
    table = as_table(given, columns)
    # Whoever names a column to search by knows better than its looks.
    named = {*map(slot_name, choices.search), *values} - {*map(slot_name, choices.kinds), *known}
    if misjudged := [k for k in columns if k in named and columns[k].kind not in SEARCHABLE_KINDS]:
        columns |= columns_of(replace(given, columns=misjudged), dict.fromkeys(misjudged, "words"))
        table = as_table(given, columns)
    if choices.shown:
        asked = (key for key in table.columns if key in choices.ask or key not in choices.shown)
        choices = replace(
            choices, search=[s for s in choices.search if s in columns], ask=list(asked)
        )
    search = [slot_name(slot) for slot in choices.search] or [s for s in values if s != NAME]
    search = list(dict.fromkeys(search or propose_search(list(columns.values()))))
    listed = [slot for slot in map(slot_name, lists.requestable or ()) if slot in table.columns]
    ask = list(dict.fromkeys([slot_name(slot) for slot in choices.ask] or listed or table.columns))
    slots = _wordings(path, columns, choices)
    noun = choices.noun or lists.type
    hints = [
        table.name_heading,
        *(key for key, each in columns.items() if "id" in each.heading.label.split()),
    ]
    nouns = () if noun else hinted_nouns(table.columns, slots)
    noun = noun or next(iter(nouns), "") or naming.propose_noun([hints[0], name, path.stem, *hints])
    specification = Specification(
        search=tuple(search),
        ask=tuple(ask),
        not_in_tasks=tuple(
            k for k, each in columns.items() if k in ask and _is_unfit_for_tasks(each)
        ),
        other_values=dict(_other_values(table, values, search)),
        nouns=nouns
        or tuple(
            glossary()["nouns_by_kind"].get(
                noun, dict.fromkeys([noun, *noun.split()[-1:]]) if noun else []
            )
        ),
        plural=english().plural_noun(noun) if noun else "",
        slots=slots,
        reading={
            key: getattr(choices, key) for key in get_args(ReadingChoice) if getattr(choices, key)
        },
    )
    return Proposal(table, specification, columns, given.left_out)


def _is_unfit_for_tasks(column: Column) -> bool:
    """Nobody should be sent to listen to a link, or to what every row says."""
    says_nothing = len(column.values) == 1 and len(column.filled) == len(column.cells) > 5
    return (
        column.kind in ("internal", "link", "text") or column.heading.has("aside") or says_nothing
    )


def _wordings(
    path: Path, columns: dict[str, Column], choices: Choices
) -> dict[str, naming.Wording]:
    try:
        slots = naming.propose_wordings(columns)
    except ValueError as error:
        raise InputError(f"{path.name}: {error}.") from error
    for column, spoken in ((c, words) for c, words in choices.spoken.items() if c in slots):
        if "yes_no" in slots[column]:
            slots[column]["yes_no"]["holds"] = spoken
        elif spoken != naming.label_of(column, slots[column]):
            slots[column]["label"] = spoken
    for column, more in ((c, words) for c, words in choices.callers_words.items() if c in slots):
        slots[column] = naming.with_callers_words(column, slots[column], more)
    for column, order in choices.orders.items():
        if order and (key := slot_name(column)) in slots and columns[key].kind == "scale":
            slots[key]["order"] = order
    return slots


def _other_values(
    table: Table, values: dict[str, list[str]], search: Sequence[str]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Those of an ontology that no row has."""
    for slot in (slot for slot in values if slot in (*search, NAME)):
        present = {row[slot].casefold() for row in table.rows if slot in row}
        if others := [v for v in values[slot] if v.strip() and v.casefold() not in present]:
            yield slot, tuple(others)


def _read_ontology(path: Path) -> _Ontology:
    try:
        return _Ontology.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise InputError(f"{path} is not an ontology: {first_problem(error)}") from error
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
