"""What callers might say in a domain, for a recogniser to expect."""

from itertools import islice
from random import Random

from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.teaching.composing import turns_on_topic
from dialogue.speech.vocabulary import Vocabulary
from dialogue.words import spoken_words

# Brief turns, and wider ones so that ruling out, bounds and questions can be heard too.
_BRIEF_SENTENCES, _WIDER_SENTENCES = 10_000, 3000


def vocabulary_of(domain: Domain) -> Vocabulary:
    rng = Random(0)
    values = [
        domain.slots[slot].shown(value)
        for slot, each in domain.spoken_values.items()
        for value in each
    ]
    texts = [*islice(turns_on_topic(domain, True, rng), _BRIEF_SENTENCES)]
    texts += islice(turns_on_topic(domain, False, rng), _WIDER_SENTENCES)
    sentences = (" ".join(spoken_words(text)) for text in (*texts, *values, *domain.names))
    return Vocabulary(tuple(filter(None, sentences)), (*values, *domain.names))
