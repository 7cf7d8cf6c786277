"""Turning a user's table, and perhaps an ontology, into a domain's folder."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError

from dialogue.acts import NAME
from dialogue.domains import columns, naming
from dialogue.domains.building import Specification, build_domain
from dialogue.domains.glossary import glossary, glossary_entry
from dialogue.domains.table import Table, read_table, slot_name, without_section_titles
from dialogue.errors import InputError, first_problem
from dialogue.pronunciation import english

# A policy's size grows with the cube of its slots.
MAX_SEARCHED = 12
MAX_VALUES = 2000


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


def propose(name: str, path: Path, choices: Choices) -> tuple[Table, Specification]:
    table = read_table(path, choices.name_column, choices.sheet, choices.encoding)
    table = columns.tidied(without_section_titles(table))
    lists = _read_ontology(choices.ontology) if choices.ontology else _Ontology(informable={})
    values = {slot_name(slot): each for slot, each in lists.informable.items()}
    search = [slot_name(slot) for slot in choices.search] or [s for s in values if s != NAME]
    search = list(dict.fromkeys(search or columns.propose_search(table)))
    listed = [slot for slot in map(slot_name, lists.requestable or ()) if slot in table.columns]
    ask = list(dict.fromkeys([slot_name(slot) for slot in choices.ask] or listed or table.columns))
    present = {(slot, value.casefold()) for row in table.rows for slot, value in row.items()}
    others = {
        slot: [value for value in each if value.strip() and (slot, value.casefold()) not in present]
        for slot, each in values.items()
        if slot in (*search, NAME)
    }
    slots = {column: naming.propose_wording(table, column) for column in table.columns}
    for column, spoken in ((c, words) for c, words in choices.spoken.items() if c in slots):
        if "yes_no" in slots[column]:
            slots[column]["yes_no"]["holds"] = spoken
        elif spoken != (glossary_entry(column) | slots[column])["label"]:
            slots[column]["label"] = spoken
    noun = choices.noun or lists.type
    if not (noun or any("nouns" in glossary_entry(column) for column in table.columns)):
        noun = naming.propose_noun([table.name_heading, name, path.stem])
    return table, Specification(
        search=tuple(search),
        ask=tuple(ask),
        not_in_tasks=tuple(slot for slot in columns.unfit_for_tasks(table) if slot in ask),
        other_values={slot: tuple(each) for slot, each in others.items() if each},
        nouns=tuple(glossary()["nouns_by_kind"].get(noun, [noun] if noun else [])),
        plural=english().plural_noun(noun) if noun else "",
        slots={column: wording for column, wording in slots.items() if wording},
    )


def import_table(path: Path, folder: Path, choices: Choices) -> None:
    """Write `table.csv` and `domain.toml` into the folder, if they make a sound domain."""
    table, specification = propose(folder.name, path, choices)
    if not specification.search:
        raise InputError(f"No column of {path.name} looks like one to search by. Name some.")
    if len(specification.search) > MAX_SEARCHED:
        raise InputError(f"At most {MAX_SEARCHED} columns can be searched by.")
    try:
        domain = build_domain(folder.name, table, specification)
    except ValidationError as error:
        raise InputError(f"The wording is wrong. {first_problem(error)}") from error
    except ValueError as error:
        raise InputError(f"{path.name}: {error}.") from error
    for slot, values in domain.informable.items():
        if len(values) > MAX_VALUES:
            raise InputError(f"'{slot}' has over {MAX_VALUES:,} values: too many to search by.")
        if not domain.slots[slot].yes_no:
            for value in (each for each in values if not any(map(str.isalnum, each))):
                raise InputError(f"A caller cannot say '{value}' in '{slot}'. Write it in words.")
    folder.mkdir()
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, table.columns)
        writer.writeheader()
        writer.writerows(table.rows)
    written = vars(specification) | {"nouns": domain.nouns, "plural": domain.plural}
    text = tomli_w.dumps({key: value for key, value in written.items() if value})
    (folder / "domain.toml").write_text(text, encoding="utf-8")


def _read_ontology(path: Path) -> _Ontology:
    try:
        return _Ontology.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise InputError(f"{path} is not an ontology: {first_problem(error)}") from error
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
