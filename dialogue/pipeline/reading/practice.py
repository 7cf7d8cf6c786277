"""Invented tables of many kinds, so that the reader learns nothing that is one table's own."""

from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from dialogue.acts import NAME
from dialogue.domains import naming
from dialogue.domains.building import Specification, build_domain
from dialogue.domains.columns import as_table, columns_of
from dialogue.domains.domain import Domain
from dialogue.domains.glossary import read_toml
from dialogue.domains.wishes import number_text
from dialogue.tables.table import Table

_ROWS, _FEW_STEPS = 40, 6


@cache
def practice_source() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("practice_tables.toml"))


def practice_domains() -> list[Domain]:
    kinds = practice_source().items()
    return [_domain(name, kind, Random(name)) for name, kind in kinds if isinstance(kind, dict)]


def _domain(name: str, kind: dict[str, Any], rng: Random) -> Domain:
    cells = {NAME: kind["names"], **kind["words"], **dict.fromkeys(kind["yes_no"], ("yes", "no"))}
    search = [column for column in cells if column != NAME]
    for column, amount in kind["amounts"].items():
        steps = range(1 + round((amount["high"] - amount["low"]) / amount["step"]))
        numbers = (number_text(amount["low"] + step * amount["step"]) for step in steps)
        cells[column] = list(map(amount["form"].format, numbers))
        search += [column] * (len(steps) <= _FEW_STEPS)
    cells |= dict.fromkeys(kind["details"], ("on request",))
    rows = [{column: rng.choice(own) for column, own in cells.items()} for _ in range(_ROWS)]
    table = Table(list(cells), rows)
    columns = columns_of(table, dict.fromkeys(kind["yes_no"], "yes_no"))
    slots = naming.propose_wordings(columns)
    for column, holds in kind["yes_no"].items():
        slots[column]["yes_no"]["holds"] = holds
    nouns, plural = tuple(kind["nouns"]), kind["plural"]
    specification = Specification(tuple(search), nouns=nouns, plural=plural, slots=slots)
    return build_domain(name, as_table(table, columns), specification)
