from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tqdm import tqdm

from callroom.lab.workbench import evaluate, evaluate_off_line
from trial_site.management.command import (
    CallroomCommand,
    add_domain_option,
    add_environment_option,
    add_json_option,
    add_part_option,
    add_seed_option,
    add_words_option,
    between,
)

_LEAST_COVERAGE, _LEAST_CALLS = 0.8, 30


class Command(CallroomCommand):
    help = (
        "Run a policy against simulated callers, or logged calls. It neither learns nor explores."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_part_option(parser, "policy", default="hand_written")
        add_part_option(parser, "tracker")
        add_words_option(parser)
        add_domain_option(parser)
        add_environment_option(parser)
        parser.add_argument("--calls", type=between(int, 1, 1_000_000), default=1000)
        parser.add_argument(
            "--corpus", type=Path, help="estimate from this jsonl export, and simulate no calls"
        )
        add_seed_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, json: bool, **options: Any) -> None:
        if options["corpus"]:
            self._off_line(json, options)
            return
        wanted = ("domain", "policy", "calls", "environment", "tracker", "decoder", "seed")
        with tqdm(total=options["calls"], unit="call", disable=None, leave=False) as bar:
            found = evaluate(**{name: options[name] for name in wanted}, progress=bar.update)
        if found["failed"]:
            self.report(f"{found['failed']:,} calls failed, and count as such. {found['error']}")
        if json:
            self.print_json(found)
        else:
            self.stdout.write(
                f"Over {found['calls']:,} simulated calls: success {found['success']:.1%}, "
                f"return {found['return']:.2f}, {found['turns']:.2f} turns."
            )

    def _off_line(self, json: bool, options: dict[str, Any]) -> None:
        wanted = ("domain", "policy", "corpus", "tracker", "seed")
        found = evaluate_off_line(**{name: options[name] for name in wanted})
        if found["coverage"] < _LEAST_COVERAGE or found["effective_calls"] < _LEAST_CALLS:
            self.report(
                "These calls hold too little of what the policy would do. Don't trust this."
            )
        if json:
            self.print_json(found)
        else:
            self.stdout.write(
                f"From {found['calls']:,} logged calls, worth {found['effective_calls']:,} of its "
                f"own: success {found['success']:.1%} ± {found['success_margin']:.1%}, return "
                f"{found['return']:.2f} ± {found['return_margin']:.2f}, {found['turns']:.2f} turns."
            )
