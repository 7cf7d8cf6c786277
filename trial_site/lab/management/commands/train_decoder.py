from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dialogue.corpora.dstc2 import call_folders, read_labelled
from policy.baselines import HandWritten
from trial_site import catalogue
from trial_site.command import CallroomCommand, add_domain_option, add_seed_option
from trial_site.storage import write_atomically


class Command(CallroomCommand):
    help = "Train a domain's decoder and tracker, on generated text and any labelled corpora."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_domain_option(parser)
        parser.add_argument(
            "--corpus", type=Path, action="append", default=[], help="a folder in DSTC2 layout"
        )
        add_seed_option(parser)

    def handle(self, *args: Any, corpus: list[Path], seed: int, **options: Any) -> None:
        domain = catalogue.find_domain(options["domain"])
        folders = dict.fromkeys(each.resolve() for root in corpus for each in call_folders(root))
        calls = [read_labelled(folder) for folder in folders]
        from dialogue.understanding.training import train_understanding

        trained = train_understanding(domain, calls, HandWritten(), seed, self.report)
        catalogue.make_home()
        path = catalogue.own_folder(domain.name) / catalogue.UNDERSTANDING
        write_atomically(path, trained.to_bytes())
        self.report(f"Saved in {path}. Existing studies keep the decoder that they began with.")
