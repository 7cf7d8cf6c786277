import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from callroom.parts import catalogue
from callroom.parts.registry import Choice
from callroom.parts.worlds import local_world, scenarios_in
from dialogue.scoring.logged import score_lines
from dialogue.scoring.logged_scenarios import score_scenario_lines
from trial_site.management.command import CallroomCommand, add_json_option
from trial_site.management.world_options import add_task_options, chosen_domain, chosen_language

_OUTCOMES = {True: "success", False: "no success", None: "nothing to go by"}
_STATES = {True: "; the state matches", False: "; the state differs", None: ""}


class Command(CallroomCommand):
    help = "Score logged calls, a JSON line each, by what their callers noted and their tools did."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        add_task_options(parser)
        add_json_option(parser)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        # A mistake on a late line must not leave half an answer, nor a world's prints spoil it.
        with redirect_stdout(sys.stderr):
            scores: list[Any] = list(self._scores(file, options))
        for each in scores:
            if options["json"]:
                self.print_json(each)
            else:
                outcome = _OUTCOMES[each["success"]] if "scenario" in each else _by_note(each)
                state = _STATES[each.get("state_matches")]
                self.stdout.write(f"Line {each['line']}: {outcome}{state}")
        found = [each["success"] for each in scores if each["success"] is not None]
        self.report(f"{sum(found):,} of {len(found):,} calls succeeded.")
        if unsure := sum(e["success"] is None and bool(e.get("state_matches")) for e in scores):
            self.report(
                f"{unsure:,} more left the right state, but so would an agent that said nothing. "
                "Their scenarios need an answer that can only be had in the call."
            )

    def _scores(self, file: Path, options: dict[str, Any]) -> Iterator[dict[str, object]]:
        if domain := chosen_domain(options):
            yield from score_lines(file, catalogue.find_domain(domain))
            return
        choice = Choice.of(options["world"]) if options["world"] else None
        scenarios = scenarios_in(options["scenarios"], choice)
        world = local_world(choice) if choice else None
        yield from score_scenario_lines(file, world, scenarios, chosen_language(options))
        for name, failures in world.failures.items() if world else ():
            for each in failures:
                self.report(f"{scenarios.places[name]} ('{name}'), {each}")


def _by_note(score: dict[str, Any]) -> str:
    return "no task" if score["success"] is None else _OUTCOMES[score["success"]]
