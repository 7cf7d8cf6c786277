from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand, add_json_option, find_study


class Command(CallroomCommand):
    help = "Write a study's report for a paper, with its data and a script that recomputes it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--out", type=Path, help="a zip file; default: STUDY-report.zip")
        add_json_option(parser)

    def handle(self, *args: Any, study: str, out: Path | None, json: bool, **options: Any) -> None:
        from callroom.files import write_atomically
        from trial_site.report.bundle import bundle

        found = find_study(study)
        # With --json alone, only the figures are wanted.
        path = out or (None if json else Path(f"{study}-report.zip"))
        if path and path.exists():
            raise InputError(f"{path} exists already. Choose another name, or remove it.")
        content, figures = bundle(found)
        if path:
            write_atomically(path, content)
            self.report(f"Wrote {path}. Unpack it, and open report.html.")
        if json:
            self.print_json(figures)
