"""What a call's scenario and tool calls come to, for its page and for exports."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any
from uuid import UUID

import orjson

from dialogue.worlds.world_data import MOST_DIFFERENCES
from trial_site.calls.models import Call, Note
from trial_site.calls.scoring import scenario_finding
from trial_site.scenarios.models import EndState, ToolCall
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned

Record = dict[str, Any]


def exported(study: Study, calls: Collection[UUID]) -> dict[UUID, Record]:
    """For each call, the keys that `score --world` reads, and its result."""
    made = defaultdict[UUID, list[ToolCall]](list)
    for row in ToolCall.objects.filter(call__in=calls):
        made[row.call_id].append(row)
    matches = dict(EndState.objects.filter(call__in=calls).values_list("call", "matches"))
    found = {}
    for pk, scenario in Call.objects.filter(pk__in=calls).values_list("pk", "task__scenario"):
        differences = _differences(study, scenario, made[pk]) if pk in matches else None
        found[pk] = {
            "scenario": scenario or None,
            "state_matches": matches.get(pk),
            "state_differences": differences and differences[:MOST_DIFFERENCES],
            "tool_calls": list(map(_exported_call, made[pk])),
        }
    return found


def _exported_call(row: ToolCall) -> Record:
    """Its arguments stay JSON text, since a column must have one type."""
    erasable = {"arguments": row.arguments, "answer": row.answer}
    return {
        "turn": row.turn,
        "name": row.name,
        **(dict.fromkeys(erasable) if row.is_erased else erasable),
        "failed": row.failed,
        "changed_state": None if row.is_erased else bool(orjson.loads(row.changes)),
        "secs": round(row.secs, 4),
    }


def _differences(study: Study, scenario: str, rows: list[ToolCall]) -> list[Record] | None:
    """None once a tool call has been erased."""
    if not (world := Pinned(study).world()) or any(row.is_erased for row in rows):
        return None
    uses = [row.as_use() for row in rows]
    return [each._asdict() for each in world.differences(scenario, uses)]


def shown(call: Call) -> Record:
    study = call.participant.study
    scenario = Pinned(study).scenarios()[call.task.scenario]
    note = Note.objects.filter(call=call).values_list("entries", flat=True).first() or {}
    finding = scenario_finding(call, study)
    differences = _differences(study, scenario.id, list(call.tool_calls.all()))
    return {
        "id": scenario.id,
        "actions": [(e.name, orjson.dumps(e.arguments).decode()) for e in scenario.actions],
        "state_matches": finding.state_matches,
        "differences": differences and differences[:MOST_DIFFERENCES],
        "more": len((differences or [])[MOST_DIFFERENCES:]),
        "answers": [
            (question, note.get(question, ""), true, finding.right[question])
            for question, true in scenario.answers.items()
        ],
    }
