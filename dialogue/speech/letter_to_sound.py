"""Pronunciations for words that the dictionary lacks, from the eSpeak that comes with Piper."""

import re
import threading
from functools import cache, lru_cache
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
_LETTERS = {phone: chr(65 + i) for i, phone in enumerate(dict.fromkeys(_ARPABET.values()))}
_SOUND = re.compile("|".join(_ARPABET))


@cache
def _phonemizer() -> EspeakPhonemizer:
    return EspeakPhonemizer()


@lru_cache(maxsize=50_000)
def guess_phones(word: str) -> Phones:
    with ESPEAK_LOCK:
        clauses = _phonemizer().phonemize("en-us", word)
    return tuple(_ARPABET[sound] for sound in _SOUND.findall("".join(chain(*clauses))))


def sound_of(word: str) -> str:
    """One letter for each phone, so that sounds can be compared as strings."""
    return "".join(_LETTERS[phone] for phone in guess_phones(word))
