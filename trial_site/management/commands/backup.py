from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from trial_site.management.command import CallroomCommand


class Command(CallroomCommand):
    help = (
        "Write the database, recordings, models and domains to one file. The site may be running."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="such as callroom.tar")
        hint = "only what `restore --later` needs: no calls, answers or recordings"
        parser.add_argument("--decisions", action="store_true", help=hint)

    def handle(self, *args: Any, file: Path, decisions: bool, **options: Any) -> None:
        from trial_site.upkeep.backups import back_up, back_up_decisions

        (back_up_decisions if decisions else back_up)(file)
        held = "platform ids" if decisions else "voices, platform ids"
        self.report(f"Wrote {file}. It holds {held} and the secret key: keep it safe.")
