"""English pronunciations, from the CMU dictionary that comes with PocketSphinx."""

from functools import cache
from pathlib import Path

from pocketsphinx import get_model_path

Phones = tuple[str, ...]


@cache
def dictionary() -> dict[str, list[Phones]]:
    entries: dict[str, list[Phones]] = {}
    for line in Path(get_model_path("en-us/cmudict-en-us.dict")).read_text("utf-8").splitlines():
        word, *phones = line.split()
        entries.setdefault(word.partition("(")[0], []).append(tuple(phones))
    return entries
