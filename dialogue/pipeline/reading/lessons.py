"""Labelled turns for the reader, from the phrasebook and from the callers' grammar."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from dialogue.acts import DONTCARE, THIS, Act, Acts
from dialogue.pipeline.reading.composing import Composer, recipes
from dialogue.pipeline.reading.filling import Script
from dialogue.pipeline.reading.labels import LABELS, ROLES, tags_of
from dialogue.pipeline.reading.spotting import Sentence, Spot, Spotter
from dialogue.pipeline.understanding.grammar import CallerGrammar
from dialogue.pipeline.understanding.lexicon import SURE

UNKNOWN = -100
_GRAMMAR_SHARE = 0.17
_ROLE_OF_KIND = {"inform": "want", "deny": "reject", "confirm": "ask"}
_STRAYS = ("a", "the", "i", "in", "it", "is", "of", "and", "to", "uh", "you", "that", "um", "are")
_BEFORE_ADVERB = ("i", "we", "i'd", "we'd", "i'm", "we're", "you", "it", "it's", "that's", "should")
_ADVERBS = ("really", "just", "actually", "probably", "honestly", "definitely", "kind of", "quite")


@dataclass(frozen=True)
class Lesson:
    words: list[str]
    # As the encoder gets them, with punctuation.
    written: list[str]
    tags: np.ndarray
    # For each word, an index into ROLES, or UNKNOWN.
    roles: list[int]
    labels: np.ndarray


class Teacher:
    def __init__(self, spotters: Sequence[Spotter], rng: Random) -> None:
        self._spotters, self._rng, self._composer = spotters, rng, Composer(spotters, rng)

    def lessons(self, count: int) -> Iterator[Lesson]:
        for _ in range(count):
            from_grammar = self._rng.random() < _GRAMMAR_SHARE
            if lesson := self._from_grammar() if from_grammar else self._from_phrasebook():
                yield lesson

    def _from_phrasebook(self) -> Lesson | None:
        if not (drawn := self._composer.turn()):
            return None
        spotter, script, shape = drawn
        pieces = self._roughened(script.pieces)
        marked = [role for text, role in pieces for _ in text]
        sentence = spotter.sentence("".join(text for text, _ in pieces))
        given = [marked[token.at] for token in sentence.tokens]
        roles = [ROLES.index(role or "none") for role in given]
        if any(re.match("(ask|any|choices|implies):", label) for label in script.labels):
            # The label says it all, whichever of its words this table happens to know.
            for spot in sentence.of_kind("value", "column", "feature"):
                for at in range(spot.start, spot.end):
                    roles[at] = roles[at] if given[at] or spot.match not in SURE else UNKNOWN
        if self._rng.random() < 0.2:
            # The next caller's dish or breed may be one that no list has.
            sentence = replace(sentence, spots=[s for s in sentence.spots if s.match != "implied"])
        system = self._prompt(spotter, script, shape.split()[-1])
        return _lesson(spotter, sentence, system, roles, script.labels)

    def _prompt(self, spotter: Spotter, script: Script, group: str) -> Acts:
        rng, informable = self._rng, spotter.domain.informable
        own = [slot for slot in script.slots if slot in informable]
        slot = rng.choice(own if own and rng.random() < 0.5 else list(informable))
        usual = ["offer"] * 6 if group == "question" else ["welcomemsg", "request"] * 2
        usual = ["request"] * 20 if "any:this" in script.labels else usual
        kind = rng.choice(
            [*usual, "offer", "offer", "request", "expl-conf", "canthelp", "reqmore", ""]
        )
        value = "" if kind == "request" else rng.choice(informable[slot])
        return (Act(kind, slot, value),) if kind in ("request", "expl-conf") else (Act(kind),)

    def _roughened(self, pieces: list[tuple[str, str | None]]) -> list[tuple[str, str | None]]:
        """As a recogniser or a hurried typist would give it."""
        rng = self._rng
        unpunctuated, no_apostrophes = rng.random() < 0.5, rng.random() < 0.15
        slips, strays = rng.choice((0,) * 7 + (0.15,)), rng.choice((0,) * 9 + (0.15,))

        def word(found: re.Match[str], marked: bool) -> str:
            said = found[0].replace("'", "") if no_apostrophes else found[0]
            if len(said) > 3 and rng.random() < slips * (1 + marked):
                at = rng.randrange(1, len(said) - 1)
                middle = rng.choice(
                    (said[at + 1] + said[at], said[at + 1], said[at] + said[at : at + 2])
                )
                return said[:at] + middle + said[at + 2 :]
            if not marked and rng.random() < strays:
                stray = rng.choice(_STRAYS)
                return rng.choice(("", stray)) if said in _STRAYS else f"{said} {stray}"
            if said in _BEFORE_ADVERB and rng.random() < 0.06:
                return f"{said} {rng.choice(_ADVERBS)}"
            return said

        rough = []
        for text, role in pieces:
            text = re.sub(r"[,.?!;](?!\d)", " ", text) if unpunctuated else text
            rough.append((re.sub(r"[a-z']+", lambda m, r=role: word(m, bool(r)), text), role))  # type: ignore[misc]
        return rough

    def _from_grammar(self) -> Lesson | None:
        """Its acts say what each find is for."""
        spotter = self._rng.choice(self._spotters)
        noise = recipes()["glue"]["noise"]
        utterance = CallerGrammar(spotter.domain, noise, noise, _STRAYS).utterance(self._rng)
        sentence = spotter.sentence(self._roughened([(utterance.text, "want")])[0][0])
        roles, explained = [0] * len(sentence.tokens), set()
        for spot in sentence.spots:
            for act in utterance.acts:
                if role := _role_in(spotter, spot, act):
                    roles[spot.start : spot.end] = [ROLES.index(role)] * (spot.end - spot.start)
                    explained.add(act)
        labels = {_label_of(spotter, act) for act in utterance.acts if act not in explained}
        if not labels <= set(LABELS):
            return None
        return _lesson(spotter, sentence, utterance.system_acts, roles, labels)


def _role_in(spotter: Spotter, spot: Spot, act: Act) -> str | None:
    if spot.slot != act.slot or not spot.slot or spot.match == "common":
        return None
    if spot.value:
        return _ROLE_OF_KIND.get(act.kind) if spot.value == act.value else None
    if act.kind == "request" or act.value == DONTCARE:
        return "ask" if act.kind == "request" else "waive"
    yes_no = spotter.domain.slots[spot.slot].yes_no
    return ("want" if act.value == yes_no.yes else "reject") if yes_no else None


def _label_of(spotter: Spotter, act: Act) -> str:
    if not act.slot:
        return act.kind
    topic = THIS if act.slot == THIS else spotter.domain.topics[act.slot]
    return f"{'ask' if act.kind == 'request' else 'any' if act.value == DONTCARE else ''}:{topic}"


def _lesson(
    spotter: Spotter, sentence: Sentence, system: Acts, roles: list[int], labels: set[str]
) -> Lesson | None:
    if not sentence.tokens:
        return None
    return Lesson(
        [token.word for token in sentence.tokens],
        [token.written + token.pause for token in sentence.tokens],
        tags_of(spotter.domain, sentence, system),
        roles,
        np.array([label in labels for label in LABELS], dtype=np.float32),
    )
