"""Filling the phrasebook's templates from a domain, and noting the role of each filled part.

A template is written like a line of `callers.toml`. `{role:kind}` is filled from the table,
`{role=words}` marks words of its own, and `[label]` labels the turn. `labels.py` lists the roles
and labels, and `Filler._words` the kinds.
"""

import re
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from dialogue.acts import NAME
from dialogue.domains.measures import knowledge, units
from dialogue.domains.wishes import number_text
from dialogue.pipeline.reading.concepts import concepts
from dialogue.pipeline.reading.practice import practice_source
from dialogue.pipeline.reading.spotting import Spotter, also_called
from dialogue.pipeline.understanding.grammar import expanded
from dialogue.pronunciation import english
from dialogue.tokens import plain

_Item = TypeVar("_Item")
_PART = re.compile(r"\{(\w+)(?:([:=])([^}]*))?\}|\[([\w:]+)\]")
_UNLISTED_SHARE, _IMPLIED_SHARE, _MISHEARD_SHARE = 0.07, 0.15, 0.06
_FEATURES = {"pet": "pets", "child": "children", "card": "cards"}
_PRICES = {"cheap": "cheap", "dear": "expensive"}
# The plain, comparative and superlative form.
_DEGREES = {
    "price": ["cheap cheaper cheapest"] * 3
    + ["pricey pricier priciest", "dear dearer dearest", "fancy fancier fanciest"]
    + ["expensive"] * 3
    + ["affordable", "costly", "upmarket", "posh posher poshest"],
    "weight": ["light lighter lightest", "heavy heavier heaviest", "portable", "bulky"],
    "other": ["big bigger biggest", "large larger largest", "small smaller smallest"],
}


class Unfit(Exception):
    """The domain has nothing of a kind that the template needs."""


@dataclass
class Script:
    # Each piece of the text with its role, or with None where the template gave it none.
    pieces: list[tuple[str, str | None]] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    # The slots that it speaks of.
    slots: list[str] = field(default_factory=list)


class Filler:
    def __init__(self, spotter: Spotter, rng: Random) -> None:
        self._domain, self._meanings, self._rng = spotter.domain, spotter.meanings, rng
        self._topics = self._domain.topics
        measures = self._domain.measures
        self._amounts = [slot for slot, measure in measures.items() if not measure.is_scale]
        self._worded = [slot for slot in self._domain.spoken_values if slot not in self._amounts]
        self._script, self._slot, self._used = Script(), "", set[str]()
        self._homophones: dict[str, list[str]] = {}
        for word, senses in spotter.lexicon.senses.items():
            if senses[0].match == "homophone":
                self._homophones.setdefault(senses[0].value, []).append(word)

    def fill(self, template: str) -> Script:
        self._script, self._slot, self._used = Script(), "", set()
        text, done = expanded(template, self._rng), 0
        if re.search(r":(number|amount)\}", text):
            self._amount = self._pick(self._amounts)
        for found in _PART.finditer(text):
            self._add(text[done : found.start()])
            done, (role, sign, rest, label) = found.end(), found.groups()
            if label:
                self._script.labels.add(label)
            elif not sign:
                self._add(self._pick(self._domain.nouns) if role == "noun" else self._domain.plural)
            elif sign == "=":
                self._add(rest, role)
            else:
                # A value may bring words of its own, as in "in the <north>".
                before, words, after = [*re.split("[<>]", self._words(rest, role)), "", ""][:3]
                for piece in (
                    ((before, None), (words, role), (after, None)) if words else [(before, role)]
                ):
                    self._add(*piece)
        self._add(text[done:])
        return self._script

    def _add(self, text: str, role: str | None = None) -> None:
        self._script.pieces.append((plain(text), role))

    def _pick(self, items: "list[_Item] | tuple[_Item, ...]") -> _Item:
        if not items:
            raise Unfit
        return self._rng.choice(items)

    def _words(self, kind: str, role: str) -> str:
        domain, rng = self._domain, self._rng
        match kind:
            case "value" | "adj" | "phrase" | "same":
                return self._any_value(kind, role)
            case "food" | "area" | "landmark" | "meal" | "price":
                slot = self._pick([each for each in self._worded if self._topics[each] == kind])
                return self._value(slot, role)
            case "rank":
                slot = self._pick([each for each in self._worded if each in domain.measures])
                value = f"<{self._value(slot, role, listed=True)}>"
                return value if domain.slots[slot].adjective else f"{value} {self._name_of(slot)}"
            case "dish":
                foods = [key for key in self._meanings if concepts()[key].kind == "food"]
                return self._concept(self._pick(foods), 1.0)
            case "cheap" | "dear":
                return self._concept(_PRICES[kind], 0.4)
            case "pet" | "child" | "card":
                return self._concept(_FEATURES[kind], 0.6)
            case "feature":
                return self._feature(role)
            case "column" | "columns":
                name = self._name_of(self._pick(list(domain.wishable)))
                return (
                    english().plural_noun(name) if kind == "columns" and name[-1] != "s" else name
                )
            case "detail" if rng.random() > 0.1:
                slots = [slot for slot in domain.requestable if not domain.slots[slot].yes_no]
                return self._name_of(self._pick(slots))
            case "detail" | "unknown":
                return self._pick(practice_source()["unknown_details"])
            case "measure":
                return self._name_of(self._pick(list(domain.measures)))
            case "amount" | "number":
                return self._number(self._amount, kind == "amount")
            case "money":
                prices = [slot for slot in self._amounts if self._topics[slot] == "price"]
                return self._number(self._pick(prices), rng.random() < 0.65)
            case "name":
                name = self._pick(domain.names)
                self._script.slots.append(NAME)
                return name.removeprefix("The ") if rng.random() < 0.3 else name
            case "alike":
                return self._pick(("tie", "guest", "best", "least", "grease", "career", "sheep"))
        return self._degree(("quality", "comparative", "superlative").index(kind))

    def _any_value(self, kind: str, role: str) -> str:
        domain, rng = self._domain, self._rng
        slots = [s for s in self._worded if kind != "adj" or domain.slots[s].said_before]
        slot = self._slot if kind == "same" and self._slot in slots else self._pick(slots)
        wording = domain.slots[slot]
        if kind == "phrase" and rng.random() < 0.2:
            return (
                f"{rng.choice(('with', 'with', 'that has', 'with free'))} <{self._feature(role)}>"
            )
        value = f"<{self._value(slot, role)}>"
        if kind == "phrase" or (kind != "adj" and rng.random() < 0.4):
            patterns = wording.said_after if kind == "phrase" else wording.said_alone[:3]
            own = [each for each in patterns if "should" not in each] or ["{value}"]
            return expanded(rng.choice(own), rng).format(value=value, name=self._name_of(slot))
        return value

    def _value(self, slot: str, role: str, listed: bool = False) -> str:
        rng, wording, topic = self._rng, self._domain.slots[slot], self._topics[slot]
        self._slot = slot
        self._script.slots.append(slot)
        listed = listed or topic == "price" or role not in ("want", "reject")
        if not listed and rng.random() < _UNLISTED_SHARE:
            return self._unlisted(topic, role)
        values = self._domain.informable[slot]
        value = rng.choice([each for each in values if each not in self._used] or values)
        self._used.add(value)
        if role != "none" and value in self._homophones and rng.random() < _MISHEARD_SHARE:
            return rng.choice(self._homophones[value])
        if topic == "landmark" and rng.random() < 0.15:
            return rng.choice(("", "", "main ", "train ", "old ", "big ")) + value.split()[-1]
        others = [
            each for each in wording.synonyms.get(value, ()) if not each.endswith(("er", "est"))
        ]
        for key, meaning in self._meanings.items():
            others += concepts()[key].words if meaning == (slot, value) else ()
        return rng.choice(others) if others and rng.random() < _IMPLIED_SHARE else value

    def _unlisted(self, topic: str, role: str) -> str:
        if role == "want" and topic in ("food", "area", "landmark"):
            self._script.labels.add(f"unlisted:{topic}")
        if topic == "food":
            absent = [each for key, each in concepts().items() if key not in self._meanings]
            food = self._pick([each for each in absent if each.kind == "food"])
            return self._pick(food.values * 8 + food.words)
        source = "unknown_places" if topic in ("area", "landmark") else "unknown_wishes"
        return self._pick(practice_source()[source])

    def _concept(self, key: str, implied_share: float) -> str:
        if key not in self._meanings:
            raise Unfit
        self._slot = self._meanings[key][0]
        self._script.slots.append(self._slot)
        concept = concepts()[key]
        short = [word for word in concept.words if len(word.split()) < 3]
        return self._pick(short if self._rng.random() < implied_share else concept.values[:2])

    def _feature(self, role: str) -> str:
        if role != "none" and self._rng.random() < 0.12:
            absent = (each for key, each in concepts().items() if key not in self._meanings)
            return self._pick([each.values[0] for each in absent if each.kind == "feature"])
        return self._name_of(self._pick([s for s, w in self._domain.slots.items() if w.yes_no]))

    def _name_of(self, slot: str) -> str:
        self._script.slots.append(slot)
        rarer = also_called(self._topics[slot]) if self._rng.random() < 0.3 else []
        return self._pick([*self._domain.slots[slot].names, *(e for e in rarer if e[-2:] != "ed")])

    def _number(self, slot: str, with_unit: bool) -> str:
        rng, measure = self._rng, self._domain.measures[slot]
        self._script.slots.append(slot)
        number = float(f"{rng.choice(list(measure.said)):.2g}")
        said = number_text(number)
        if rng.random() < 0.35:
            said = english().number_to_words(said).replace(",", "")
            said = said.replace("one ", "a ", 1) if said[:5] in ("one h", "one t") else said
        elif number >= 1000 and rng.random() < 0.3:
            said = rng.choice((f"{number:,.0f}", f"{number / 1000:g}k", f"{number / 1000:g} grand"))
        if not with_unit or said.endswith(("k", "grand")):
            return said
        if measure.unit == "money" and said[0].isdigit() and rng.random() < 0.5:
            return rng.choice("$$£€") + said
        spellings = [w for w, (kind, _) in units().items() if kind == measure.unit and w.isalpha()]
        if measure.unit in knowledge()["units"]:
            return f"{said} {rng.choice(spellings)}"
        unit = measure.unit + rng.choice(("s", "s", "")) if measure.unit else self._name_of(slot)
        return f"<{said}> {unit}"

    def _degree(self, form: int) -> str:
        topic = self._topics[self._pick(list(self._domain.measures))]
        forms = self._pick(_DEGREES.get(topic, _DEGREES["other"])).split()
        return forms[form] if forms[1:] else f"{('', 'more ', 'most ')[form]}<{forms[0]}>"
