"""A domain's next version, from a new table. All that its `domain.toml` says is kept."""

from dataclasses import replace
from pathlib import Path

from dialogue.acts import NAME
from dialogue.domains.building import Specification, read_specification
from dialogue.domains.columns import Column
from dialogue.domains.naming import Wording
from dialogue.domains.proposal import Choices, Proposal, propose
from dialogue.tables.table import slot_name


def propose_update(folder: Path, path: Path, choices: Choices) -> Proposal:
    """`choices` override what the domain has. New columns are proposed as in a new domain."""
    old = read_specification(folder)
    kinds = {slot: own["kind"] for slot, own in old.slots.items() if "kind" in own}
    corrected = {
        slot_name(k) for k, kind in choices.kinds.items() if kinds.get(slot_name(k)) != kind
    }
    reading = {key: getattr(choices, key) or value for key, value in old.reading.items()}
    fresh = propose(folder.name, path, replace(choices, **reading), kinds)  # type: ignore[arg-type]
    new, present = fresh.specification, fresh.table.columns
    known = _columns_in(old)
    added = [slot for slot in present if slot not in known]

    def kept(before: tuple[str, ...], now: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(s for s in present if (s in now if s in {*added, *corrected} else s in before))

    slots = {
        slot: _wording(old.slots[slot], own, fresh.columns[slot], choices)
        if slot in old.slots and slot not in corrected
        else own
        for slot, own in new.slots.items()
    }
    search = new.search if choices.search else tuple(s for s in old.search if s in present)
    specification = replace(
        old,
        search=search or new.search,
        ask=new.ask if choices.ask or old.ask is None else kept(old.ask, tuple(present)),
        not_in_tasks=kept(old.not_in_tasks, new.not_in_tasks),
        other_values={s: v for s, v in old.other_values.items() if s in present} | new.other_values,
        slots=slots | {slot: own for slot, own in old.slots.items() if slot == NAME},
        reading=new.reading,
    )
    if choices.noun and (choices.noun,) != old.nouns[:1]:
        specification = replace(specification, nouns=new.nouns, plural=new.plural)
    changes = (
        *(f"The column '{slot}' is new." for slot in added),
        *(
            f"The column '{slot}' has gone, with its wording."
            for slot in known
            if slot not in present
        ),
    )
    return replace(fresh, specification=specification, notes=(*fresh.notes, *changes))


def _columns_in(specification: Specification) -> list[str]:
    named = (NAME, *specification.slots, *specification.search, *(specification.ask or ()))
    return list(dict.fromkeys(named))


def _wording(old: Wording, new: Wording, column: Column, choices: Choices) -> Wording:
    """What follows from how the cells are written comes from the new table."""
    wording = dict(old) if "kind" in old else new | old
    wording |= {key: new[key] for key in ("separator", "order") if key in new}
    if "yes_no" in new:
        holds = choices.spoken.get(column.key) or wording["yes_no"]["holds"]
        wording["yes_no"] = new["yes_no"] | {"holds": holds}
    elif column.key in choices.spoken:
        wording["label"] = choices.spoken[column.key]
    if column.kind == "amount" and not column.has_bare_numbers:
        wording.pop("phrase", None)
    elif column.kind == "amount" and column.heading.unit:
        wording.setdefault("phrase", column.heading.unit)
    return wording
