"""A generated turn as a person would type it, or as a recogniser might hear it."""

import re
from functools import cache
from random import Random

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dialogue.pipeline.understanding.concepts import small_words
from dialogue.pipeline.understanding.lexicon import SURE, Lexicon
from dialogue.pipeline.understanding.teaching.composing import chosen
from dialogue.pronunciation import sounds
from dialogue.words import tokenise, words

_STRAYS = ("a", "the", "i", "in", "it", "is", "of", "and", "to", "uh", "you", "that", "um", "are")
# These carry an act of their own, so they are neither lost nor added.
_TELLING = frozenset(
    words(
        "no not dont doesnt didnt nope nah wrong yes yeah yep yup yea right correct bye goodbye "
        "thank thanks hello hi hey else other another again repeat restart help care mind matter "
        "about hate any without but under over less more than same nothing"
    )
)
_CONTRACTIONS = (
    *(
        (f"{each} is", f"{each}'s")
        for each in ("where", "what", "who", "how", "that", "it", "there")
    ),
    *((f"{each} not", f"{each}n't") for each in ("do", "does", "is", "are", "should", "would")),
    *(("i am", "i'm"), ("we are", "we're"), ("i would", "i'd"), ("i will", "i'll")),
)
_BEFORE_ADVERB = ("i", "we", "i'd", "we'd", "i'm", "we're", "you", "it", "it's", "that's", "should")
_ADVERBS = ("really", "just", "actually", "probably", "honestly", "definitely", "kind of", "quite")


def contracted(text: str, rng: Random) -> str:
    """Or else with its contractions spelt out, or as it is."""
    pairs = rng.choice(((), _CONTRACTIONS, [(short, whole) for whole, short in _CONTRACTIONS]))
    for old, new in pairs:
        text = re.sub(rf"\b{old} ", f"{new} ", text) if old in text else text
    return text


def typed(text: str, rng: Random) -> str:
    slips, strays = rng.choice((0,) * 7 + (0.15,)), rng.choice((0,) * 9 + (0.15,))

    def word(found: re.Match[str]) -> str:
        said = found[0]
        if len(said) > 4 and said not in _TELLING and rng.random() < slips:
            at = rng.randrange(1, len(said) - 1)
            middle = (
                said[at + 1] + said[at],
                said[at + 1],
                rng.choice("aeiou") + said[at + 1],
                said[at] + said[at : at + 2],
            )
            return said[:at] + rng.choice(middle) + said[at + 2 :]
        if said in _STRAYS and rng.random() < strays:
            return rng.choice(("", rng.choice(_STRAYS)))
        if said in _BEFORE_ADVERB and rng.random() < 0.04:
            return f"{said} {rng.choice(_ADVERBS)}"
        return said

    text, draw = (
        re.sub(r"[A-Za-z']+", word, contracted(re.sub(r" '(?=[a-z])", "'", text), rng)),
        rng.random(),
    )
    if draw < 0.5:
        return re.sub(r"(^|[.?!] )[a-z]|\bi\b", lambda found: found[0].upper(), text)
    # Only its mark tells "cheap?" from "cheap".
    if draw < 0.65 or len(text.split()) < 3:
        return text.lower()
    text = re.sub(r"[,.?!;:](?!\d)", " ", text.lower())
    return text.replace("'", "") if draw > 0.9 else text


def misheard(text: str, lexicon: Lexicon, rng: Random) -> str:
    """Words that state a value are at worst heard as others that sound like them."""
    tokens = tokenise(contracted(text, rng))
    found = lexicon.mentions([token.word for token in tokens])
    kept = {at for m in found if m.sense.match in SURE for at in range(m.start, m.end)}
    rate, heard = rng.choice((0.0, 0.05, 0.15, 0.3)), []
    for at, token in enumerate(tokens):
        said = token.written.lower()
        stray = (
            rng.choice(_STRAYS)
            if rng.random() < 0.65
            else chosen("(<neutral>|<neutral>|<noise>)", rng)
        )
        if rng.random() >= rate:
            heard.append(said)
        elif at in kept:
            heard.append(rng.choice(_sounding_like(said)) if rng.random() < 0.6 else said)
        elif token.word in _TELLING or len(tokens) < 3 or not said.isalpha():
            heard += rng.choice(([said, stray], [stray, said]))
        else:
            heard += rng.choice(([], [stray], [stray], [said, stray]))
    return " ".join(heard)


def by_ear(text: str, lexicon: Lexicon, rng: Random) -> str:
    """With a value spelt as another word of the same sound, as "tie" for "Thai"."""
    tokens = tokenise(text)
    found = lexicon.mentions([token.word for token in tokens])
    stated = (tokens[m.start] for m in found if m.sense.value and m.sense.match in SURE[:2])
    swaps = [
        (t.written, other)
        for t in stated
        if t.word not in small_words()
        for other in _homophones(t.written.lower())
    ]
    if not swaps:
        return text
    written, other = rng.choice(swaps)
    return re.sub(rf"\b{re.escape(written)}\b", other, text, count=1)


@cache
def _homophones(word: str) -> list[str]:
    own = sounds().get(word)
    return sorted({e for e in _sounding_like(word) if e != word and sounds()[e] == own})


@cache
def _sounding_like(word: str) -> list[str]:
    """Words within one phone of it, the very same sound counting for more."""
    if len(sound := sounds().get(word, "")) < 2:
        return [word]
    near = process.extract(sound, sounds(), scorer=Levenshtein.distance, score_cutoff=1, limit=30)
    return [
        each for _, slips, each in near for _ in range(1 if slips else 4) if each.isalpha()
    ] or [word]
