from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from callroom.parts import catalogue
from dialogue.scoring.logged import score_lines
from trial_site.management.command import CallroomCommand, add_domain_option, add_json_option

_OUTCOMES = {True: "success", False: "no success", None: "no task"}


class Command(CallroomCommand):
    help = "Score logged calls, a JSON line each, by what their callers noted."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        add_domain_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        # A mistake on a late line must not leave half an answer.
        scores: list[Any] = list(score_lines(file, catalogue.find_domain(options["domain"])))
        for each in scores:
            if options["json"]:
                self.print_json(each)
            else:
                self.stdout.write(f"Line {each['line']}: {_OUTCOMES[each['success']]}")
        found = [each["success"] for each in scores if each["success"] is not None]
        self.report(f"{sum(found):,} of {len(found):,} calls succeeded.")
