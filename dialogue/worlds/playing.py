"""A world's tools for one scenario, and playing tool calls through them with no caller."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from dialogue.errors import InputError, Outage, PartFailure
from dialogue.guard import Guard
from dialogue.worlds.runner import WorldRunner
from dialogue.worlds.scenarios import Scenario
from dialogue.worlds.tools import Definition, Outcome, ToolLog, Tools, ToolUse
from dialogue.worlds.world_data import WorldData, changes_of

START_LIMIT_SECS = 60.0


@dataclass(frozen=True)
class WorldTools:
    data: WorldData
    # Or what stands in for one in another process.
    runner: WorldRunner
    guard: Guard
    scenario: str
    changes_things = True

    @property
    def instructions(self) -> str:
        return self.data.instructions

    @property
    def definitions(self) -> Sequence[Definition]:
        return self.data.tools

    def use(
        self, name: str, arguments: dict[str, Any], past: Sequence[ToolUse], log: ToolLog
    ) -> Outcome:
        """A world belongs to no arm, so its trouble ends no call."""
        try:
            return self.guard.run(self.runner.act, self.scenario, changes_of(past), name, arguments)
        except (PartFailure, Outage) as error:
            return Outcome.error(f"{getattr(error, 'summary', error)} Nothing was done.")


class NoTools:
    """With no world, a lab's own service does the work. That may well change things too."""

    instructions, definitions, changes_things = "", (), True

    def use(
        self, name: str, arguments: dict[str, Any], past: Sequence[ToolUse], log: ToolLog
    ) -> Outcome:
        return Outcome.error("There are no tools.")


class LocalWorld:
    """A world in this process, which starts each scenario when that is first needed."""

    def __init__(self, runner: WorldRunner, limit_secs: float) -> None:
        self.runner, self._guard, self.data = runner, Guard(runner.label, limit_secs), runner.data
        # For each scenario that was started, those of its own actions that failed, in words.
        self.failures: dict[str, list[str]] = {}

    def toolset(self, scenario: Scenario) -> WorldTools:
        toolset = WorldTools(self.data, self.runner, self._guard, scenario.id)
        if scenario.id not in self.failures:
            self._start(scenario)
            uses = _played(toolset, ((each.name, each.arguments) for each in scenario.actions))
            self.data.expected[scenario.id] = changes_of(uses)
            self.failures[scenario.id] = [
                f"actions.{number}: {use.name} fails with {shorten(use.outcome.answer, 400)}"
                for number, use in enumerate(uses, start=1)
                if use.outcome.failed
            ]
        return toolset

    def play(self, scenario: Scenario, calls: Iterable[tuple[str, object]]) -> Sequence[ToolUse]:
        return _played(self.toolset(scenario), calls)

    def _start(self, scenario: Scenario) -> None:
        try:
            Guard(self._guard.label, START_LIMIT_SECS).run(self.runner.start, scenario.model_dump())
        except PartFailure as error:
            cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
            raise InputError(f"The scenario '{scenario.id}' cannot start. {cause}") from error


def _played(toolset: WorldTools, calls: Iterable[tuple[str, object]]) -> Sequence[ToolUse]:
    tools = Tools(toolset, ToolLog())
    for name, arguments in calls:
        tools.run(name, arguments)
    return tools.used()
