"""Labelled turns to train on, and their generation with a recogniser's kinds of mistake."""

from collections import defaultdict
from dataclasses import dataclass
from random import Random

from dialogue.acts import Acts, TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.grammar import CallerGrammar
from dialogue.pipeline.understanding.lexicon import SURE, Lexicon
from dialogue.pronunciation import dictionary
from dialogue.words import words

_TYPED_SHARE = 0.35
_ANY_CONTEXT_SHARE = 0.2
# These carry an act of their own, so they cannot pad a sentence.
_TELLING_WORDS = frozenset(
    words(
        "no not dont doesnt didnt nope nah wrong yes yeah yep yup yea right correct bye goodbye "
        "thank thanks hello hi hey else other another again repeat restart help care mind "
        "matter about hate"
    )
)
_SHORT_WORDS = ("a", "the", "i", "in", "it", "is", "of", "and", "to", "uh", "ok", "you", "that")


@dataclass(frozen=True)
class Example:
    system_acts: Acts
    heard: tuple[TextHypothesis, ...]
    acts: Acts
    # False where the acts were inferred from goal labels, so that only informs are known.
    complete: bool = True
    caller: str = ""


def generate_examples(domain: Domain, lexicon: Lexicon, count: int, rng: Random) -> list[Example]:
    mishearing = _Mishearing(domain, lexicon, rng)
    grammar = CallerGrammar(
        domain, mishearing.noise, mishearing.sound_alikes or mishearing.noise, mishearing.neutral
    )
    examples: list[Example] = []
    for _ in range(count):
        utterance = grammar.utterance(rng)
        draw, context = rng.random(), utterance.system_acts
        # Real callers say anything at any time, and some corpora log no system acts.
        if draw < _ANY_CONTEXT_SHARE and not any(act.kind == "confirm" for act in utterance.acts):
            context = rng.choice(examples).system_acts if examples and draw < 0.12 else ()
        examples.append(Example(context, mishearing.n_best(words(utterance.text)), utterance.acts))
    return examples


class _Mishearing:
    def __init__(self, domain: Domain, lexicon: Lexicon, rng: Random) -> None:
        self._rng = rng
        self._plain = [word for word in lexicon.plain if word not in lexicon.senses]
        self._everyday = set(lexicon.plain)
        self.neutral = [word for word in self._plain if word not in _TELLING_WORDS]
        self._values = [value for values in domain.spoken_values.values() for value in values]
        self._values += rng.choices(
            [name.lower() for name in domain.names], k=max(1, len(self._values) // 3)
        )
        self._keywords = [name for slot in domain.slots.values() for name in slot.names[:2]]
        self._keywords += ["yes", "no", "bye", "any", "hi", "else", "thank you"]
        self._near: dict[str, list[str]] = defaultdict(list)
        for key, senses in lexicon.senses.items():
            for sense in senses:
                if sense.match in ("sound", "homophone"):
                    self._near[sense.value.lower()] += [key] * (5 if sense.match != "sound" else 1)
        self.sound_alikes = [word for near in self._near.values() for word in near]
        sure = {key for key, senses in lexicon.senses.items() if senses[0].match in SURE}
        self.noise = [word for word in dictionary() if word.isalpha() and word not in sure]
        # Pieces of names turn up in ordinary talk too.
        pieces = [word for name in domain.names for word in words(name) if word not in sure]
        self.noise += rng.choices(pieces or self.noise, k=len(self.noise) // 3)

    def n_best(self, said: list[str]) -> tuple[TextHypothesis, ...]:
        rng = self._rng
        if rng.random() < _TYPED_SHARE:
            return (TextHypothesis(" ".join(self._typed(word) for word in said), 1.0),)
        # Hypotheses share the mistakes of a common ancestor, and add their own.
        difficulty = rng.choice((0.03, 0.08, 0.15, 0.3))
        ancestor = self._garble(said, difficulty * 0.6)
        texts = [self._garble(ancestor, difficulty * 0.5)]
        for _ in range(rng.randint(1, 5)):
            source = said if rng.random() < 0.25 else ancestor
            texts.append(self._garble(source, difficulty * 0.5 + 0.8 / (len(said) + 1), wild=True))
        steepness = rng.expovariate(1.0) * 0.2 / difficulty + 0.1
        weights = [2.7 ** (-steepness * rank**0.7) for rank in range(len(texts))]
        return tuple(
            TextHypothesis(" ".join(text), weight / sum(weights))
            for text, weight in zip(texts, weights, strict=True)
        )

    def _typed(self, word: str) -> str:
        draw = self._rng.random()
        if draw < 0.04 and word in self._near:
            return self._rng.choice(self._near[word])
        if draw > (0.96 if word in self._everyday else 0.88) and len(word) > 5:
            position = self._rng.randrange(1, len(word))
            return word[:position] + self._rng.choice(("", "e", "a", "s")) + word[position + 1 :]
        return word

    def _garble(self, sentence: list[str], rate: float, wild: bool = False) -> list[str]:
        """Words that would mislead are mostly `wild` guesses, far down the list."""
        rng, garbled = self._rng, []
        for word in sentence:
            # Long words survive recognition better than short ones.
            if rng.random() >= rate * (1.3 if len(word) < 4 else 0.7):
                garbled.append(word)
            elif word in self._near and rng.random() < 0.4:
                garbled.append(rng.choice(self._near[word]))
            else:
                stray = self._stray(wild)
                garbled += rng.choice(([], [stray], [stray], [word, stray], [stray, word]))
        return garbled

    def _stray(self, wild: bool) -> str:
        sources = (_SHORT_WORDS, self._plain, self.noise, self._values, self._keywords)
        weights = (50, 25, 10, 8, 7) if wild else (60, 22, 15, 2, 1)
        return self._rng.choice(self._rng.choices(sources, weights)[0])
