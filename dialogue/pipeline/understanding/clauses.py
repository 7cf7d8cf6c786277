"""The phrasebook's clauses, from which the listener learns on which words a turn can end."""

import re
from collections.abc import Iterator
from random import Random

from dialogue.pipeline.understanding.phrases import expanded
from dialogue.pipeline.understanding.teaching.composing import clause_templates

_DRAWS = 3


def clauses(any_word: str) -> Iterator[str]:
    rng = Random(0)
    for template in clause_templates() * _DRAWS:
        text = re.sub(r"\[.*?\]|\{\w+=", "", expanded(template, rng))
        # Whatever a table would fill in is a word that we do not know.
        text = re.sub(r"\{\w+:(number|amount)\}", " 0 ", text)
        text = re.sub(r"\{.*?\}", f" {any_word} ", text)
        yield from re.split(r"[.,?!;]", text)
