"""All the phrases by which a caller may mean one of a domain's columns, values or names."""

import re
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from num2words import num2words  # type: ignore[import-untyped]

from dialogue.acts import DONTCARE, NAME
from dialogue.domains.domain import Domain
from dialogue.domains.measures import knowledge
from dialogue.pipeline.understanding.concepts import concepts, concepts_in, degrees, small_words
from dialogue.words import joined, words

_CHOICE = re.compile(r"\(([^()]*)\)")
_NEGATED = re.compile(r"(?:no|non|not|without) (.+)|non(.{4,})|(.+) free|(.{4,})less")
# A column that cannot be searched has its values listed too, unless they are too many.
_MOST_UNSEARCHED = 300
_MOST_EXPANSIONS = 200


class Sense(NamedTuple):
    # One of `lexicon.MATCHES`.
    match: str
    slot: str
    # Empty where the words are about the slot itself.
    value: str = ""
    strength: float = 1.0


def columns_of(domain: Domain) -> list[str]:
    return list(dict.fromkeys([*domain.wishable, *domain.requestable]))


def worded_values(domain: Domain) -> dict[str, list[str]]:
    """Commonest first. An amount is not among them, since it is found as a number."""
    found = {}
    for slot in columns_of(domain):
        wording, measure = domain.slots[slot], domain.measures.get(slot)
        unsearched = slot not in domain.informable
        if wording.yes_no or slot == NAME or (measure and not measure.is_scale):
            continue
        if unsearched and (wording.kind not in ("words", "list") and not measure):
            continue
        counts = domain.counts(slot, domain.matching({}))
        if not unsearched or len(counts) <= _MOST_UNSEARCHED:
            values = domain.informable.get(slot, counts)
            found[slot] = sorted(values, key=lambda value: -counts[value])
    return found


def phrases_of(domain: Domain) -> Iterator[tuple[str, Sense]]:
    for slot, values in worded_values(domain).items():
        for value in values:
            yield from _of_value(value, Sense("exact", slot, value))
    for name in domain.names:
        yield from _of_value(name, Sense("exact", NAME, name))
        core = [word for word in words(name) if word != "the" and word not in domain.nouns]
        yield " ".join(core), Sense("synonym", NAME, name)
    for slot in columns_of(domain):
        yield from _of_column(domain, slot)
    yield from _of_concepts(domain)


def _of_value(value: str, sense: Sense) -> Iterator[tuple[str, Sense]]:
    yield value, sense
    spelt = re.sub(r"\b(\d{1,3})(st|nd|rd|th)\b", lambda n: num2words(n[1], ordinal=True), value)
    if (bare := re.sub(r"(?i)^the | ?\(.*\)$", "", spelt)) != value:
        yield bare, sense
    if sense.slot != NAME and 1 < len(parts := words(value)) < 5:
        yield "".join(word[0] for word in parts if word.isalpha()), sense._replace(match="initials")
        # A Rioja Red is a red from Rioja.
        yield " ".join([parts[-1], "from", *parts[:-1]]), sense._replace(match="synonym")


def _of_column(domain: Domain, slot: str) -> Iterator[tuple[str, Sense]]:
    wording, topic = domain.slots[slot], domain.topics[slot]
    yield wording.label, Sense("exact", slot)
    others = (*wording.names, *knowledge()["also_called"].get(topic, ()), *[slot] * (slot != NAME))
    yield from ((name, Sense("synonym", slot)) for name in others)
    answers = wording.yes_no
    for value, synonyms in wording.synonyms.items():
        if answers and value in (answers.yes, answers.no):
            sense = Sense("synonym" if value == answers.yes else "opposite", slot)
        elif value == DONTCARE:
            sense = Sense("cue", slot)
        elif value in domain.informable.get(slot, ()):
            sense = Sense("synonym", slot, value)
        else:
            continue
        # Negation is the network's to judge, so "not too pricey" is no synonym.
        yield from ((each, sense) for each in synonyms if not each.startswith("not "))
    for name in wording.names if answers else ():
        if negated := _NEGATED.fullmatch(name):
            yield next(filter(None, negated.groups())), Sense("opposite", slot)
        forms = (f"un{name}", f"non{name}", f"{name.removesuffix('s')} free", f"{name}less")
        yield from ((form, Sense("opposite", slot)) for form in forms)
    for match, patterns in (("asking", wording.said_asking), ("waiving", wording.said_indifferent)):
        for pattern in patterns:
            said = expansions(pattern.replace("{name}", wording.label))
            yield from ((each, Sense(match, slot)) for each in said)
    around = " ".join((*wording.said_alone, *wording.said_after, *wording.said_checking))
    cues = words(re.sub(r"\{\w+\}", " ", around) + (f" {answers.holds}" if answers else ""))
    yield from ((word, Sense("cue", slot)) for word in cues if word not in small_words())
    for word, senses in degrees().items() if slot in domain.measures else ():
        for sign, topics in senses:
            if topic in topics:
                strength = 1 / (1 + topics.index(topic))
                yield word, Sense("higher" if sign > 0 else "lower", slot, strength=strength)


def _of_concepts(domain: Domain) -> Iterator[tuple[str, Sense]]:
    present = list(dict.fromkeys(concepts_in(domain)))
    for key, slot, value in present:
        concept = concepts()[key]
        # A table may tell "world" from "international", although one concept has both.
        rivals = {joined(v) for k, s, v in present if (k, s) == (key, slot) and v != value}
        for word in (*concept.values, *concept.words):
            if rivals.isdisjoint((joined(word), *words(word))):
                yield word, Sense("implied", slot, value)
        if concept.opposite and not value:
            opposite = concepts()[concept.opposite]
            yield from ((w, Sense("opposite", slot)) for w in (*opposite.values, *opposite.words))
    # A dish that the table lacks still shows which column the caller speaks of.
    kinds = Counter((concepts()[key].kind, slot) for key, slot, value in present if value)
    for key in sorted(concepts().keys() - {key for key, _, _ in present}):
        concept = concepts()[key]
        for slot in (s for (kind, s), count in kinds.items() if kind == concept.kind and count > 2):
            yield from ((w, Sense("lacking", slot)) for w in (*concept.values, *concept.words))


def expanded(pattern: str, rng: Random) -> str:
    """With each choice of "(a|b)" made. Everything else stays as it is written."""
    while found := _CHOICE.search(pattern):
        pattern = (
            pattern[: found.start()] + rng.choice(found[1].split("|")) + pattern[found.end() :]
        )
    return pattern


def expansions(pattern: str) -> list[str]:
    """Each way to make its choices."""
    done: list[str] = []
    waiting = [pattern]
    while waiting and len(done) < _MOST_EXPANSIONS:
        if found := _CHOICE.search(text := waiting.pop()):
            waiting += (
                text[: found.start()] + c + text[found.end() :] for c in found[1].split("|")
            )
        else:
            done.append(text)
    return done
