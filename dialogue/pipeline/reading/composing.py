"""Whole turns from the phrasebook's templates, put together as `turns.toml` says."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random

from dialogue.domains.domain import Domain
from dialogue.domains.glossary import read_toml
from dialogue.pipeline.reading.filling import Filler, Script, Unfit
from dialogue.pipeline.reading.spotting import Spotter
from dialogue.pipeline.understanding.grammar import expanded
from dialogue.pipeline.understanding.lexicon import Lexicon


@cache
def phrasebook() -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    for path in sorted(Path(__file__).with_name("phrasebook").glob("*.toml")):
        for name, templates in read_toml(path).items():
            sections.setdefault(name, []).extend(templates)
    return sections


@cache
def recipes() -> dict[str, dict]:
    return read_toml(Path(__file__).with_name("turns.toml"))


class Composer:
    def __init__(self, spotters: Sequence[Spotter], rng: Random) -> None:
        self._spotters, self._rng = spotters, rng
        self._fillers = {spotter: Filler(spotter, rng) for spotter in spotters}
        self._groups = {
            name: [template for section in sections for template in phrasebook()[section]]
            for name, sections in recipes()["groups"].items()
        }

    def turn(self) -> tuple[Spotter, Script, str] | None:
        """A turn of one to three templates, in a domain that can fill them all."""
        rng, shapes = self._rng, recipes()["shapes"]
        (shape,) = rng.choices(list(shapes), list(shapes.values()))
        templates = [rng.choice(self._groups[group]) for group in shape.split()]
        spotters = rng.sample(self._spotters, len(self._spotters))
        if shape.split()[0] in ("elsewhere", "passing"):
            # Such talk teaches most where its words are some of the table's.
            bare = re.sub(r"\{.*?\}|\[.*?\]", "", templates[0])
            spotters[:3] = sorted(spotters[:3], key=lambda each: -len(each.sentence(bare).spots))
        for spotter in spotters:
            try:
                parts = [self._fillers[spotter].fill(template) for template in templates]
            except Unfit:
                continue
            return spotter, self._joined(parts, shape), shape
        return None

    def _joined(self, parts: list[Script], shape: str) -> Script:
        rng, glue = self._rng, recipes()["glue"]
        whole = Script([(expanded(rng.choice(glue["before"]), rng), None)])
        for part in parts:
            whole.pieces += part.pieces
            whole.labels |= part.labels
            whole.slots += part.slots
            ending = glue["after" if part is parts[-1] else "between"]
            whole.pieces.append((expanded(rng.choice(ending), rng), None))
        if set(shape.split()) == {"elsewhere"}:
            whole.labels.add("elsewhere")
        return whole


def turns_on_topic(domain: Domain, rng: Random) -> Iterator[str]:
    """What a caller might say to this domain's system, without end."""
    composer = Composer([Spotter(domain, Lexicon({}, (), ()), ())], rng)
    while True:
        if (drawn := composer.turn()) and " " not in drawn[2] and drawn[2] != "elsewhere":
            yield "".join(text for text, _ in drawn[1].pieces)
