"""Training the reader, once for all domains."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from dialogue.domains.domain import Domain
from dialogue.encoder import WIDTH, Encoder
from dialogue.pipeline.reading.composing import phrasebook
from dialogue.pipeline.reading.labels import LABELS, ROLES, TAGS
from dialogue.pipeline.reading.lessons import UNKNOWN, Lesson, Teacher
from dialogue.pipeline.reading.network import LAYERS, ReaderNetwork
from dialogue.pipeline.reading.practice import practice_domains
from dialogue.pipeline.reading.spotting import Spotter
from dialogue.pipeline.understanding.lexicon_building import build_lexicon
from dialogue.words import words

_BATCH = 96
_OWN, _PROJECTED, _HIDDEN, _SUMMARY = 48, 160, 128, 256


@dataclass(frozen=True)
class ReaderSettings:
    lessons: int = 260_000
    epochs: int = 3
    # Of lessons, those that are read without the encoder.
    unaided_share: float = 0.2
    word_dropout: float = 0.5
    dropout: float = 0.15


class Model(nn.Module):
    def __init__(self, vocabulary: int, dropout: float) -> None:
        super().__init__()
        self._dropout = dropout
        self.words = nn.Embedding(vocabulary + 1, _OWN)
        nn.init.normal_(self.words.weight, std=0.1)
        self.tags, self.states = nn.Linear(len(TAGS), _PROJECTED), nn.Linear(WIDTH, _PROJECTED)
        self.lstm = nn.LSTM(
            _OWN + _PROJECTED, _HIDDEN, LAYERS, batch_first=True, bidirectional=True
        )
        self.summary, self.gist = nn.Linear(4 * _HIDDEN, _SUMMARY), nn.Linear(2 * WIDTH, _SUMMARY)
        self.roles = nn.Linear(2 * _HIDDEN, len(ROLES))
        self.labels, self.gist_labels = (nn.Linear(_SUMMARY, len(LABELS)) for _ in range(2))
        for head in (self.labels, self.gist_labels):
            nn.init.constant_(head.bias, -4.5)

    def forward(self, ids: Tensor, tags: Tensor, states: Tensor, aided: Tensor) -> list[Tensor]:
        states = self._drop(states)
        inputs = self.tags(tags) + aided * self.states(states)
        hidden = self._drop(self.lstm(torch.cat([self.words(ids), inputs], dim=2))[0])
        summary, gist = (
            layer(torch.cat([each.amax(dim=1), each.mean(dim=1)], dim=1)).relu()
            for layer, each in ((self.summary, hidden), (self.gist, states))
        )
        return [self.roles(hidden), self.labels(summary), self.gist_labels(gist)]

    def _drop(self, sequences: Tensor) -> Tensor:
        """The same units for all of a turn's words, which is much the cheaper to draw."""
        return sequences * functional.dropout(torch.ones_like(sequences[:, :1]), self._dropout)


def vocabulary() -> tuple[str, ...]:
    """The phrasebook's own words, commonest first."""
    templates = (template for section in phrasebook().values() for template in section)
    counts = Counter(word for template in templates for word in words(template) if word.isalpha())
    return tuple(word for word, _ in counts.most_common())


def spotters_for(shipped: Sequence[Domain]) -> list[Spotter]:
    """Most calls are about tables like the shipped ones, so those stand three times."""
    own, practice = (
        [Spotter(domain, build_lexicon(domain), vocabulary()) for domain in domains]
        for domains in (shipped, practice_domains())
    )
    return own * 3 + practice


def train_reader(
    shipped: Sequence[Domain],
    encoder: Encoder,
    seed: int,
    settings: ReaderSettings = ReaderSettings(),
) -> ReaderNetwork:
    teacher = Teacher(spotters_for(shipped), Random(seed))
    lessons = tqdm(
        teacher.lessons(settings.lessons), "Writing turns", settings.lessons, disable=None
    )
    return fit(*encoded(lessons, encoder), seed, settings)


def encoded(lessons: Iterable[Lesson], encoder: Encoder) -> tuple[list[Lesson], list[np.ndarray]]:
    """The encoder works on one batch while the next is being written."""

    def encode(batch: list[Lesson]) -> list[tuple[Lesson, np.ndarray]]:
        return [(each, encoder.states(each.written).astype(np.float16)) for each in batch]

    stream = iter(lessons)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        batches = pool.map(encode, iter(lambda: list(islice(stream, 1000)), []))
        pairs = [pair for batch in batches for pair in batch]
    return [lesson for lesson, _ in pairs], [states for _, states in pairs]


def fit(
    lessons: Sequence[Lesson], states: Sequence[np.ndarray], seed: int, settings: ReaderSettings
) -> ReaderNetwork:
    known, rng = vocabulary(), Random(seed)
    rows = {word: row for row, word in enumerate(known, start=1)}
    batches = [batch for _ in range(settings.epochs) for batch in _batches(lessons, rng)]
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = Model(len(known), settings.dropout)
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, 0.003, len(batches), pct_start=0.1
        )
        for batch in tqdm(batches, "Training the reader", disable=None):
            given = torch.from_numpy(np.stack([states[place] for place in batch]))
            loss = _loss(model, [lessons[place] for place in batch], given, rows, settings)
            optimiser.zero_grad()
            (loss / _BATCH).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 2.0)
            optimiser.step()
            schedule.step()
    weights = {name: each.numpy() for name, each in model.state_dict().items()}
    return ReaderNetwork(known, weights)


def _loss(
    model: Model,
    batch: list[Lesson],
    states: Tensor,
    rows: dict[str, int],
    settings: ReaderSettings,
) -> Tensor:
    ids = torch.tensor([[rows.get(word, 0) for word in each.words] for each in batch])
    tags = torch.from_numpy(np.stack([each.tags for each in batch]))
    aided = torch.rand(len(batch), 1) > settings.unaided_share
    # With the encoder, it should lean on meaning, and not on the very words that it has seen.
    ids = ids * (torch.rand(ids.shape) > torch.where(aided, settings.word_dropout, 0.1))
    with torch.autocast("cpu"):
        roles, *labels = (each.float() for each in model(ids, tags, states.float(), aided[:, None]))
    true_roles = torch.tensor([each.roles for each in batch])
    true_labels = torch.from_numpy(np.stack([each.labels for each in batch]))
    loss = 2 * functional.cross_entropy(
        roles.transpose(1, 2), true_roles, ignore_index=UNKNOWN, reduction="sum"
    )
    for logits in labels:
        loss += functional.binary_cross_entropy_with_logits(logits, true_labels, reduction="sum")
    return loss


def _batches(lessons: Sequence[Lesson], rng: Random) -> Iterator[list[int]]:
    """Each holds turns of one length, so that nothing is padded."""
    by_length = defaultdict(list)
    for place in rng.sample(range(len(lessons)), len(lessons)):
        by_length[len(lessons[place].words)].append(place)
    batches = [
        places[start : start + _BATCH]
        for places in by_length.values()
        for start in range(0, len(places), _BATCH)
    ]
    yield from rng.sample(batches, len(batches))
