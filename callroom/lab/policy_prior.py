"""Fitting `shared_gp`'s prior: fitted Q-iteration on simulated calls, in rounds.

The fixed policies take the first round's calls, and the prior so far takes each later round's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch

from dialogue.acts import Action
from dialogue.domains.domain import Domain
from dialogue.pipeline.loop import Decision
from dialogue.pipeline.simulation.environments import simulator_in
from dialogue.pipeline.state import Situation, TrackerPart
from dialogue.responder import MAX_TURNS
from policy.baselines import Eager, HandWritten
from policy.choice_features import KINDS, NAMES, ChoiceFeatures, kind_numbers
from policy.learning import SUCCESS_REWARD
from policy.prior import USUAL_RETURN, Prior

# Each environment's kind of caller. A mask is no trait of theirs.
CALLERS = {"standard": 0, "unmasked": 0, "noisy": 1, "unfriendly": 2, "real": 3}
# For each round: calls in each domain and environment, the share of choices that are made at
# random, and the passes over all calls so far.
ROUNDS = ((800, 0.12, 10), (1700, 0.03, 10), (2500, 0.02, 12), (5000, 0.015, 24))
_UNITS, _BATCH, _RATE, _DECAY = 64, 1024, 0.01, 0.1
_TRACE, _TEMPERATURE = 0.25, 0.25


class _Explorer:
    """Takes one setting's calls, and keeps what it could have chosen."""

    def __init__(self, domain: Domain, prior: Prior | None, caller: int, at_random: float) -> None:
        self._features, self._prior = ChoiceFeatures(domain), prior
        self._caller, self._at_random = caller, at_random
        self.rows: list[np.ndarray] = []
        self.kinds: list[int] = []
        self.taken: list[int] = []

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        rows, kinds = self._features(situation, allowed), kind_numbers(allowed)
        if rng.random() < self._at_random:
            action = rng.choice(allowed)
        elif self._prior:
            values = self._prior.values(rows, kinds)[:, self._caller]
            (action,) = rng.choices(
                allowed, np.exp((values - values.max()) / _TEMPERATURE).tolist()
            )
        else:
            rules = Eager() if rng.random() < 0.7 else HandWritten()
            action = rules.choose(situation, allowed, rng).action
        self.rows.append(rows.astype(np.float16))
        self.kinds += kinds
        self.taken.append(allowed.index(action))
        return Decision(action)


@dataclass(frozen=True)
class _Batch:
    """One setting's calls in one round."""

    # For each allowed action of each turn: its features, and its output of the network.
    rows: torch.Tensor
    outputs: torch.Tensor
    # For each turn: the places of its first row and of the one taken, and its reward.
    first: np.ndarray
    taken: np.ndarray
    rewards: np.ndarray
    goes_on: np.ndarray

    def targets(self, values: np.ndarray, trace: float) -> np.ndarray:
        """Q*(λ) of Harutyunyan et al. (2016), so that exploring lowers no earlier turn's value."""
        ahead = np.maximum.reduceat(values, self.first) - trace * values[self.taken]
        returns = np.zeros_like(ahead)
        for _ in range(MAX_TURNS):
            returns = self.rewards + self.goes_on * np.roll(ahead + trace * returns, -1)
        return returns


class _Network(torch.nn.Module):
    def __init__(self, centre: torch.Tensor, callers: int) -> None:
        super().__init__()
        self.centre, self.layer = centre, torch.nn.Linear(len(NAMES), _UNITS)
        shapes = ((1, 1), (len(KINDS), 1), (1, callers), (len(KINDS), callers))
        self.parts = torch.nn.ParameterList(torch.zeros(*each, _UNITS + 1) for each in shapes)
        torch.nn.init.normal_(self.parts[0], std=0.05)

    def outputs(self) -> torch.Tensor:
        """What fewer outputs share moves more slowly, so that they differ only on evidence."""
        shared, by_kind, by_caller, by_both = self.parts
        return 2 * shared + 0.5 * by_kind + 0.5 * by_caller + 0.15 * by_both

    def forward(self, rows: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        weights = self.outputs().view(-1, _UNITS + 1).index_select(0, outputs)
        units = self.layer(rows - self.centre).relu()
        return USUAL_RETURN + (units * weights[:, :-1]).sum(1) + weights[:, -1]

    @torch.no_grad()
    def as_prior(self) -> Prior:
        """One more hidden unit, which is always 1, carries the outputs' biases."""
        hidden, outputs = np.pad(self.layer.weight.T.numpy(), ((0, 0), (0, 1))), self.outputs()
        biases = self.layer.bias - self.layer.weight @ self.centre
        hidden[NAMES.index("one")] += np.append(biases.numpy(), 1)
        outputs[:, :, -1] += USUAL_RETURN
        return Prior(hidden.astype(float), outputs.double().numpy())


def fit_prior(
    domains: Sequence[tuple[Domain, TrackerPart]],
    seed: int,
    report: Callable[[str], object],
    rounds: Sequence[tuple[int, float, int]] = ROUNDS,
) -> Prior:
    rng, callers = Random(f"prior {seed}"), len(set(CALLERS.values()))
    prior, batches = None, []
    for number, (calls, at_random, passes) in enumerate(rounds, 1):
        report(f"Fitting the policy's prior, round {number} of {len(rounds)}")
        for domain, tracker in domains:
            for environment, caller in CALLERS.items():
                explorer = _Explorer(domain, prior, caller, at_random)
                simulator = simulator_in(environment, domain, tracker)
                successes, ends = [], []
                for _ in range(calls):
                    successes.append(simulator.call(explorer, rng).objective)
                    ends.append(len(explorer.taken) - 1)
                outputs = torch.tensor(explorer.kinds) * callers + caller
                batches.append(_batch(explorer, outputs, successes, ends))
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            prior = _fit(batches, callers, passes)
    assert prior
    return prior


def _batch(
    explorer: _Explorer, outputs: torch.Tensor, successes: list[bool], ends: list[int]
) -> _Batch:
    first = np.cumsum([0, *map(len, explorer.rows)])[:-1]
    rewards, goes_on = np.full(len(first), -1, np.float32), np.ones(len(first), bool)
    rewards[ends] += SUCCESS_REWARD * np.array(successes)
    goes_on[ends] = False
    rows = torch.from_numpy(np.vstack(explorer.rows))
    return _Batch(rows, outputs, first, first + explorer.taken, rewards, goes_on)


def _fit(batches: Sequence[_Batch], callers: int, passes: int) -> Prior:
    rows = torch.cat([each.rows[each.taken] for each in batches]).float()
    outputs = torch.cat([each.outputs[each.taken] for each in batches])
    network = _Network(rows.mean(0), callers)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY)

    @torch.no_grad()
    def values(batch: _Batch) -> np.ndarray:
        pieces = zip(batch.rows.split(4 * _BATCH), batch.outputs.split(4 * _BATCH), strict=True)
        return torch.cat([network(*piece) for piece in pieces]).numpy()

    for done in range(passes):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - done / passes) ** 2
        # At first the network is too poor to lean on.
        trace = _TRACE if done > 1 else 1.0
        targets = torch.tensor(np.concatenate([b.targets(values(b), trace) for b in batches]))
        for picked in torch.randperm(len(rows)).split(_BATCH):
            optimiser.zero_grad()
            (network(rows[picked], outputs[picked]) - targets[picked]).square().mean().backward()
            optimiser.step()
    return network.as_prior()
