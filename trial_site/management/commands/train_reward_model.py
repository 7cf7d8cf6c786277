from argparse import ArgumentParser
from typing import Any

from callroom.files import write_atomically
from callroom.lab.pretraining import train_classifier, training_calls
from callroom.parts import catalogue
from dialogue.errors import InputError
from dialogue.pipeline.simulation.calls import Simulator
from trial_site.management.command import CallroomCommand, add_seed_option, between


class Command(CallroomCommand):
    help = "Train an off-line RNN on simulated calls, pooled over the domains that are named."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="what to call it in --reward-model and in a study's arm")
        parser.add_argument("--domain", action="append", required=True)
        parser.add_argument(
            "--calls", type=between(int, 100, 50_000), default=5000, help="for each domain"
        )
        add_seed_option(parser)

    def handle(self, *args: Any, name: str, calls: int, seed: int, **options: Any) -> None:
        if (path := catalogue.reward_model_path(name)).exists():
            raise InputError(f"There is a reward model '{name}' already. Choose another name.")
        domains = [catalogue.find_domain(each) for each in options["domain"]]
        simulators = [Simulator(each, catalogue.find_tracker(each)) for each in domains]
        self.report(f"Simulating {calls:,} calls in each domain, and training on them")
        content = train_classifier(training_calls(simulators, calls * len(domains), seed), seed)
        catalogue.make_home()
        write_atomically(path, content)
        self.report(f"Saved in {path}")
