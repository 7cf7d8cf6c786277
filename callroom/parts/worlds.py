"""An installed world in this process, and its scenarios."""

from pathlib import Path

from callroom.parts.registry import Choice, registered
from dialogue.errors import InputError, PartFailure
from dialogue.guard import Guard
from dialogue.worlds.playing import START_LIMIT_SECS, LocalWorld
from dialogue.worlds.runner import WorldRunner
from dialogue.worlds.scenario_files import MAX_FILE_BYTES, read_scenarios
from dialogue.worlds.scenarios import Scenarios

TOOL_LIMIT_SECS = 5.0


def _runner(choice: Choice) -> WorldRunner:
    source = registered("world", choice.name)
    try:
        return Guard(source.label, START_LIMIT_SECS).run(source.make, choice.options, None, None)
    except PartFailure as error:
        raise error.__cause__ if isinstance(error.__cause__, InputError) else error from None


def local_world(choice: Choice, limit_secs: float = TOOL_LIMIT_SECS) -> LocalWorld:
    return LocalWorld(_runner(choice), limit_secs)


def own_scenarios(choice: Choice) -> Scenarios:
    runner = _runner(choice)
    rows = Guard(runner.label, START_LIMIT_SECS).run(
        lambda: list(getattr(runner.part, "scenarios", ()))
    )
    if not rows:
        raise InputError(f"{runner.label} has no scenarios of its own. Give a file of them.")
    numbered = ((f"scenario {number}", row) for number, row in enumerate(rows, start=1))
    return Scenarios.checked(choice.name, numbered)


def scenarios_in(path: Path | None, world: Choice | None) -> Scenarios:
    """Without a file, the world's own."""
    if path:
        try:
            with path.open("rb") as file:
                return read_scenarios(path.name, file.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not world:
        raise InputError("Give a world, a file of scenarios, or both.")
    return own_scenarios(world)
