import json
import os
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from callroom.lab.workbench import Training, assembler_for, simulator_of
from callroom.parts import catalogue
from callroom.parts.registry import DEFAULT_POLICY
from dialogue.errors import InputError
from dialogue.pipeline.simulation.raters import parse_population
from reward.arms import DEFAULT_ARM
from trial_site.management.command import (
    CallroomCommand,
    add_domain_option,
    add_embedding_option,
    add_environment_option,
    add_part_option,
    add_seed_option,
    add_words_option,
    between,
)


class Command(CallroomCommand):
    help = "Train one learner on simulated callers, writing one JSON line a call."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_domain_option(parser)
        add_environment_option(parser)
        add_part_option(parser, "policy", default=DEFAULT_POLICY)
        add_part_option(parser, "reward", "--arm", default=DEFAULT_ARM)
        add_part_option(parser, "tracker")
        add_words_option(parser)
        parser.add_argument(
            "--rater", default="honest", help="honest, noisy, lenient, or a mix: honest:3,lenient:1"
        )
        parser.add_argument(
            "--error-rate", type=between(float, 0, 1), help="default: the environment's"
        )
        parser.add_argument("--calls", type=between(int, 1, 1_000_000), required=True)
        parser.add_argument("--out", type=Path, help="default: only the summary")
        parser.add_argument("--save", type=Path, metavar="FILE", help="write the learned policy")
        add_embedding_option(parser)
        parser.add_argument("--reward-model", default=catalogue.DEFAULT_REWARD_MODEL)
        add_seed_option(parser)

    def handle(
        self, *args: Any, calls: int, out: Path | None, save: Path | None, **options: Any
    ) -> None:
        parse_population(options["rater"])
        if save and (save.is_dir() or not os.access(save.parent, os.W_OK)):
            raise InputError(f"{save} cannot be written.")
        networks = catalogue.trained_models(options["embedding"], options["reward_model"])
        assembler = assembler_for(options["domain"], networks)
        simulator = simulator_of(
            assembler, options["environment"], options["tracker"], options["decoder"]
        )
        if options["error_rate"] is not None:
            if simulator.hearing:
                raise InputError(
                    f"The errors of '{options['environment']}' are fitted to real calls. "
                    "Leave out --error-rate, or choose another environment."
                )
            simulator = replace(simulator, error_rate=options["error_rate"])
        training = Training(assembler, options["policy"], options["reward"])
        taken = training.take(simulator, calls, options["rater"], options["seed"])
        successes, asked, failures = [], 0, []
        with (out or Path(os.devnull)).open("w", encoding="utf-8") as file:
            for call in tqdm(taken, total=calls, unit="call", disable=None):
                print(json.dumps(call.to_json()), file=file)
                successes.append(call.objective)
                asked += call.verdict.asked
                failures += [call.failure] * bool(call.failure)
        if save:
            training.save(save)
        if failures:
            self.report(f"{len(failures):,} calls failed, and count as such. {failures[0]}")
        last = successes[-100:]
        self.report(
            f"Simulated {calls} calls. Objective success over the last {len(last)}: "
            f"{sum(last) / len(last):.0%}. Asked in {asked / calls:.1%} of all."
        )
