"""A scenario for `chat`: its card, its tools, and what a call in it comes to."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from callroom.parts.registry import Choice, Written
from callroom.parts.worlds import local_world, scenarios_in
from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.scoring.logged_scenarios import result_of
from dialogue.scoring.scenarios import note_from_replies
from dialogue.worlds.playing import NoTools
from dialogue.worlds.scenarios import refuse
from dialogue.worlds.tools import Toolset, ToolUse

_MET = {True: "was met", False: "was not met", None: "has nothing that would tell if it was met"}


class ScenarioChat:
    def __init__(
        self,
        world: Written | None,
        file: Path | None,
        wanted: str | None,
        language: Language = ENGLISH,
    ) -> None:
        self._language = language
        choice = Choice.of(world) if world else None
        scenarios = scenarios_in(file, choice)
        self._scenario = scenario = scenarios.named(wanted or next(iter(scenarios)))
        self._world = local_world(choice) if choice else None
        self.toolset: Toolset = self._world.toolset(scenario) if self._world else NoTools()
        failures = self._world.failures[scenario.id] if self._world else []
        refuse([f"{scenarios.places[scenario.id]}, {each}" for each in failures])

    @property
    def card(self) -> str:
        return "\n".join([self._scenario.card, *(f"To note: {e}" for e in self._scenario.answers)])

    def note_in(self, written: Sequence[str]) -> dict[str, str]:
        note = {key.strip(): text for key, _, text in (each.partition("=") for each in written)}
        asked = self._scenario.answers
        if {key.casefold() for key in note} - {key.casefold() for key in asked}:
            raise InputError(
                f"This scenario's note asks only for: {', '.join(asked) or 'nothing'}."
            )
        return note

    def result(
        self, uses: Sequence[ToolUse], replies: Sequence[str], note: Mapping[str, str] | None
    ) -> dict[str, Any]:
        if note is None:
            note = note_from_replies(self._scenario, replies, self._language)
        return result_of(self._world, self._scenario, uses, note, self._language)


def turn_as_json(heard: str, uses: Sequence[ToolUse], reply: str) -> dict[str, Any]:
    calls = [{"name": e.name, "arguments": e.arguments, "answer": e.outcome.answer} for e in uses]
    return {"heard": heard, "tool_calls": calls, "reply": reply}


def turn_in_words(turn: Mapping[str, Any], with_heard: bool) -> str:
    calls = (
        f"  {e['name']} {json.dumps(e['arguments'], ensure_ascii=False)} → {e['answer'][:300]}"
        for e in turn["tool_calls"]
    )
    heard = [f"You: {turn['heard'] or '(nothing)'}"] * with_heard
    return "\n".join([*heard, *calls, f"System: {turn['reply']}"])


def result_in_words(result: Mapping[str, Any]) -> str:
    differences = (
        f"{e['place']} is {e['found'] or 'missing'}, and should be {e['expected'] or 'missing'}."
        for e in result["state_differences"] or ()
    )
    answers = (
        f"{question}: {'right' if right else 'wrong or missing'}"
        for question, right in result["answers"].items()
    )
    return "\n".join(["", *differences, *answers, f"The scenario {_MET[result['success']]}."])
