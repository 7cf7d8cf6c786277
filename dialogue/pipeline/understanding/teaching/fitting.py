"""Fitting the network to lessons. Only this needs torch."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR
from tqdm import tqdm

from dialogue.pipeline.understanding.batches import LINK_INPUTS, WORD_INPUTS, batch_of
from dialogue.pipeline.understanding.encoder import WIDTH, Encoder
from dialogue.pipeline.understanding.evidence import FEATURES, Evidence
from dialogue.pipeline.understanding.network import LAYERS, Forward, Network
from dialogue.pipeline.understanding.roles import ROLES
from dialogue.pipeline.understanding.teaching.lessons import UNKNOWN, Lesson

_ENTRY, _INPUT, _HIDDEN, _PAIR, _ALONE = 48, 160, 128, 128, 256
# Each layer's inputs and outputs.
_SHAPES = {
    "tags": (WORD_INPUTS, _INPUT),
    "states": (WIDTH, _INPUT),
    "features": (len(FEATURES), _PAIR),
    "text": (_ENTRY, _PAIR),
    "meanings": (WIDTH, _PAIR),
    "words": (2 * _HIDDEN, _PAIR),
    "word_states": (WIDTH, _PAIR),
    "links": (LINK_INPUTS, _PAIR),
    **dict.fromkeys(("column", "word", "own", "word_gate", "own_gate", "pairs"), (_PAIR, _PAIR)),
    "alone": (3 * _PAIR, _ALONE),
    "gist": (2 * _PAIR, _ALONE),
    "shown": (_ALONE, _PAIR // 2),
    "among": (_ALONE + _PAIR, _ALONE),
    "all": (_PAIR // 2, _ALONE),
    "roles": (_ALONE, len(ROLES)),
}


@dataclass(frozen=True)
class Schedule:
    epochs: int
    rate: float
    # In 16 bits. That is much faster on a processor that has them, and much slower on others.
    halved: bool = False
    batch: int = 64


class InTorch(Forward):
    xp = torch

    def __init__(self, modules: nn.ModuleDict, dropout: float = 0.1) -> None:
        self._modules, self._dropout = modules, dropout

    def layer(self, name: str, inputs: Tensor) -> Tensor:
        return self._modules[name](inputs)

    def relu(self, inputs: Tensor) -> Tensor:
        return inputs.relu()

    def embedded(self, ids: Tensor) -> Tensor:
        return self._modules["entries"](ids)

    def recurrent(self, inputs: Tensor, present: Tensor) -> Tensor:
        """A batch holds turns of one length, so nothing is padded."""
        return _dropped(self._modules["lstm"](inputs)[0], self._dropout)


def _kept_states(kept: dict[int, Tensor], encoder: Encoder, turns: Sequence[Evidence]) -> Tensor:
    """The encoder does not learn, so it need read each turn only once."""
    if new := [each for each in turns if id(each) not in kept]:
        states = torch.from_numpy(encoder.states([each.written for each in new])).half()
        kept.update(zip(map(id, new), states, strict=True))
    return torch.stack([kept[id(each)].float() for each in turns])


def fit(
    start: Network,
    lessons: Sequence[Lesson],
    encoder: Encoder | None,
    schedule: Schedule,
    seed: int,
) -> Network:
    """From the weights of `start`, if it has any."""
    rng = Random(seed)
    batches = [
        batch for _ in range(schedule.epochs) for batch in _batches(lessons, schedule.batch, rng)
    ]
    kept: dict[int, Tensor] = {}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        modules = modules_of(start)
        optimisers = _optimisers(modules, schedule)
        rates = [LambdaLR(each, partial(_share_of_rate, len(batches))) for each in optimisers]
        for batch in tqdm(batches, "Training", leave=False, disable=None):
            with torch.autocast("cpu", enabled=schedule.halved):
                inputs = _inputs(batch, start.rows, encoder if batch[0].aided else None, kept)
                logits = InTorch(modules).logits(inputs).float()
            (_loss(logits, batch) / schedule.batch).backward()
            nn.utils.clip_grad_norm_(modules.parameters(), 2.0)
            for optimiser, rate in zip(optimisers, rates, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                rate.step()
    weights = {name: each.detach().numpy() for name, each in modules.state_dict().items()}
    return Network(start.vocabulary, weights)


def _optimisers(modules: nn.ModuleDict, schedule: Schedule) -> list[Optimizer]:
    """Muon (Jordan et al., 2024) trains the inner layers in far fewer steps, but needs 16 bits."""
    outer = ("entries", "roles", "tags", "features", "links")
    inner = {
        n: p
        for n, p in modules.named_parameters()
        if schedule.halved and p.ndim == 2 and not n.startswith(outer)
    }
    others = [each for name, each in modules.named_parameters() if name not in inner]
    adam = torch.optim.AdamW(others, schedule.rate, weight_decay=0.03, fused=True)
    if not inner:
        return [adam]
    muon = torch.optim.Muon(
        inner.values(), schedule.rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"
    )
    return [adam, muon]


def _share_of_rate(steps: int, step: int) -> float:
    return min((step + 1) / (0.04 * steps + 1), 1 - step / (steps + 1))


def modules_of(start: Network) -> nn.ModuleDict:
    layers = {name: nn.Linear(*shape) for name, shape in _SHAPES.items()}
    entries = nn.Embedding(len(start.vocabulary) + 1, _ENTRY)
    lstm = nn.LSTM(_ENTRY + _INPUT, _HIDDEN, LAYERS, batch_first=True, bidirectional=True)
    modules = nn.ModuleDict({**layers, "entries": entries, "lstm": lstm})
    nn.init.normal_(entries.weight, std=0.2)
    nn.init.constant_(layers["roles"].bias, -4.5)
    for name in ("tags", "features", "links", "meanings"):
        # Few of their inputs are on at once.
        nn.init.normal_(layers[name].weight, std=0.2)
    if start.weights:
        modules.load_state_dict({name: torch.tensor(each) for name, each in start.weights.items()})
    return modules


def _inputs(
    lessons: Sequence[Lesson],
    rows: Mapping[str, int],
    encoder: Encoder | None,
    kept: dict[int, Tensor],
) -> dict[str, Any]:
    arrays = batch_of([each.evidence for each in lessons], rows, encoder)
    batch = {name: torch.from_numpy(each) for name, each in arrays.items()}
    # It should lean on meanings and links, and not on the very words that it has seen.
    batch["ids"] *= torch.rand(batch["ids"].shape) > (0.4 if encoder else 0.08)
    named = torch.rand(*batch["text_ids"].shape[:2], 1) > 0.2
    batch["text_ids"] *= named & (torch.rand(named.shape) > (0.4 if encoder else 0.1))
    if encoder:
        states = _kept_states(kept, encoder, [each.evidence for each in lessons])
        batch |= {"states": _dropped(states, 0.1), "meanings": batch["meanings"] * named}
    return batch


def _dropped(sequences: Tensor, share: float) -> Tensor:
    """The same units for all of a turn's words, which is much the cheaper to draw."""
    return sequences * functional.dropout(torch.ones_like(sequences[:, :1]), share)


def _loss(logits: Tensor, lessons: Sequence[Lesson]) -> Tensor:
    answers = np.full(logits.shape, UNKNOWN, dtype=np.float32)
    for row, lesson in zip(answers, lessons, strict=True):
        row[: len(lesson.answers)] = lesson.answers
    weights = (answers != UNKNOWN) * np.array([each.weight for each in lessons], "f")[:, None, None]
    return functional.binary_cross_entropy_with_logits(
        logits, torch.from_numpy(answers.clip(0)), torch.from_numpy(weights), reduction="sum"
    )


def _batches(lessons: Sequence[Lesson], size: int, rng: Random) -> Iterator[list[Lesson]]:
    """Each has turns of as many words, and of about as many marks, so that little is padded."""
    alike = defaultdict(list)
    for lesson in rng.sample(lessons, len(lessons)):
        evidence = lesson.evidence
        alike[lesson.aided, len(evidence.tokens), len(evidence.candidates) > 18].append(lesson)
    batches: list[list[Lesson]] = []
    for own in alike.values():
        own.sort(
            key=lambda each: (
                sum(bool(t.pause) + ("'" in t.written) for t in each.evidence.tokens)
                > len(each.evidence.tokens) / 5
            )
        )
        batches += (own[at : at + size] for at in range(0, len(own), size))
    yield from rng.sample(batches, len(batches))
