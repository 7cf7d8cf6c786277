from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from callroom.files import write_atomically
from callroom.parts import catalogue
from callroom.parts.saved_policies import SavedPolicy
from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand


class Command(CallroomCommand):
    help = "Keep a saved policy under a name, which a study can give as its starting_policy."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", type=str.lower)
        parser.add_argument("file", type=Path, help="from `simulate --save` or `export_policy`")

    def handle(self, *args: Any, name: str, file: Path, **options: Any) -> None:
        if (path := catalogue.policy_path(name)).exists() or name in ("empty", "simulated"):
            raise InputError(f"The name '{name}' is taken. Choose another.")
        saved = SavedPolicy.read(file)
        catalogue.make_home()
        write_atomically(path, saved.to_bytes())
        self.report(f'A study of {saved.domain} can now have starting_policy = "{name}".')
