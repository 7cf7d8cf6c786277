"""English words: their sounds, from the CMU dictionary in PocketSphinx, and their forms."""

import sys
from collections import defaultdict
from collections.abc import Iterator, KeysView
from functools import cache
from pathlib import Path
from typing import Any

from pocketsphinx import get_model_path

Phones = tuple[str, ...]


@cache
def dictionary() -> dict[str, list[Phones]]:
    entries: dict[str, list[Phones]] = {}
    for word, phones in _entries():
        entries.setdefault(word, []).append(tuple(map(sys.intern, phones)))
    return entries


@cache
def sounds() -> dict[str, str]:
    """Each word's first pronunciation, with a letter for each phone, to save memory."""
    letters: dict[str, str] = defaultdict(lambda: chr(ord("A") + len(letters)))
    found: dict[str, str] = {}
    for word, phones in _entries():
        found.setdefault(word, "".join(map(letters.__getitem__, phones)))
    return found


def dictionary_words() -> KeysView[str]:
    return sounds().keys()


def _entries() -> Iterator[tuple[str, list[str]]]:
    with Path(get_model_path("en-us/cmudict-en-us.dict")).open(encoding="utf-8") as lines:
        for word, *phones in map(str.split, lines):
            yield word.partition("(")[0], phones


@cache
def english() -> Any:
    """Plurals, and numbers in words. The library takes over a second to import."""
    import inflect

    return inflect.engine()
