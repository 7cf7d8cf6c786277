"""The evidence of several turns, or of one turn's N-best list, as the network's padded arrays."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from dialogue.pipeline.understanding.encoder import WIDTH, Encoder
from dialogue.pipeline.understanding.evidence import FEATURES, TAGS, Evidence
from dialogue.pipeline.understanding.lexicon import MATCHES
from dialogue.words import Token, words

# How far a word is from a candidate's nearest mention, in words.
_DISTANCES = np.array([-6, -3, -2, -1, 0, 1, 2, 3, 4, 7])
_FAR = 999
_WORDS_OF_TEXT = 3
# The matches that place a candidate in the turn, and the least likeness that does.
_PLACING = [MATCHES.index(each) for each in MATCHES if each not in ("cue", "lacking", "likeness")]
_LIKENESS, _ALIKE = MATCHES.index("likeness"), 0.42
WORD_INPUTS = len(TAGS) + 2 * len(MATCHES) + len(FEATURES)
LINK_INPUTS = 2 * len(MATCHES) + 2 + len(_DISTANCES) + 1


def entry_of(token: Token) -> str:
    """As the network's vocabulary has it. Of numbers, only "one" is also another word."""
    return token.word if token.number is None or token.written.isalpha() else "0"


_words = lru_cache(maxsize=20_000)(words)


def batch_of(
    turns: Sequence[Evidence], rows: Mapping[str, int], encoder: Encoder | None
) -> dict[str, np.ndarray]:
    """Axes are turn, then candidate, then word. The words' states are left for the caller."""
    size, length = max(len(t.candidates) for t in turns), max(len(t.tokens) for t in turns)

    def zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
        return np.zeros((len(turns), *shape), dtype=dtype)

    ids, present, tags = zeros(length, dtype=int), zeros(length, 1), zeros(length, len(TAGS))
    text_ids, meanings = zeros(size, _WORDS_OF_TEXT, dtype=int), zeros(size, WIDTH)
    features, links = zeros(size, len(FEATURES)), zeros(size, length, len(MATCHES))
    columns = zeros(size, dtype=int) - 1
    for n, turn in enumerate(turns):
        count, said = turn.links.shape[:2]
        ids[n, :said] = [rows.get(entry_of(token), 0) for token in turn.tokens]
        present[n, :said], tags[n, :said] = 1, turn.tags
        features[n, :count], links[n, :count, :said] = turn.features, turn.links
        places = {each.slot: at for at, each in enumerate(turn.candidates) if not each.value}
        columns[n, :count] = [places.get(each.slot, 0) for each in turn.candidates]
        for at, text in enumerate(turn.texts):
            own = [rows.get(word, 0) for word in _words(text)[-_WORDS_OF_TEXT:]]
            text_ids[n, at, : len(own)] = own
            if encoder and text:
                meanings[n, at] = encoder.meaning(text)
    batch = {"ids": ids, "present": present, "text_ids": text_ids, "features": features}
    batch |= _relations(links, columns, features, tags)
    return batch | ({"meanings": meanings} if encoder else {})


def _relations(
    links: np.ndarray, columns: np.ndarray, features: np.ndarray, tags: np.ndarray
) -> dict[str, np.ndarray]:
    """What follows from the links: who shares a word or a column, and how far each word is."""
    turns, size, length, _ = links.shape
    turn, others = np.arange(turns)[:, None], 1 - np.eye(size, dtype=np.float32)
    is_column = (columns == np.arange(size))[..., None]
    alike = links[..., _LIKENESS]
    best_alike = (alike * is_column).max(axis=1, keepdims=True)
    placed = links[..., _PLACING].max(axis=3)
    placed += (alike > _ALIKE) * alike * ~placed.any(axis=2, keepdims=True)
    kin = ((columns[:, :, None] == columns[:, None]) & (columns[:, None] >= 0)) * others
    rivals = (placed @ placed.swapaxes(1, 2) > 0) * others
    # From each word to each other, the nearer first, and of two as near the one before it.
    offsets = np.arange(length)[:, None] - np.arange(length)
    costs = np.where(placed[:, :, None] > 0, (2 * abs(offsets) - (offsets > 0)).astype("h"), _FAR)
    distance = np.arange(length) - costs.argmin(axis=3)
    steps = np.eye(len(_DISTANCES) + 1, dtype=np.float32)[np.digitize(distance, _DISTANCES)]
    pairs = (
        links,
        links[turn, columns] * ~is_column[..., None],
        np.minimum(kin @ (placed * ~is_column), 1)[..., None],
        (is_column * (alike > 0) * (alike >= best_alike))[..., None].astype(np.float32),
        steps * placed.any(axis=2)[..., None, None],
    )
    by_word = (
        tags,
        (links * is_column[..., None]).max(axis=1),
        (links * ~is_column[..., None]).max(axis=1),
        np.minimum((placed**4).swapaxes(1, 2) @ features, 1),
    )
    return {
        "tags": np.concatenate(by_word, axis=2),
        "links": np.concatenate(pairs, axis=3),
        "column": np.eye(size, dtype=np.float32)[columns],
        "real": (columns >= 0)[..., None].astype(np.float32),
        "placed": _averaging(placed),
        "kin": _averaging(kin),
        "rivals": _averaging(rivals),
    }


def _averaging(weights: np.ndarray) -> np.ndarray:
    return weights / np.maximum(weights.sum(axis=2, keepdims=True), 1e-3)
