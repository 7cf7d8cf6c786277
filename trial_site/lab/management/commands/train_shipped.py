from argparse import ArgumentParser
from pathlib import Path
from random import Random
from typing import Any

from dialogue.domains.building import load_domain
from dialogue.simulation.calls import Simulator
from policy.baselines import HandWritten
from reward.trained_models import shipped_path
from trial_site import catalogue
from trial_site.command import CallroomCommand, add_seed_option
from trial_site.lab import pretraining


class Command(CallroomCommand):
    help = "Regenerate every trained file that ships, from generated text and simulated calls."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_seed_option(parser)

    def handle(self, *args: Any, seed: int, **options: Any) -> None:
        from dialogue.understanding.training import train_understanding
        from reward.embedding import train_embedding
        from reward.rnn import SuccessClassifier

        calls, labelled = [], []
        for path in sorted(catalogue.SHIPPED_DOMAINS.glob("*/domain.toml")):
            domain = load_domain(path.parent)
            understanding = train_understanding(domain, [], HandWritten(), seed, self.report)
            self._write(path.with_name(catalogue.UNDERSTANDING), understanding.to_bytes())
            self.report("Training the starting policy")
            policy = pretraining.train_starting_policy(domain, understanding.tracker, seed)
            self._write(catalogue.SHIPPED_POLICIES / f"{domain.name}.npz", policy.to_bytes())
            self.report("Simulating calls for the embedding and the off-line RNN")
            calls += pretraining.embedding_calls(domain, understanding.tracker, seed)
            simulator = Simulator(domain, understanding.tracker)
            balanced = pretraining.balanced_calls(simulator, 11_000, Random(seed))
            labelled += [(pretraining.portable_features(call), call.objective) for call in balanced]
        self.report(f"Training the embedding on {len(calls):,} simulated calls")
        self._write(shipped_path("embedding"), train_embedding(calls, seed).to_bytes())
        Random(seed).shuffle(labelled)
        self.report(f"Training the off-line RNN on {len(labelled) - 1000:,} simulated calls")
        rnn = SuccessClassifier.trained(labelled[1000:], labelled[:1000], seed)
        self._write(shipped_path("offline_rnn"), rnn.to_bytes())

    def _write(self, path: Path, content: bytes) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        self.report(f"Wrote {path} ({len(content) // 1000} kB)")
