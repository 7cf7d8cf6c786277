"""The word error rate: words to be changed, added or dropped, for each word that was said."""

from collections.abc import Iterable

from rapidfuzz.distance import Levenshtein

from dialogue.words import words

# The same word, as a recogniser may spell it.
_SPELLINGS = {"center": "centre", "post code": "postcode"}


def word_error_rate(said_and_heard: Iterable[tuple[str, str]]) -> float:
    pairs = [(_normal(said), _normal(heard)) for said, heard in said_and_heard]
    return sum(Levenshtein.distance(*pair) for pair in pairs) / sum(len(said) for said, _ in pairs)


def _normal(text: str) -> list[str]:
    plain = " ".join(words(text))
    for variant, usual in _SPELLINGS.items():
        plain = plain.replace(variant, usual)
    return plain.split()
