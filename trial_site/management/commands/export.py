import signal
import sys
from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any

from tqdm import tqdm

from trial_site.exports.selection import FORMATS, STATUSES, Selection
from trial_site.management.command import CallroomCommand, find_study


class Command(CallroomCommand):
    help = "Write a study's corpus with its data card, under pseudonyms."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--format", type=str.lower, choices=FORMATS, required=True)
        parser.add_argument("--out", type=Path, required=True, help="a folder, .jsonl or .csv file")
        parser.add_argument("--arm", dest="arms", action="append", default=[])
        parser.add_argument(
            "--status", dest="statuses", action="append", default=[], choices=STATUSES
        )
        for name in ("--since", "--until"):
            parser.add_argument(name, type=date.fromisoformat, metavar="YYYY-MM-DD")
        parser.add_argument("--audio", action="store_true", help="with the recordings")
        parser.add_argument(
            "--for-publication", action="store_true", help="only voices whose owners agreed"
        )
        parser.add_argument("--include-bots", action="store_true", help="and previews")
        parser.add_argument("--include-uncounted", action="store_true", help="faults, silent calls")

    def handle(self, *args: Any, out: Path, **options: Any) -> None:
        from trial_site.exports.writing import export, summary

        study = find_study(options["study"])
        selection = Selection(**{name: options[name] for name in Selection.model_fields})
        # Leaving by an exception clears the unfinished folder away.
        usual = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
        try:
            with tqdm(total=100, unit="%", disable=None, leave=False) as bar:
                counts = export(study, selection, out, lambda x: bar.update(int(100 * x) - bar.n))
        finally:
            signal.signal(signal.SIGTERM, usual)
        self.report(f"Wrote {summary(counts)} to {out} ({selection.audience})")
        if not counts["calls"] and not selection.include_bots:
            self.report("Calls by bots and previews are left out. --include-bots takes them.")
