import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tqdm import tqdm

from callroom.lab.replay import read_rated_calls, replay
from callroom.lab.workbench import assembler_for
from callroom.parts.catalogue import DEFAULT_DOMAIN, trained_models
from callroom.parts.registry import Choice
from dialogue.errors import InputError
from reward.arms import DEFAULT_ARM
from trial_site.management.command import (
    CallroomCommand,
    add_embedding_option,
    add_part_option,
    add_seed_option,
)


class Command(CallroomCommand):
    help = (
        "Run a reward model from nothing over a corpus's calls, showing it only what it asks for."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "corpus", type=Path, help="a folder in DSTC2's layout, or a file of τ-bench's results"
        )
        parser.add_argument("--out", type=Path, required=True)
        add_part_option(parser, "reward", "--arm", default=DEFAULT_ARM)
        parser.add_argument(
            "--words-only", action="store_true", help="show it no acts, as for an agent's calls"
        )
        add_embedding_option(parser)
        add_seed_option(parser)

    def handle(self, *args: Any, corpus: Path, out: Path, **options: Any) -> None:
        calls = read_rated_calls(corpus, words_only=options["words_only"])
        assembler = assembler_for(DEFAULT_DOMAIN, trained_models(options["embedding"]))
        arm = assembler.make("reward", assembler.pinned("reward", Choice.of(options["reward"])))
        if any(getattr(arm, each, False) for each in ("sees_objective", "always_asks")):
            raise InputError(
                "That reward makes no prediction of its own, so there is nothing to replay."
            )
        if getattr(arm, "needs_features", False) and not all(c.observation.has_acts for c in calls):
            raise InputError("That reward goes by dialogue acts, so it cannot judge words alone.")
        replayed = replay(arm, calls, options["seed"])
        verdicts = list(tqdm(replayed, total=len(calls), unit="call", disable=None))
        lines = (
            {"session-id": call.session_id, "probability": each.probability, "asked": each.asked}
            | {"ask_probability": each.chance, "predicted_rating": each.prediction}
            for call, each in zip(calls, verdicts, strict=True)
        )
        out.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
        self.report(f"Asked about {sum(each.asked for each in verdicts)} of {len(calls)} calls.")
