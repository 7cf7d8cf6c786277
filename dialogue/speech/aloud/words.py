"""The word lists in `words.toml`, and the pieces of pattern that several readers share."""

import re
from collections.abc import Iterable
from pathlib import Path

from dialogue.domains.glossary import read_toml

WORDS = read_toml(Path(__file__).with_name("words.toml"))
SMALL_WORDS = frozenset(WORDS["small_words"].split())
DASH = r" ?[-–—] ?"
# An abbreviation's full stop, unless it also ends the sentence.
STOP = r"(?:\.(?!\s*$|\s+(?-i:[A-Z“]))|\.(?= (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]*day)?\b))?"


def any_of(spellings: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))


def has_digit(text: str) -> bool:
    return re.search(r"\d", text) is not None
