from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from benchmarks import BENCHMARKS, LONG_BENCHMARKS
from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand, add_json_option, add_seed_option


class Command(CallroomCommand):
    help = "Measure speed and accuracy, each beside its baseline. With no name, the short ones."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", choices=BENCHMARKS + LONG_BENCHMARKS)
        add_json_option(parser)
        add_seed_option(parser)

    def handle(self, *args: Any, name: str | None, json: bool, seed: int, **options: Any) -> None:
        results = {}
        for each in [name] if name else BENCHMARKS:
            self.report(f"Measuring {each}")
            try:
                results[each] = import_module(f"benchmarks.{each}").run(seed)
            except InputError as error:
                if name:
                    raise
                results[each] = {"skipped": str(error)}
        if json:
            self.print_json(results)
        else:
            self._print(results, "")

    def _print(self, results: dict[str, Any], indent: str) -> None:
        for key, value in results.items():
            if isinstance(value, dict):
                self.stdout.write(f"{indent}{key}")
                self._print(value, f"{indent}  ")
            else:
                self.stdout.write(f"{indent + key:<48}{value}")
