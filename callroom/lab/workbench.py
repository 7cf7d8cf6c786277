"""Training and evaluating a policy on simulated callers, for the commands and for Python."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from callroom.lab.logged_choices import read_choices
from callroom.lab.simulation import LearnedCall, learn_from_simulation
from callroom.learner import LearnerParts
from callroom.parts import catalogue
from callroom.parts.assembling import Assembler, learning_guard
from callroom.parts.registry import DEFAULT_POLICY, USUAL, Choice, Written, names_of
from callroom.parts.saved_policies import SavedPolicy
from callroom.parts.shipped import Resources
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.environments import DEFAULT_ENVIRONMENT, simulator_in
from policy.learning import LearningPolicy, call_return, without_exploration
from policy.off_line import estimate
from reward.arm import Arm, NoReward
from reward.trained_models import TrainedModels

# An object, a part's name or table, or a saved policy's name or file.
GivenPolicy = Policy | Written | Path
GivenReward = Arm | Written
_MOST_OVERRUNS = 3


def load_domain(name: str = catalogue.DEFAULT_DOMAIN) -> Domain:
    """A shipped domain, or one from `add_domain`."""
    return catalogue.find_domain(name)


def assembler_for(
    domain: Domain | str | None, networks: TrainedModels | None = None, language: Language = ENGLISH
) -> Assembler:
    domain = load_domain(domain) if isinstance(domain, str) else domain
    return Assembler(domain, Resources.installed(domain, networks, language))


def make_part(kind: str, written: Written, domain: Domain | str = catalogue.DEFAULT_DOMAIN) -> Any:
    """An installed part, such as the policy "eager", to call or to wrap."""
    return assembler_for(domain).make(kind, Choice.of(written))


@dataclass(frozen=True)
class MadePolicy:
    policy: Policy
    # None for an object, whose errors are left to show.
    choice: Choice | None

    @staticmethod
    def of(given: GivenPolicy, assembler: Assembler) -> "MadePolicy":
        if isinstance(given, str) and given.lower() not in names_of("policy"):
            if given in catalogue.policy_names():
                given = catalogue.policy_path(given)
            elif os.path.isfile(given) or "." in given or "/" in given:  # noqa: PTH113
                given = Path(given)
        if isinstance(given, Path):
            saved = SavedPolicy.read(given)
            return MadePolicy(saved.load(assembler), saved.choice)
        if isinstance(given, str | dict):
            return MadePolicy(assembler.make("policy", Choice.of(given)), Choice.of(given))
        return MadePolicy(given, None)  # type: ignore[arg-type]

    def for_calls(self, assembler: Assembler, explores: bool) -> Policy:
        policy = self.policy if explores else without_exploration(self.policy)
        return assembler.guarded("policy", self.choice, policy) if self.choice else policy


def stage(assembler: Assembler, kind: str, given: object) -> Any:
    if given is None or isinstance(given, str | dict):
        return assembler.guarded(kind, Choice.of(given or USUAL[kind]))
    return given


def simulator_of(
    assembler: Assembler, environment: str, tracker: object = None, decoder: object = None
) -> Simulator:
    """With a decoder, the callers talk in words."""
    simulator = simulator_in(environment, assembler.domain, stage(assembler, "tracker", tracker))
    return replace(simulator, decoder=stage(assembler, "decoder", decoder) if decoder else None)


def evaluate(
    domain: Domain | str,
    policy: GivenPolicy,
    calls: int = 1000,
    environment: str = DEFAULT_ENVIRONMENT,
    tracker: object = None,
    seed: int = 0,
    progress: Callable[[], object] = lambda: None,
    decoder: object = None,
) -> dict[str, Any]:
    """Mean `success`, `return` and `turns`, with neither learning nor exploration."""
    if calls < 1:
        raise InputError(f"It takes at least 1 call to evaluate a policy, not {calls}.")
    assembler = assembler_for(domain)
    simulator = simulator_of(assembler, environment, tracker, decoder)
    greedy = MadePolicy.of(policy, assembler).for_calls(assembler, explores=False)
    successes, turns, failures = [], [], []
    for number in range(calls):
        # Each call draws apart, so that two policies meet the same goals.
        call = simulator.call(greedy, Random(f"{seed}/{number}"))
        successes.append(call.objective)
        turns.append(len(call.said))
        failures += [call.failure] * bool(call.failure)
        _stop_if_stuck(call.failure, failures)
        progress()
    success, length = fmean(successes), fmean(turns)
    figures = {"success": success, "return": call_return(success, 0) - length, "turns": length}
    return {name: round(each, 4) for name, each in figures.items()} | {
        "calls": calls,
        "failed": len(failures),
        "error": failures[0] if failures else None,
    }


def evaluate_off_line(
    domain: Domain | str,
    policy: GivenPolicy,
    corpus: str | Path,
    tracker: object = None,
    seed: int = 0,
) -> dict[str, Any]:
    """The same figures with their 95% margins, estimated from the calls of a `jsonl` export."""
    assembler = assembler_for(domain)
    greedy = MadePolicy.of(policy, assembler).for_calls(assembler, explores=False)
    calls = read_choices(Path(corpus), assembler.domain, stage(assembler, "tracker", tracker))
    return estimate(greedy, calls, seed)


def _stop_if_stuck(latest: str, failures: list[str]) -> None:
    """Each overrun costs seconds, so a thousand would take hours."""
    if "took longer" in latest and failures.count(latest) >= _MOST_OVERRUNS:
        raise InputError(f"{latest} That happened {_MOST_OVERRUNS} times, so the run is over.")


class Training:
    """One learner, which takes simulated calls."""

    def __init__(
        self, assembler: Assembler, policy: GivenPolicy, reward: GivenReward | None
    ) -> None:
        self._assembler, self._made = assembler, MadePolicy.of(policy, assembler)
        self.policy = self._made.policy
        self.calls: list[dict[str, object]] = []
        choices = {"policy": self._made.choice} if self._made.choice else {}
        if isinstance(reward, Arm):
            arm = reward
        elif reward:
            choices["reward"] = Choice.of(reward)
            arm = assembler.make("reward", choices["reward"])
        else:
            arm = NoReward()
        if getattr(arm, "reads_transcript", False):
            raise InputError(
                "That reward reads a transcript, so try it with bots or replay_ratings."
            )
        self._learner = LearnerParts(self.policy, arm, guard=learning_guard(choices))

    def take(
        self, simulator: Simulator, calls: int, raters: str, seed: int
    ) -> Iterator[LearnedCall]:
        guarded, failures = self._made.for_calls(self._assembler, explores=True), []
        for call in learn_from_simulation(
            self._learner, repeat(simulator, calls), raters, seed, guarded
        ):
            failures += [call.failure] * bool(call.failure)
            _stop_if_stuck(call.failure, failures)
            yield call

    def save(self, path: str | Path) -> None:
        """For `evaluate`, and by way of `add_policy` for a study."""
        if not self._made.choice:
            raise InputError("Only a registered policy can be saved. Give it to `train` by name.")
        saved = SavedPolicy.of(self._made.choice, self._assembler.domain, self.policy)
        Path(path).write_bytes(saved.to_bytes())


def train(
    domain: Domain | str,
    policy: GivenPolicy = DEFAULT_POLICY,
    calls: int = 1000,
    reward: GivenReward = "objective",
    environment: str = DEFAULT_ENVIRONMENT,
    rater: str = "honest",
    tracker: object = None,
    seed: int = 0,
    decoder: object = None,
) -> Training:
    """The result has the `policy`, a record of its `calls`, and `save(path)`."""
    assembler = assembler_for(domain)
    training, simulator = (
        Training(assembler, policy, reward),
        simulator_of(assembler, environment, tracker, decoder),
    )
    if not isinstance(training.policy, LearningPolicy):
        raise InputError("This policy does not learn: it needs learn, to_arrays and restore.")
    training.calls = [each.to_json() for each in training.take(simulator, calls, rater, seed)]
    return training
