"""Fitting a `Network` by weighted maximum likelihood, and calibrating it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_matrix
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from dialogue.pipeline.understanding.features import Features
from dialogue.pipeline.understanding.network import Network

_BATCH = 256
_RAREST = 5
_FEATURE_DROPOUT = 0.35
_HIDDEN_DROPOUT = 0.1


@dataclass(frozen=True)
class Row:
    features: Features
    # Exclusive outputs: 1 for each possible class. Independent ones: 1, 0, or NaN for unknown.
    targets: Sequence[float]
    weight: float = 1.0


@dataclass(frozen=True)
class Shape:
    hidden: int
    epochs: int
    # Whether the outputs are one softmax, or a sigmoid each.
    exclusive: bool


def train_network(rows: Sequence[Row], shape: Shape, seed: int) -> Network:
    counts = Counter(name for row in rows for name in row.features)
    names = tuple(sorted(name for name, count in counts.items() if count >= _RAREST))
    inputs = _matrix(rows, names)
    targets = torch.tensor([row.targets for row in rows], dtype=torch.float32)
    weights = torch.tensor([row.weight for row in rows])
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        width = shape.hidden + targets.shape[1]
        bag = nn.EmbeddingBag(len(names), width, mode="sum", include_last_offset=True)
        nn.init.normal_(bag.weight, std=0.01)
        bias = nn.Parameter(torch.full((shape.hidden,), 0.1))
        output = nn.Linear(shape.hidden, targets.shape[1])
        nn.init.constant_(output.bias, 0.0 if shape.exclusive else -4.0)
        optimiser = torch.optim.AdamW(
            [bag.weight, bias, *output.parameters()], weight_decay=0.1, fused=True
        )
        steps = shape.epochs * -(-len(rows) // _BATCH)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, steps, pct_start=0.1)
        for _ in trange(shape.epochs, unit="pass", leave=False, disable=None):
            order = rng.permutation(len(rows))
            for start in range(0, len(rows), _BATCH):
                chosen = order[start : start + _BATCH]
                batch = inputs[chosen]
                amounts = functional.dropout(torch.from_numpy(batch.data), _FEATURE_DROPOUT)
                summed = bag(
                    torch.from_numpy(batch.indices), torch.from_numpy(batch.indptr), amounts
                )
                hidden = torch.relu(summed[:, : shape.hidden] + bias)
                logits = (
                    output(functional.dropout(hidden, _HIDDEN_DROPOUT)) + summed[:, shape.hidden :]
                )
                optimiser.zero_grad()
                (_losses(logits, targets[chosen], shape) * weights[chosen]).mean().backward()
                optimiser.step()
                schedule.step()
    arrays = (bag.weight, bias, output.weight.T, output.bias)
    first, hidden_bias, last, output_bias = (array.detach().numpy().copy() for array in arrays)
    return Network(names, first, hidden_bias, last, output_bias)


def temperature(network: Network, held_out: Sequence[Row], shape: Shape) -> float:
    """The divisor of the logits under which unseen rows are likeliest."""
    logits = torch.tensor(np.array([network.logits(row.features) for row in held_out]))
    targets = torch.tensor([row.targets for row in held_out], dtype=torch.float32)
    best = minimize_scalar(
        lambda divisor: float(_losses(logits / divisor, targets, shape).mean()), bounds=(0.5, 3.0)
    )
    return float(best.x)


def _losses(logits: Tensor, targets: Tensor, shape: Shape) -> Tensor:
    if shape.exclusive:
        return logits.logsumexp(dim=1) - logits.masked_fill(targets == 0, -1e9).logsumexp(dim=1)
    known = ~targets.isnan()
    each = functional.binary_cross_entropy_with_logits(
        logits, targets.nan_to_num(), reduction="none"
    )
    return (each * known).sum(dim=1)


def _matrix(rows: Sequence[Row], names: tuple[str, ...]) -> csr_matrix:
    index = {name: column for column, name in enumerate(names)}
    columns: list[int] = []
    amounts: list[float] = []
    starts = [0]
    for row in rows:
        known = [name for name in row.features if name in index]
        columns += map(index.__getitem__, known)
        amounts += map(row.features.__getitem__, known)
        starts.append(len(columns))
    return csr_matrix(
        (np.array(amounts, dtype=np.float32), columns, starts), (len(rows), len(names))
    )
