"""What callers might say in a domain, for a recogniser to expect."""

from itertools import islice
from random import Random

from dialogue.domains.domain import Domain
from dialogue.pipeline.reading.composing import turns_on_topic
from dialogue.pipeline.understanding.grammar import CallerGrammar
from dialogue.speech.vocabulary import Vocabulary, spoken_words
from dialogue.tokens import tokenise

_SENTENCES = 12_000
# From the reader's phrasebook, so that ruling out, bounds and questions can be heard too.
_WIDER_SENTENCES = 3000


def vocabulary_of(domain: Domain) -> Vocabulary:
    rng, grammar = Random(0), CallerGrammar(domain)
    values = [
        domain.slots[slot].shown(value)
        for slot, each in domain.spoken_values.items()
        for value in each
    ]
    texts = [grammar.utterance(rng).text for _ in range(_SENTENCES)]
    wider = islice(turns_on_topic(domain, rng), _WIDER_SENTENCES)
    texts += (" ".join(token.written for token in tokenise(text)) for text in wider)
    sentences = (" ".join(spoken_words(text)) for text in (*texts, *values, *domain.names))
    return Vocabulary(tuple(filter(None, sentences)), (*values, *domain.names))
