"""Names and codes, one character at a time."""

import re


def spell_out(code: str) -> str:
    """With a pause between groups, at a pace that can be written down."""
    groups = []
    for group in re.findall(r"[^\W_]+", code.replace(".", "").upper()):
        groups += re.findall(r".{3}(?=...)|.+", group)
    return ", ".join(" ".join(group) for group in groups)


def letter_by_letter(words: str) -> str:
    """As it is shown: "L-I-M-E, L-E-A-F"."""
    return ", ".join("-".join(word) for word in _characters(words))


def read_out(words: str) -> str:
    """As it is spoken. The commas keep a voice from making a word of the letters."""
    return ". ".join(", ".join(word) for word in _characters(words))


def _characters(words: str) -> list[list[str]]:
    named = {"'": "apostrophe", "’": "apostrophe", "-": "hyphen", "&": "ampersand"}
    found = (re.findall(r"[^\W_]|['’&-]", word) for word in words.upper().split())
    return [[named.get(each, each) for each in word] for word in found if word]
