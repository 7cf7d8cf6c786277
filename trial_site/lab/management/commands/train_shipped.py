from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dialogue.domains.building import load_domain
from policy.baselines import HandWritten
from trial_site import catalogue
from trial_site.command import CallroomCommand, add_seed_option


class Command(CallroomCommand):
    help = "Regenerate every trained file that ships, from generated text and simulated calls."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_seed_option(parser)

    def handle(self, *args: Any, seed: int, **options: Any) -> None:
        from dialogue.understanding.training import train_understanding
        from reward.embedding import train_embedding
        from trial_site.lab.pretraining import embedding_calls, train_starting_policy

        calls = []
        for path in sorted(catalogue.SHIPPED_DOMAINS.glob("*/domain.toml")):
            domain = load_domain(path.parent)
            understanding = train_understanding(domain, [], HandWritten(), seed, self.report)
            self._write(path.with_name(catalogue.UNDERSTANDING), understanding.to_bytes())
            self.report("Training the starting policy")
            policy = train_starting_policy(domain, understanding.tracker, seed)
            self._write(catalogue.SHIPPED_POLICIES / f"{domain.name}.npz", policy.to_bytes())
            calls += embedding_calls(domain, understanding.tracker, seed)
        self.report(f"Training the embedding on {len(calls):,} simulated calls")
        self._write(catalogue.SHIPPED_EMBEDDING, train_embedding(calls, seed).to_bytes())

    def _write(self, path: Path, content: bytes) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        self.report(f"Wrote {path} ({len(content) // 1000} kB)")
