"""Tests that any world must pass."""

from pathlib import Path
from typing import ClassVar

from callroom.parts.registry import Choice, Written
from callroom.parts.worlds import local_world, scenarios_in
from dialogue.scoring.scenarios import check_scenarios
from dialogue.worlds.changes import copy_of
from dialogue.worlds.playing import LocalWorld
from dialogue.worlds.scenarios import Scenario, Scenarios

# For the tests that need only examples.
_SOME = 10


class WorldContract:
    # Its registered name, or a dict of `name` and options.
    part: ClassVar[Written]
    # A file of them. Without one, the world's own.
    scenarios: ClassVar[str | Path | None] = None

    def make(self) -> LocalWorld:
        return local_world(Choice.of(self.part))

    def read(self) -> Scenarios:
        return scenarios_in(Path(self.scenarios) if self.scenarios else None, Choice.of(self.part))

    def some(self) -> list[Scenario]:
        with_actions_first = sorted(self.read().values(), key=lambda each: not each.actions)
        return with_actions_first[:_SOME]

    def test_a_study_would_take_every_scenario(self) -> None:
        check_scenarios(self.make(), self.read())

    def test_each_start_is_fresh_and_the_same(self) -> None:
        world = self.make().runner.part
        for scenario in self.some():
            state = world.start(scenario.model_dump())
            before = copy_of(state)
            for action in scenario.actions:
                world.act(state, action.name, copy_of(action.arguments))
            if world.start(scenario.model_dump()) != before:
                raise AssertionError(f"'{scenario.id}': `start` must give the same, fresh state.")

    def test_the_same_tool_calls_always_leave_the_same_state(self) -> None:
        world = self.make()
        for scenario in self.some():
            calls = [(each.name, each.arguments) for each in scenario.actions]
            if differences := world.data.differences(scenario.id, world.play(scenario, calls)):
                raise AssertionError(
                    f"'{scenario.id}' could never be met: {differences[0].place} differs each "
                    "time. `act` may use no clock, no chance and nothing outside the state."
                )

    def test_a_tool_that_refuses_has_changed_nothing(self) -> None:
        world = self.make()
        for scenario in self.some():
            for use in world.play(scenario, ((e.name, e.arguments) for e in scenario.actions)):
                odd = {k: "?" if isinstance(v, str) else v for k, v in use.arguments.items()}
                (tried,) = world.play(scenario, [(use.name, odd)])
                if tried.outcome.failed and tried.outcome.changes:
                    raise AssertionError(f"{use.name} refused, but had changed the state.")
