"""Calls in scenarios that were logged elsewhere. Their tool calls are played again."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.scoring.logged import Note, scored_lines
from dialogue.scoring.scenarios import is_met_by_silence, judge
from dialogue.worlds.playing import LocalWorld
from dialogue.worlds.scenarios import Scenario, Scenarios
from dialogue.worlds.tools import ToolUse
from dialogue.worlds.world_data import MOST_DIFFERENCES


class _ToolCall(BaseModel):
    name: str
    # An object, or its JSON. None where an export's was erased.
    arguments: Any = {}


class _LoggedCall(BaseModel):
    call: str | int | None = None
    scenario: str | int
    tool_calls: list[_ToolCall] | None = None
    note: Note | None = None
    end_reason: str | None = None


def score_scenario_lines(
    path: Path, world: LocalWorld | None, scenarios: Scenarios, language: Language = ENGLISH
) -> Iterator[dict[str, object]]:
    return scored_lines(path, lambda line: _scored(line, world, scenarios, language))


def _scored(
    line: str, world: LocalWorld | None, scenarios: Scenarios, language: Language
) -> dict[str, object]:
    call = _LoggedCall.model_validate_json(line)
    try:
        scenario = scenarios.named(str(call.scenario))
    except InputError as error:
        raise ValueError(f"scenario: {error}") from error
    if world and "tool_calls" not in call.model_fields_set:
        raise ValueError("tool_calls: This is needed. Write [] for a call that made none.")
    made = [(each.name, each.arguments) for each in call.tool_calls or ()]
    is_erased = any(arguments is None for _, arguments in made)
    uses = world.play(scenario, made) if world and not is_erased else ()
    result = result_of(None if is_erased else world, scenario, uses, call.note or {}, language)
    if call.end_reason == "arm_failure":
        result["success"] = False
    elif world and is_erased:
        result["success"] = None
    return {"call": call.call} | result


def result_of(
    world: LocalWorld | None,
    scenario: Scenario,
    uses: Sequence[ToolUse],
    note: Mapping[str, str],
    language: Language = ENGLISH,
) -> dict[str, Any]:
    differences = world.data.differences(scenario.id, uses) if world else None
    found = judge(scenario, None if differences is None else not differences, note, language)
    # No study would take such a scenario, since meeting it shows nothing.
    is_idle = world and found.success and is_met_by_silence(world, scenario, language=language)
    return {
        "scenario": scenario.id,
        "success": None if is_idle else found.success,
        "state_matches": found.state_matches,
        "answers": found.right,
        "state_differences": differences and [e._asdict() for e in differences[:MOST_DIFFERENCES]],
    }
