"""A trigram language model with Witten-Bell smoothing, written in ARPA format."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

_ORDER = 3
_Gram = tuple[str, ...]


def arpa(sentences: Iterable[list[str]], background: Mapping[str, float], share: float) -> str:
    """`background` is a distribution over general words, which gets `share` of the unigram mass.

    It gives talk about other things somewhere to go, besides the domain's values.
    """
    following: dict[_Gram, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        padded = ["<s>", *sentence, "</s>"]
        for position in range(1, len(padded)):
            for start in range(max(0, position - _ORDER + 1), position + 1):
                following[tuple(padded[start:position])][padded[position]] += 1

    counts = following.pop(())
    chance: dict[_Gram, float] = {("<s>",): 1e-99}
    for word in sorted({*counts, *background}):
        own = counts[word] / counts.total()
        chance[word,] = (1 - share) * own + share * background.get(word, 0.0)
    backoff = {}
    for history in sorted(following, key=len):
        counts = following[history]
        # Generated text repeats itself far more than people do, so its counts are discounted.
        unseen = max(0.15, len(counts) / (len(counts) + counts.total()))
        backoff[history] = unseen
        for word, count in counts.items():
            lower = chance[(*history[1:], word)]
            chance[(*history, word)] = (1 - unseen) * count / counts.total() + unseen * lower

    orders = [sorted(gram for gram in chance if len(gram) == n + 1) for n in range(_ORDER)]
    lines = ["\\data\\", *(f"ngram {n + 1}={len(grams)}" for n, grams in enumerate(orders))]
    for n, grams in enumerate(orders, start=1):
        lines += ["", f"\\{n}-grams:"]
        for gram in grams:
            weight = f" {math.log10(backoff.get(gram, 1.0)):.4f}" if n < _ORDER else ""
            lines.append(f"{math.log10(chance[gram]):.4f} {' '.join(gram)}{weight}")
    return "\n".join([*lines, "", "\\end\\", ""])
