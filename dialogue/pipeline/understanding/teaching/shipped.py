"""Training the network that ships, once for all tables."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from random import Random

from tqdm import tqdm

from dialogue.acts import ABOUT_SYSTEM_KINDS, BEYOND_KINDS, Act
from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.batches import entry_of
from dialogue.pipeline.understanding.encoder import Encoder
from dialogue.pipeline.understanding.evidence import Examiner
from dialogue.pipeline.understanding.lexicon import SURE
from dialogue.pipeline.understanding.network import Network
from dialogue.pipeline.understanding.teaching.composing import Setting, touches
from dialogue.pipeline.understanding.teaching.lessons import (
    Example,
    Lesson,
    generated,
    is_wish,
    lesson_of,
)
from dialogue.pipeline.understanding.teaching.noise import typed
from dialogue.pipeline.understanding.teaching.practice import Practice, practice_tables

_TABLES_OF_A_KIND, _SHIPPED_SHARE, _AIDED_SHARE = 16, 0.3, 0.65
_GENERATED_TURNS, _EPOCHS, _RATE = 200_000, 4, 0.003
_RAREST_WORD = 12
# Of CLINC150's intents, these are acts here, and these may be wishes. The rest are off the topic.
_AS_ACTS = {
    "yes": "affirm",
    "no": "negate",
    "thank_you": "thankyou",
    "goodbye": "bye",
    "repeat": "repeat",
    "what_can_i_ask_you": "help",
    "are_you_a_bot": "identity",
    "who_made_you": "identity",
}
_ON_TOPIC = (
    *("restaurant", "reservation", "suggestion", "book_", "car_rental", "how_busy", "maybe"),
    *("directions", "distance", "cancel", "change_speed", "greeting"),
)
_UNLABELLED = (
    *ABOUT_SYSTEM_KINDS,
    *BEYOND_KINDS,
    "help",
    "frustrated",
    "thankyou",
    "hello",
    "spell",
)


@dataclass(frozen=True)
class Sources:
    shipped: Sequence[Domain]
    # WOZ 2.0's train split, with its domain.
    typed_domain: Domain
    typed_turns: Sequence[Example]
    # CLINC150's `data_full.json`.
    intents: Path


def train_network(sources: Sources, encoder_folder: Path, seed: int) -> Network:
    from dialogue.pipeline.understanding.teaching.fitting import Schedule, fit

    encoder = Encoder(encoder_folder)
    lessons = lessons_from(sources, encoder, _GENERATED_TURNS, Random(seed))
    schedule = Schedule(_EPOCHS, _RATE, halved=True)
    return fit(Network(vocabulary_of(lessons), {}), lessons, encoder, schedule, seed)


def lessons_from(sources: Sources, encoder: Encoder, count: int, rng: Random) -> list[Lesson]:
    own, practice = (
        [(each, Examiner(each.domain, encoder)) for each in tables]
        for tables in (map(Practice, sources.shipped), practice_tables(_TABLES_OF_A_KIND, rng))
    )
    settings = practice + own * round(
        len(practice) / len(own) * _SHIPPED_SHARE / (1 - _SHIPPED_SHARE)
    )
    stream = islice(generated(settings, _AIDED_SHARE, rng), count)
    lessons = list(tqdm(stream, "Writing turns", count, disable=None))
    lessons += islice(_off_topic(sources.intents, own, practice, rng), count // 9)
    examiner = Examiner(sources.typed_domain, encoder)
    for example in rng.choices(sources.typed_turns, k=count // 40):
        aided, text = rng.random() < _AIDED_SHARE, typed(example.heard[0].text, rng)
        evidence = examiner.examine(text, example.system_acts, False, aided)
        lessons.append(lesson_of(examiner, evidence, example.acts, aided, is_wish))
    return [each for each in lessons if each.evidence.tokens]


def vocabulary_of(lessons: Sequence[Lesson]) -> tuple[str, ...]:
    counts = Counter(entry_of(token) for each in lessons for token in each.evidence.tokens)
    return tuple(word for word, count in counts.most_common() if count >= _RAREST_WORD)


def _off_topic(
    path: Path, own: Sequence[Setting], practice: Sequence[Setting], rng: Random
) -> Iterator[Lesson]:
    corpus = json.loads(path.read_bytes())
    turns = corpus["train"] + corpus["val"] + corpus["oos_train"]
    for text, intent in cycle(rng.sample(turns, len(turns))):
        # It teaches most where its words are some of the table's.
        tables = (each for _, each in rng.sample(rng.choice((own, own, practice)), 3))
        examiner, aided = max(tables, key=partial(touches, text=text)), rng.random() < _AIDED_SHARE
        prompt = Act(rng.choice(("welcomemsg", "welcomemsg", "offer", "reqmore")))
        evidence = examiner.examine(typed(text, rng), (prompt,), rng.random() < 0.2, aided)
        # "Play some jazz" is on the topic of some tables.
        in_doubt = (
            all(examiner is not each for _, each in own) and evidence.links[..., : len(SURE)].any()
        )
        if intent in _AS_ACTS:
            act = Act(_AS_ACTS[intent])
            yield lesson_of(examiner, evidence, (act,), aided, partial(_is_it_or_has_slot, act))
        elif not in_doubt and not any(part in intent for part in _ON_TOPIC):
            yield lesson_of(examiner, evidence, (), aided, lambda act: act.kind not in _UNLABELLED)


def _is_it_or_has_slot(labelled: Act, act: Act) -> bool:
    """A turn has one label, so its "yes" may hold thanks as well, but no wish or request."""
    return act == labelled or bool(act.slot)
