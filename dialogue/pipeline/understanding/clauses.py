"""The phrasebook's clauses, from which the listener learns on which words a turn can end."""

import re
from collections.abc import Iterator
from random import Random

from dialogue.pipeline.reading.composing import phrasebook
from dialogue.pipeline.understanding.grammar import expanded

_DRAWS = 3


def clauses() -> Iterator[str]:
    rng = Random(0)
    for templates in phrasebook().values():
        for template in templates * _DRAWS:
            text = re.sub(r"\[.*?\]|\{\w+=", "", expanded(template, rng))
            # Whatever a table would fill in is a word that we do not know.
            text = re.sub(r"\{\w+:(number|amount)\}", " 0 ", text)
            text = re.sub(r"\{.*?\}", " _ ", text)
            yield from re.split(r"[.,?!;]", text)
