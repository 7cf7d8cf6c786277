from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dialogue.errors import InputError
from trial_site.management.command import (
    CallroomCommand,
    add_json_option,
    add_seed_option,
    between,
    find_study,
)
from trial_site.questionnaires.sources import files_in
from trial_site.studies.plan import MAX_FILE_BYTES, read_plan


class Command(CallroomCommand):
    help = "Say what a study can find and what it costs, and the cheapest design that would do."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a study's TOML file")
        parser.add_argument(
            "--difference",
            type=between(float, 0, 99),
            metavar="POINTS",
            help="the true difference between two arms; default: the study's",
        )
        parser.add_argument(
            "--power", type=between(float, 0.5, 0.99), help="that is wanted; default: 0.8"
        )
        parser.add_argument("--pilot", metavar="STUDY", help="take the variation from this study")
        parser.add_argument(
            "--success", type=between(float, 1, 99.9), metavar="PERCENT", help="of the better arm"
        )
        parser.add_argument(
            "--deviation",
            type=between(float, 0.001, 1000),
            help="the standard deviation of one value of a main outcome that is no rate",
        )
        parser.add_argument("--at-once", type=between(int, 1, 10_000), help="workers; default: 10")
        add_seed_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, file: Path, pilot: str | None, **options: Any) -> None:
        from trial_site.design.forecast import STAND_INS, Assumptions, Forecast

        names = ("difference", "power", "success", "deviation", "at_once", "seed")
        given = {name: options[name] for name in names if options[name] is not None}
        assumptions = Assumptions(pilot=find_study(pilot) if pilot else None, **given)
        try:
            with file.open("rb") as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
            plan = read_plan(content, files_in(file.parent), **STAND_INS)
            forecast = Forecast(plan, assumptions)
        except InputError as error:
            raise InputError(f"{file} cannot be planned.\n{error}") from error
        if options["json"]:
            return self.print_json(forecast.as_json())
        for name, words in forecast.facts:
            self.stdout.write(f"{name:<21}{words}")
        for warning in forecast.warnings:
            self.stdout.write(f"\n{warning}")
        if forecast.asking:
            self.stdout.write("\nWhat asking for fewer ratings costs.")
            for row in forecast.asking_grid:
                self.stdout.write(f"{row[0]:>11}{row[1]:>21}{row[2]:>9}")
            self.stdout.write(forecast.asking_note)
        self.stdout.write(f"\n{forecast.options_title}")
        for row in forecast.options_grid:
            self.stdout.write(f"{row[0]:>8}{row[1]:>18}" + "".join(f"{c:>13}" for c in row[2:]))
        self.stdout.write(forecast.options_note)
        return None
