"""Calls that were logged elsewhere, a JSON line each, as the `jsonl` export writes them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from dialogue.domains.domain import Domain
from dialogue.domains.goals import Goal
from dialogue.domains.wishes import is_plain
from dialogue.errors import InputError, first_problem
from dialogue.scoring.notes import MAX_ENTRY_CHARACTERS, NoteScorer

_MAX_LINE_BYTES = 10_000_000


def _as_written(entry: Any) -> Any:
    match entry:
        case None:
            return ""
        case bool():
            return "yes" if entry else "no"
        case int() | float() | str():
            return str(entry)[:MAX_ENTRY_CHARACTERS]
        case list() if all(isinstance(each, str | int | float) for each in entry):
            return _as_written("; ".join(map(str, entry)))
    return entry


def _as_pairs(wishes: Any) -> Any:
    is_table = isinstance(wishes, dict)
    return [{"slot": slot, "value": each} for slot, each in wishes.items()] if is_table else wishes


Note = dict[str, Annotated[str, BeforeValidator(_as_written)]]


class _Wish(BaseModel):
    slot: str
    value: str


class LoggedCall(BaseModel):
    call: str | int | None = None
    task_constraints: Annotated[list[_Wish], BeforeValidator(_as_pairs)]
    task_requests: tuple[str, ...]
    note: Note | None = None
    end_reason: str | None = None


def score_lines(path: Path, domain: Domain) -> Iterator[dict[str, object]]:
    scorer = NoteScorer(domain)

    def scored(line: str) -> dict[str, object]:
        call = LoggedCall.model_validate_json(line)
        return {"call": call.call} | _scored(call, domain, scorer)

    return scored_lines(path, scored)


def scored_lines(
    path: Path, scored: Callable[[str], dict[str, object]]
) -> Iterator[dict[str, object]]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b""), start=1):
            if not line.strip():
                continue
            try:
                yield {"line": number} | scored(line.decode("utf-8-sig"))
            except ValueError as error:
                cause = first_problem(error) if isinstance(error, ValidationError) else error
                raise InputError(f"{path.name}, line {number}: {cause}") from error


def _scored(call: LoggedCall, domain: Domain, scorer: NoteScorer) -> dict[str, object]:
    if not (call.task_constraints or call.task_requests):
        return {"success": None}
    wishes = {_column(domain, each.slot): each.value for each in call.task_constraints}
    goal = Goal(
        {slot: _value(domain, slot, text) for slot, text in wishes.items()},
        tuple(_column(domain, slot) for slot in call.task_requests),
    )
    written = {key.casefold(): text for key, text in (call.note or {}).items()}
    found = scorer.judge(goal, {slot: written.get(slot.casefold(), "") for slot in domain.slots})
    return {
        "success": found.success and call.end_reason != "arm_failure",
        "name": None if found.row is None else domain.entities[found.row]["name"],
        "fits_task": found.fits_task,
        "details": found.right,
    }


def _column(domain: Domain, written: str) -> str:
    for slot in domain.slots:
        if slot.casefold() == written.casefold():
            return slot
    raise ValueError(
        f"the domain '{domain.name}' has no column '{written}'. It has: {', '.join(domain.slots)}."
    )


def _value(domain: Domain, slot: str, text: str) -> str:
    known = domain.informable.get(slot, ()) if is_plain(text) else ()
    return next((each for each in known if each.casefold() == text.casefold()), text)
