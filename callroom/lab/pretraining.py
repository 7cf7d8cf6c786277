"""What is trained on simulated callers before any real call, and the calls that it trains on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

import numpy as np

from dialogue.acts import Action
from dialogue.errors import InputError
from dialogue.pipeline.loop import Decision, Policy
from dialogue.pipeline.simulation.calls import SimulatedCall, Simulator
from dialogue.pipeline.simulation.environments import FAMILIAR, simulator_in
from dialogue.pipeline.state import Situation
from policy.baselines import Eager, HandWritten
from policy.gp_sarsa import GPSarsa
from policy.training import while_learning
from reward.features import FEATURE_NAMES, call_features

_YOUNG_CALLS, _GROWN_CALLS = 15, 2
_RULES: tuple[Policy, ...] = (HandWritten(), Eager())
_SLIPS, _STICKS = (0.0, 0.1, 0.3, 0.6), (0.0, 0.3, 0.7)

# These were chosen by how well the result agrees with the ratings in DSTC2 train.
# Longer training learns the simulator's habits, which real callers don't share.
_EPOCHS = 3
# Features whose mean over a call says the same about any caller and any system.
# Answers count, not questions: a policy that ignores a question hears it again.
_PLAIN_SIGNS = ("system inform_requested", "caller null", "refused", "same reply", "turn")
_WEIGHT_OF_SIGNS = 0.6
# The share of successes that the classifier expects before it has read a call.
_EXPECTED_SUCCESS = 0.7


@dataclass(frozen=True)
class TrainingCall:
    features: np.ndarray
    success: bool
    # Whether trouble shows in such a call: some row met the goal, so a refusal was no success,
    # and the caller was of a kind that objects to a wrong offer.
    is_plain: bool


@dataclass(frozen=True)
class _Flawed:
    """Rules that sometimes act at random, or get stuck on one action, as real systems do."""

    rules: Policy
    slips: float
    sticks: float

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        if rng.random() < self.slips:
            return Decision(rng.choice(allowed))
        last = situation.history[-1].action if situation.history else None
        if last and last in allowed and rng.random() < self.sticks:
            return Decision(last)
        return self.rules.choose(situation, allowed, rng)


def balanced_calls(simulator: Simulator, count: int, rng: Random) -> Iterator[SimulatedCall]:
    """As many failures as successes, from policies as they learn.

    Su et al. use three. Ours stop failing within a hundred calls, so most failures have to come
    from a stream of further policies, each dropped while it is still young.
    """
    grown = [while_learning(GPSarsa.empty(simulator.domain), simulator, rng) for _ in range(3)]
    wanted = {True: count // 2, False: count - count // 2}
    while any(wanted.values()):
        young = while_learning(GPSarsa.empty(simulator.domain), simulator, rng)
        calls = [*islice(young, _YOUNG_CALLS), *(c for s in grown for c in islice(s, _GROWN_CALLS))]
        rng.shuffle(calls)
        for call in calls:
            # Successes wait for failures, so that both come from all stages of the three.
            if wanted[call.objective] and wanted[call.objective] >= wanted[not call.objective] - 5:
                wanted[call.objective] -= 1
                yield call


def portable_features(call: SimulatedCall) -> np.ndarray:
    return call_features(call.exchanges)


def _varied_calls(simulator: Simulator, rng: Random) -> Iterator[SimulatedCall]:
    """A quarter go to policies in their first calls, and the rest to flawed rules."""
    while True:
        young = while_learning(GPSarsa.empty(simulator.domain), simulator, rng)
        for call in islice(young, _YOUNG_CALLS):
            yield call
            for _ in range(3):
                yield simulator.call(
                    _Flawed(rng.choice(_RULES), rng.choice(_SLIPS), rng.choice(_STICKS)), rng
                )


def training_calls(simulators: Sequence[Simulator], count: int, seed: int) -> list[TrainingCall]:
    """From each one's domain, in every environment and with no errors at all, shuffled."""
    rng = Random(seed)
    mix = [simulator_in(name, s.domain, s.tracker) for s in simulators for name in FAMILIAR]
    mix += [replace(each, error_rate=0.0) for each in simulators]
    calls = [
        TrainingCall(
            portable_features(call),
            call.objective,
            bool(simulator.domain.matching(call.goal.constraints))
            and not simulator.habits.overlooks_mismatch,
        )
        for simulator in mix
        for call in islice(_varied_calls(simulator, rng), count // len(mix))
    ]
    rng.shuffle(calls)
    return calls


def train_classifier(calls: Sequence[TrainingCall], seed: int) -> bytes:
    """The RNN, averaged with a logistic regression on plain signs of how a call went."""
    from scipy.special import logit
    from sklearn.linear_model import LogisticRegression

    from reward.rnn import SuccessClassifier

    plain = [call for call in calls if call.is_plain]
    if len({call.success for call in plain}) < 2:
        raise InputError("The simulated calls all ended alike. Ask for more of them.")
    labelled, apart = [(call.features, call.success) for call in calls], len(calls) // 10
    network = SuccessClassifier.trained(
        labelled[apart:], labelled[:apart], seed, _EPOCHS, slows=True
    )

    signs, weights = np.isin(FEATURE_NAMES, _PLAIN_SIGNS), np.zeros(len(FEATURE_NAMES))
    shares = [call.features.mean(axis=0)[signs] for call in plain]
    regression = LogisticRegression().fit(shares, [call.success for call in plain])
    weights[signs] = regression.coef_[0]
    shift = logit(_EXPECTED_SUCCESS) - logit(np.mean([call.success for call in calls]))
    intercept = _WEIGHT_OF_SIGNS * regression.intercept_[0] + shift
    network.blend(1 - _WEIGHT_OF_SIGNS, _WEIGHT_OF_SIGNS * weights, float(intercept))
    return network.to_bytes()


def train_reward_networks(
    simulators: Sequence[Simulator], count: int, seed: int
) -> dict[str, bytes]:
    """One embedding and one off-line RNN for all the domains."""
    from reward.embedding import train_embedding

    calls = training_calls(simulators, count, seed)
    embedding = train_embedding([call.features for call in calls[: count // 2]], seed)
    return {"embedding": embedding.to_bytes(), "offline_rnn": train_classifier(calls, seed)}
