"""Pronunciations for words that the dictionary lacks, from the eSpeak that comes with Piper."""

import re
import threading
from itertools import chain

from piper.phonemize_espeak import EspeakPhonemizer

from dialogue.pronunciation import Phones

# eSpeak keeps its state in globals, and the voice uses it too.
ESPEAK_LOCK = threading.Lock()

_PAIRS = (
    "aɪ AY, aʊ AW, eɪ EY, oʊ OW, ɔɪ OY, tʃ CH, dʒ JH, ɑ AA, a AA, æ AE, ʌ AH, ə AH, ɐ AH, ɔ AO, "
    "o OW, ɛ EH, e EH, ɚ ER, ɜ ER, ɪ IH, ᵻ IH, i IY, ʊ UH, u UW, b B, d D, ð DH, f F, ɡ G, h HH, "
    "k K, x K, l L, m M, n N, ŋ NG, p P, ɹ R, r R, s S, ʃ SH, t T, ɾ T, ʔ T, θ TH, v V, w W, j Y, "
    "z Z, ʒ ZH"
)
_ARPABET = dict(pair.split() for pair in _PAIRS.split(", "))
_SOUND = re.compile("|".join(_ARPABET))


def guess_phones(words: list[str]) -> dict[str, Phones]:
    with ESPEAK_LOCK:
        phonemizer = EspeakPhonemizer()
        clauses = {word: phonemizer.phonemize("en-us", word) for word in words}
    sounds = {word: _SOUND.findall("".join(chain(*found))) for word, found in clauses.items()}
    return {word: tuple(map(_ARPABET.__getitem__, each)) for word, each in sounds.items() if each}
