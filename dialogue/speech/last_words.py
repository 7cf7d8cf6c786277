"""How often a clause ends on the words that a caller has just said, in generated English."""

import lzma
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import cache
from pathlib import Path

import orjson

from dialogue.words import tokenise

SHIPPED_COUNTS = Path(__file__).with_name("last_words.json.xz")
ANY_WORD = "anyword"
_START, _RARE, _NUMBER = "^", "?", "0"
_CONTEXT_WORDS = 4
# All other words count as one, so that nothing here belongs to one domain.
_KNOWN_WORDS = 250
# A shorter context counts for this many sightings of a longer one.
_SMOOTHING = 3.0


def chance_of_ending(text: str) -> float:
    """p(c) = (ends(c) + k p(c less its first word)) / (uses(c) + k), for the last words c."""
    uses, ends = _counts()
    words = _generalised(_words(text), uses)
    chance = ends[""] / uses[""]
    for context in _contexts(words, len(words)):
        chance = (ends.get(context, 0) + _SMOOTHING * chance) / (uses.get(context, 0) + _SMOOTHING)
    return chance


@cache
def _counts() -> list[dict[str, int]]:
    return orjson.loads(lzma.decompress(SHIPPED_COUNTS.read_bytes()))


def counted(texts: Iterable[str]) -> bytes:
    """The content of `SHIPPED_COUNTS`, from clauses in which `ANY_WORD` stands for a rare one."""
    clauses = list(filter(None, map(_words, texts)))
    frequency = Counter(word for clause in clauses for word in clause)
    known = {word for word, _ in frequency.most_common(_KNOWN_WORDS)}
    uses, ends = Counter[str](), Counter[str]()
    for clause in clauses:
        words = _generalised(clause, known)
        ends.update(_contexts(words, len(words)))
        uses.update(each for end in range(1, len(words)) for each in _contexts(words, end + 1))
    return lzma.compress(orjson.dumps([uses, ends], option=orjson.OPT_SORT_KEYS))


def _words(text: str) -> list[str]:
    said = (token.word for token in tokenise(text))
    return [_NUMBER if word[0].isdigit() else _RARE if word == ANY_WORD else word for word in said]


def _generalised(words: Sequence[str], known: Container[str]) -> tuple[str, ...]:
    return (_START, *(word if word in known else _RARE for word in words))


def _contexts(words: tuple[str, ...], end: int) -> list[str]:
    return [" ".join(words[end - size : end]) for size in range(min(_CONTEXT_WORDS, end) + 1)]
