from argparse import ArgumentParser
from typing import Any

from trial_site.calls.scoring import score_again
from trial_site.management.command import CallroomCommand, add_json_option, find_study


class Command(CallroomCommand):
    help = "Score a study's calls with this release's version of their scorer. Old scores are kept."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        add_json_option(parser)

    def handle(self, *args: Any, study: str, **options: Any) -> None:
        scored, changed = score_again(find_study(study))
        if options["json"]:
            self.print_json({"scored": scored, "changed": changed})
        self.report(f"Scored {scored:,} calls again, and the success of {changed:,} changed.")
