"""Words in any script, with their accents and vowel signs."""

import re
import unicodedata

# For a character class. Python's \w leaves these out, and so breaks up a word of Hindi or Thai.
MARKS = "".join(c for c in map(chr, range(0x300, 0x1E00)) if unicodedata.category(c)[0] == "M")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Chinese characters.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_LETTERS = rf"(?:[^\W_]|[{MARKS}\u200c])+"
_WORD = re.compile(rf"{_LETTERS}(?:(?:['-]|(?<=\d)[.,:/](?=\d)){_LETTERS})*|[%$£€¥₹]")
_UNIT = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


def bare_words(text: str) -> list[str]:
    """In lower case, and without punctuation, but for that within "12,50" or "e-mail"."""
    return _WORD.findall(unicodedata.normalize("NFC", text).lower().replace("’", "'"))


def units_of(text: str) -> list[str]:
    """Its words; and where they are not spaced, its characters."""
    return _UNIT.findall(" ".join(bare_words(text)))


def spaced(text: str) -> bool:
    return not re.search(f"[{_UNSPACED}]", text)
