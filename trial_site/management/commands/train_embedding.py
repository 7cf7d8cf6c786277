from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np

from callroom.files import write_atomically
from callroom.lab.replay import read_rated_calls
from callroom.parts import catalogue
from dialogue.errors import InputError
from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.management.command import CallroomCommand, add_seed_option, find_study

_FEWEST_CALLS = 20


class Command(CallroomCommand):
    help = (
        "Train the unsupervised embedding on studies' own calls or on corpora. It needs no labels."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="what to call it in --embedding and in a new study")
        parser.add_argument("--study", action="append", default=[])
        parser.add_argument("--corpus", type=Path, action="append", default=[], help="DSTC2 layout")
        add_seed_option(parser)

    def handle(self, *args: Any, name: str, corpus: list[Path], **options: Any) -> None:
        path = catalogue.embedding_path(name)
        if path.exists():
            raise InputError(f"There is an embedding '{name}' already. Choose another name.")
        rated = (call for root in corpus for call in read_rated_calls(root, with_ratings=False))
        calls = [call.observation.features for call in rated]
        for study in map(find_study, options["study"]):
            for call in Call.objects.filter(participant__study=study, stage__in=COUNTED_STAGES):
                calls.append(np.array(call.turns.values_list("reward_features", flat=True)))
        if len(calls) < _FEWEST_CALLS:
            raise InputError(
                f"--study and --corpus give {len(calls)} calls. It takes {_FEWEST_CALLS} or more."
            )
        from reward.embedding import train_embedding

        self.report(f"Training on {len(calls):,} calls")
        content = train_embedding(calls, options["seed"]).to_bytes()
        catalogue.make_home()
        write_atomically(path, content)
        self.report(f"Saved in {path}. Existing studies keep the embedding that they began with.")
