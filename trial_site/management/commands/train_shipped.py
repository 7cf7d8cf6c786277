from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from callroom.lab import pretraining
from callroom.lab.corpora import real_domain, unpacked
from callroom.lab.policy_prior import fit_prior
from callroom.parts import catalogue
from callroom.parts.registry import Choice
from callroom.parts.saved_policies import SavedPolicy
from dialogue.corpora.dstc2 import call_folders, read_labelled
from dialogue.domains.building import load_domain
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.tracker_fit import pooled_tracker, simulated_tracker
from dialogue.pipeline.understanding.clauses import clauses
from dialogue.pipeline.understanding.model import SHIPPED_FITTED, Fitted
from dialogue.pipeline.understanding.network import SHIPPED_NETWORK
from dialogue.pipeline.understanding.teaching.shipped import Sources, train_network
from dialogue.pipeline.understanding.training import examples_in
from dialogue.speech import last_words
from policy.baselines import HandWritten
from policy.gp_sarsa import GPSarsa
from policy.prior import SHIPPED_PRIOR
from policy.shared_gp import shared_gp
from policy.training import SHIPPED_START, pretrain
from reward.trained_models import shipped_path
from trial_site.management.command import CallroomCommand, add_seed_option


class Command(CallroomCommand):
    help = "Regenerate every trained file that ships."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--only",
            choices=("understanding", "others", "reward", "prior"),
            help="default: all. The others include the reward's",
        )
        parser.add_argument(
            "--clinc150", type=Path, help="its data_full.json, from github.com/clinc/oos-eval"
        )
        add_seed_option(parser)

    def handle(self, *args: Any, only: str | None, seed: int, **options: Any) -> None:
        folders = sorted(path.parent for path in catalogue.SHIPPED_DOMAINS.glob("*/domain.toml"))
        domains = list(map(load_domain, folders))
        if only in (None, "understanding"):
            self._train_network(domains, options["clinc150"], seed)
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

    def _train_network(self, domains: list[Domain], intents: Path | None, seed: int) -> None:
        if not (intents and intents.is_file()):
            raise InputError(
                "The network also learns from CLINC150. Give --clinc150 its data/data_full.json, "
                "from github.com/clinc/oos-eval."
            )
        cambridge, encoder = (
            real_domain("CamRestaurants"),
            catalogue.speech_models().encoder_folder(),
        )
        typed = examples_in(
            cambridge, [*map(read_labelled, call_folders(unpacked("woz2", "train")))]
        )
        self._write(last_words.SHIPPED_COUNTS, last_words.counted(clauses(last_words.ANY_WORD)))
        network = train_network(Sources(domains, cambridge, typed, intents), encoder, seed)
        self._write(SHIPPED_NETWORK, network.to_bytes())

    def _train_others(self, domains: list[Domain], seed: int) -> None:
        pooled = pooled_tracker(domains, HandWritten(), seed)
        self._write(SHIPPED_FITTED, Fitted(pooled).to_bytes())
        for domain in domains:
            tracker = simulated_tracker(domain, HandWritten(), seed)
            path = catalogue.SHIPPED_DOMAINS / domain.name / catalogue.UNDERSTANDING
            self._write(path, Fitted(tracker).to_bytes())
            if domain.name == catalogue.DEFAULT_DOMAIN:
                self.report("Training gp_sarsa's starting policy")
                pretrain(policy := GPSarsa.empty(domain), domain, tracker, seed)
                self._write(catalogue.SHIPPED_POLICY, policy.to_bytes())

    def _train_reward(self, domains: list[Domain], seed: int) -> None:
        simulators = []
        for domain in domains:
            path = catalogue.SHIPPED_DOMAINS / domain.name / catalogue.UNDERSTANDING
            simulators.append(Simulator(domain, Fitted.from_bytes(path.read_bytes()).tracker))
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
