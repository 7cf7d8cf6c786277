from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from typing import Any

from trial_site.management.command import CallroomCommand, add_seed_option


class Command(CallroomCommand):
    help = "Reproduce a paper's tables and figures as a report. Run it again to resume."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paper", choices=["su2018", "vandyke2015"])
        parser.add_argument("--quick", action="store_true", help="a small run, to see the layout")
        parser.add_argument("--out", type=Path, required=True, help="a folder")
        add_seed_option(parser)

    def handle(self, *args: Any, out: Path, quick: bool, seed: int, **options: Any) -> None:
        out.mkdir(parents=True, exist_ok=True)
        paper = import_module(f"callroom.lab.reproduce.{options['paper']}")
        self.report(f"Wrote {paper.reproduce(out, quick, seed)}")
