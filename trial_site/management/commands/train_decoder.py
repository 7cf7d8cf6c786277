from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from callroom.files import write_atomically
from callroom.parts import catalogue
from dialogue.corpora.dstc2 import call_folders, read_labelled
from dialogue.pipeline.simulation.tracker_fit import simulated_tracker
from dialogue.pipeline.understanding.model import Fitted
from policy.baselines import HandWritten
from trial_site.management.command import (
    CallroomCommand,
    add_domain_option,
    add_seed_option,
    find_study,
)


class Command(CallroomCommand):
    help = "Fit a domain's tracker, and train its decoder further on any labelled turns."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_domain_option(parser)
        parser.add_argument(
            "--corpus", type=Path, action="append", default=[], help="a folder in DSTC2 layout"
        )
        parser.add_argument(
            "--study", action="append", default=[], help="learn from its corrected turns too"
        )
        add_seed_option(parser)

    def handle(self, *args: Any, corpus: list[Path], seed: int, **options: Any) -> None:
        domain = catalogue.find_domain(options["domain"])
        folders = dict.fromkeys(each.resolve() for root in corpus for each in call_folders(root))
        calls = [read_labelled(folder) for folder in folders]
        studies = [find_study(slug) for slug in options["study"]]
        from dialogue.pipeline.understanding.training import train_understanding
        from trial_site.calls.corrections import corrected_examples

        turns = [turn for study in studies for turn in corrected_examples(study, domain)]
        if turns:
            self.report(f"Learning from {len(turns)} examples of corrected turns")
        self.report("Fitting the tracker to simulated calls")
        fitted = Fitted(simulated_tracker(domain, HandWritten(), seed))
        start = replace(catalogue.find_understanding(domain), fitted=fitted)
        trained = train_understanding(start, calls, seed, self.report, turns)
        catalogue.make_home()
        path = catalogue.own_folder(domain.name) / catalogue.UNDERSTANDING
        write_atomically(path, trained.fitted.to_bytes())
        self.report(f"Saved in {path}. Existing studies keep the decoder that they began with.")
