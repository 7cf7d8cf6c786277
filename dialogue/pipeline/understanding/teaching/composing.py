"""Whole turns from the phrasebook's templates, put together as `turns.toml` says."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from dialogue.acts import DONTCARE, NAME, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.glossary import read_toml
from dialogue.pipeline.understanding.evidence import Examiner
from dialogue.pipeline.understanding.phrases import expanded
from dialogue.pipeline.understanding.teaching.filling import Filler
from dialogue.pipeline.understanding.teaching.practice import Practice, word_lists
from dialogue.pipeline.understanding.teaching.script import Script, Unfit
from dialogue.words import words

Setting = tuple[Practice, Examiner]
_SECTION, _PLACEHOLDER = re.compile(r"<(\w+)>"), re.compile(r"\{.*?\}|\[.*?\]")
# A template is given up if so many tables in a row cannot fill it.
_TRIES = 12
_WEIGHTED = re.compile(r"^(?:(\d+): )?(.*)")


@dataclass(frozen=True)
class GeneratedTurn:
    examiner: Examiner
    system_acts: Acts
    text: str
    acts: Acts
    # Whether it is from `telephone.toml`.
    is_brief: bool


@cache
def phrasebook() -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    for path in sorted(Path(__file__).with_name("phrasebook").glob("*.toml")):
        for name, templates in read_toml(path).items():
            for weight, template in (_WEIGHTED.findall(each)[0] for each in templates):
                sections.setdefault(name, []).extend([template] * int(weight or 1))
    return sections


@cache
def _recipes() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("turns.toml"))


@cache
def _templates(group: str) -> list[str]:
    sections = _recipes()["groups"].get(group, {}).get("sections", [group])
    return [template for section in sections for template in phrasebook()[section]]


def clause_templates() -> list[str]:
    """Those that stand for a whole clause with no help from another section."""
    named = {name for group in _recipes()["groups"].values() for name in group.get("sections", ())}
    whole = named | {"terse", "elsewhere"}
    return [each for name, own in phrasebook().items() if name in whole for each in own]


def chosen(template: str, rng: Random) -> str:
    """With each choice made, and a line of each section that it names."""
    text = expanded(template, rng)
    return _SECTION.sub(lambda found: chosen(rng.choice(phrasebook()[found[1]]), rng), text)


def compose(
    settings: Sequence[Setting], rng: Random, shapes: Mapping[str, int] | None = None
) -> GeneratedTurn | None:
    """A turn of one or two templates, about a table that can fill them."""
    shapes, glue = shapes or _recipes()["shapes"], _recipes()["glue"]
    (shape,) = rng.choices(list(shapes), list(shapes.values()))
    is_brief = shape.startswith("after_")
    templates = [chosen(rng.choice(_templates(group)), rng) for group in shape.split()]
    tried = rng.choices(settings, k=min(_TRIES, 2 * len(settings)))
    if shape.split()[0] in ("elsewhere", "passing", "opening", "hedged", "bystanding"):
        # Such talk teaches most where its words are some of the table's.
        tried[:4] = sorted(
            tried[:4], key=lambda each: -touches(each[1], _PLACEHOLDER.sub("", templates[0]))
        )
    for practice, examiner in tried:
        script = Script(practice, examiner, is_brief)
        filler = Filler(script, word_lists() | phrasebook(), rng)
        try:
            clauses = [filler.fill(template).strip() for template in templates]
        except Unfit:
            continue
        before, between, after = (
            expanded(rng.choice(glue[place]), rng) for place in ("before", "between", "after")
        )
        text = before + between.join(clauses) + ("" if clauses[-1][-1:] in ".?!" else after)
        text = re.sub(
            r"\ba (?=[aeioAEIO])(?!one|[eE]u)",
            "an ",
            " ".join((clauses[0] if is_brief else text).split()),
        )
        system = _prompt(script, shape.split()[-1], rng)
        refused = {act.slot for act in system if act.kind == "canthelp"}
        # What the system has just found none of is not worth keeping beside it.
        acts = (
            Act("inform", a.slot, a.value) if a.kind == "also" and a.slot in refused else a
            for a in script.acts
        )
        return GeneratedTurn(examiner, system, text, tuple(acts), is_brief)
    return None


def touches(examiner: Examiner, text: str) -> int:
    """How many of the text's words are this table's."""
    return sum(map(examiner.lexicon.knows, set(words(text))))


def _prompt(script: Script, group: str, rng: Random) -> Acts:
    """What the system may just have said."""
    domain, recipes = script.domain, _recipes()
    after = recipes["groups"].get(group, {}).get("after", recipes["usual"]["after"])
    (kind,) = rng.choices(list(after), list(after.values()))
    own = [a.slot for a in script.acts if a.slot in domain.informable and a.kind != "later"]
    indifferent = any(act.slot not in domain.slots and act.value == DONTCARE for act in script.acts)
    others = [slot for slot in domain.informable if slot not in own] or list(domain.informable)
    on_topic = (
        own
        and not indifferent
        and rng.random() < (0.85 if group.startswith(("answering", "after_")) else 0.5)
    )
    slot = script.must_ask or (own[0] if on_topic else rng.choice(others))
    values = rng.choices(domain.informable[slot], k=3)
    # A check or a choice is often of the very value that the caller then names.
    named = [
        act for act in script.acts if act.slot == slot and act.value in domain.informable[slot]
    ]
    if (
        named
        and (script.offered or kind == "select" or named[0].kind == "deny")
        and rng.random() < 0.8
    ):
        values[0] = named[0].value
    if script.must_ask or kind == "request" or (indifferent and rng.random() < 0.8):
        second = [rng.choice(own[1:] or others)] * (rng.random() < 0.15 and group == "answering")
        return tuple(Act("request", each) for each in dict.fromkeys([slot, *second]))
    if kind == "offer":
        row = rng.choice(domain.entities) | script.offered
        told = {*rng.sample(sorted(row), rng.randint(0, min(3, len(row)))), *script.offered} - {
            NAME
        }
        return (
            Act(kind, NAME, row[NAME]),
            *(Act("inform", each, row[each]) for each in sorted(told)),
        )
    if count := {"expl-conf": 1, "canthelp": 1, "select": 2, "choices": 3}.get(kind):
        values[0] = DONTCARE if kind == "expl-conf" and rng.random() < 0.1 else values[0]
        return tuple(Act(kind, slot, value) for value in values[:count])
    return () if kind == "nothing" else (Act(kind),)


def turns_on_topic(domain: Domain, brief: bool, rng: Random) -> Iterator[str]:
    """What a caller might say to this domain's system, without end."""
    settings, shapes = [(Practice(domain), Examiner(domain, None))], _recipes()["shapes"].items()
    own = {
        s: n
        for s, n in shapes
        if s.startswith("after_") == brief and " " not in s and s != "elsewhere"
    }
    while True:
        if turn := compose(settings, rng, own):
            yield turn.text
