from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from callroom.lab import pretraining
from callroom.lab.policy_prior import fit_prior
from callroom.parts import catalogue
from callroom.parts.registry import Choice
from callroom.parts.saved_policies import SavedPolicy
from dialogue.domains.building import load_domain
from dialogue.domains.domain import Domain
from dialogue.pipeline.reading.reader import SHIPPED_READER
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.understanding.clauses import clauses
from dialogue.pipeline.understanding.model import Understanding
from dialogue.speech import last_words
from policy.baselines import HandWritten
from policy.gp_sarsa import GPSarsa
from policy.prior import SHIPPED_PRIOR
from policy.shared_gp import shared_gp
from policy.training import SHIPPED_START, pretrain
from reward.trained_models import shipped_path
from trial_site.management.command import CallroomCommand, add_seed_option


class Command(CallroomCommand):
    help = "Regenerate every trained file that ships, from generated text and simulated calls."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--only",
            choices=("reader", "others", "reward", "prior"),
            help="default: all. The others include the reward's",
        )
        add_seed_option(parser)

    def handle(self, *args: Any, only: str | None, seed: int, **options: Any) -> None:
        folders = sorted(path.parent for path in catalogue.SHIPPED_DOMAINS.glob("*/domain.toml"))
        domains = list(map(load_domain, folders))
        if only in (None, "reader"):
            from dialogue.pipeline.reading.training import train_reader

            self._write(last_words.SHIPPED_COUNTS, last_words.counted(clauses()))
            encoder = catalogue.speech_models().encoder()
            self._write(SHIPPED_READER, train_reader(domains, encoder, seed).to_bytes())
        if only in (None, "others"):
            self._train_others(domains, seed)
        if only in (None, "others", "reward"):
            self._train_reward(domains, seed)
        if only in (None, "prior"):
            self._train_shared_gp(domains, seed)

    def _train_shared_gp(self, domains: list[Domain], seed: int) -> None:
        tracked = [(domain, catalogue.find_tracker(domain)) for domain in domains]
        self._write(SHIPPED_PRIOR, fit_prior(tracked, seed, self.report).to_bytes())
        domain = catalogue.find_domain(catalogue.DEFAULT_DOMAIN)
        pretrain(policy := shared_gp(domain), domain, catalogue.find_tracker(domain), seed)
        self._write(SHIPPED_START, SavedPolicy.of(Choice("shared_gp"), domain, policy).to_bytes())

    def _train_others(self, domains: list[Domain], seed: int) -> None:
        from dialogue.pipeline.understanding.training import train_understanding

        for domain in domains:
            understanding = train_understanding(domain, [], HandWritten(), seed, self.report)
            path = catalogue.SHIPPED_DOMAINS / domain.name / catalogue.UNDERSTANDING
            self._write(path, understanding.to_bytes())
            if domain.name == catalogue.DEFAULT_DOMAIN:
                self.report("Training gp_sarsa's starting policy")
                pretrain(policy := GPSarsa.empty(domain), domain, understanding.tracker, seed)
                self._write(catalogue.SHIPPED_POLICY, policy.to_bytes())

    def _train_reward(self, domains: list[Domain], seed: int) -> None:
        simulators = []
        for domain in domains:
            path = catalogue.SHIPPED_DOMAINS / domain.name / catalogue.UNDERSTANDING
            simulators.append(
                Simulator(domain, Understanding.from_bytes(path.read_bytes()).tracker)
            )
        self.report("Training the embedding and the off-line RNN on simulated calls in all domains")
        for name, network in pretraining.train_reward_networks(simulators, 20_000, seed).items():
            self._write(shipped_path(name), network)
        self.report("Training the off-line RNN that has seen no laptops")
        others = [each for each in simulators if each.domain.name != "laptops"]
        network = pretraining.train_classifier(
            pretraining.training_calls(others, 15_000, seed), seed
        )
        self._write(catalogue.reward_model_path("without_laptops"), network)

    def _write(self, path: Path, content: bytes) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        self.report(f"Wrote {path} ({len(content) // 1000} kB)")
