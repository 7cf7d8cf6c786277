from argparse import ArgumentParser
from typing import Any

from trial_site.command import CallroomCommand, find_study


class Command(CallroomCommand):
    help = "Open, pause, resume or close a study, or start its evaluation."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("action", choices=("open", "pause", "resume", "evaluate", "close"))

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        from trial_site.studies.lifecycle import act

        act(study := find_study(options["study"]), action)
        self.report(f"'{study}' is {study.state}{', in evaluation' * study.evaluating}.")
