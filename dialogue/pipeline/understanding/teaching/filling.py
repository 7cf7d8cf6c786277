"""Filling the phrasebook's templates from a table, and noting the acts that the words carry.

`phrasebook/README.md` has the syntax. `Filler` has a method for each kind of part.
"""

import re
from collections.abc import Callable, Iterable
from random import Random
from typing import TypeVar

from num2words import num2words  # type: ignore[import-untyped]

from dialogue.acts import BOUND_KINDS, NAME, Act
from dialogue.domains.measures import knowledge, units
from dialogue.domains.wishes import number_text
from dialogue.pipeline.understanding.concepts import concepts, degrees
from dialogue.pipeline.understanding.phrases import expanded, expansions
from dialogue.pipeline.understanding.teaching.script import DEGREE_ROLES, Script, Unfit
from dialogue.words import words

_Item = TypeVar("_Item")
_PART = re.compile(r"\{(\w+)(?:([:=])([^}]*))?\}|\[([\w:]+)\]")
_DIGITS = re.compile(r"\b(\d{1,4})(st|nd|rd|th)?\b")
_UNLISTED_SHARE, _OTHER_WORDS_SHARE, _PART_SHARE = 0.06, 0.25, 0.3
_CONCEPTS = {
    "pet": "pets",
    "child": "children",
    "card": "cards",
    "cheap": "cheap",
    "dear": "expensive",
}
_FORMS = ("quality", "comparative", "superlative")
_PARTIES = "(two|three|four|2|3|4|5|six) (people|of us|adults|guests|nights|days|tickets)"


class Filler:
    """One turn in the making."""

    def __init__(self, script: Script, lists: dict[str, list[str]], rng: Random) -> None:
        self._script, self._lists, self._rng = script, lists, rng
        self._domain, self._speech = script.domain, script.practice.speech
        self._amounts = list(script.examiner.amounts.units)
        self._worded = [s for s in self._domain.spoken_values if s not in self._amounts]
        self._yes_no = [slot for slot, each in self._domain.slots.items() if each.yes_no]
        self._slot = self._amount = ""
        self._used: set[str] = set()
        self._counts: list[float] = []

    def fill(self, template: str) -> str:
        """Its choices have been made."""
        self._amount = ""
        text = _PART.sub(self._part, template)
        self._script.end_clause(text)
        return text

    def _part(self, found: re.Match[str]) -> str:
        role, sign, rest, label = found.groups()
        if label:
            self._script.label(label)
            return ""
        if not sign:
            nouns = self._speech.get(NAME, {}).get("nouns", self._domain.nouns)
            noun = (
                self._choice(self._script.practice.verbs) if role == "verb" else self._pick(nouns)
            )
            return _plural(noun) if role == "plural" else noun
        if sign == "=":
            self._script.literal(role, rest)
            return rest
        if rest in _CONCEPTS:
            return self._concept(role, _CONCEPTS[rest])
        if rest in ("food", "area", "landmark", "meal", "price"):
            return self._value_of(role, self._free(role, self._about(rest, self._worded)))
        if rest in _FORMS:
            return self._degree(role, _FORMS.index(rest))
        kind: Callable[[str], str] = getattr(self, f"_a_{rest}")
        return kind(role)

    def _pick(self, items: Iterable[_Item]) -> _Item:
        if not (listed := list(items)):
            raise Unfit
        return self._rng.choice(listed)

    def _choice(self, pattern: str) -> str:
        return expanded(f"({pattern})", self._rng)

    def _about(self, topic: str, slots: Iterable[str]) -> list[str]:
        return [slot for slot in slots if self._domain.topics[slot] == topic]

    def _free(self, role: str, slots: Iterable[str]) -> str:
        """One that has not been spoken of, if there is one. A second goal is like the first."""
        slots, spoken = list(slots), self._script.slots(later=role == "later")
        free = [slot for slot in slots if slot not in spoken]
        alike = [slot for slot in free if slot in self._script.slots(later=False)]
        self._slot = self._pick(alike if alike and self._rng.random() < 0.8 else free or slots)
        return self._slot

    def _said(self, slot: str, key: str) -> str:
        return self._speech.get(slot, {}).get(key, "")

    # Values

    def _value_of(self, role: str, slot: str, listed: bool = False) -> str:
        rng, wording, speech = self._rng, self._domain.slots[slot], self._speech.get(slot, {})
        if slot in self._amounts:
            return self._number_of(role, slot, with_unit=True)
        lacking = (
            role in ("want", "reject")
            and not listed
            and rng.random() < _UNLISTED_SHARE / (1 + 2 * self._script.is_brief)
        )
        if lacking and (absent := speech.get("absent") or self._absent(slot)):
            self._script.add([Act("unlisted", slot)] * (role == "want"))
            return rng.choice(absent)
        values = self._script.values[slot]
        value = rng.choice([each for each in values if each not in self._used] or values)
        self._used.add(value)
        others = [
            each for each in wording.synonyms.get(value, ()) if not each.endswith(("er", "est"))
        ]
        others += self._script.implying(slot, value)
        others = rng.choice([speech.get("other_words", {}).get(value) or others] * 2 + [others])
        said, meant = wording.shown(value), [value]
        if others and rng.random() < _OTHER_WORDS_SHARE * (1 + bool(speech)):
            said = rng.choice(others)
        elif rng.random() < _PART_SHARE:
            said, meant = self._script.shortened(slot, value, rng) or (said, meant)
        for each in meant:
            self._script.mean(role, slot, each, one_of=len(meant) > 1)
        spelt = _DIGITS.sub(lambda found: num2words(found[1], ordinal=bool(found[2])), said)
        return rng.choice((said, spelt))

    def _absent(self, slot: str) -> list[str]:
        topic = self._domain.topics[slot]
        if topic == "food":
            foods = (c for key, c in concepts().items() if key not in self._script.concepts)
            food = self._pick(each for each in foods if each.kind == "food")
            return [*food.values] * 8 + [*food.words]
        if slot in self._domain.measures:
            return []
        return self._lists["unknown_places" if topic in ("area", "landmark") else "unknown_wishes"]

    def _a_value(self, role: str) -> str:
        slot = self._free(role, self._searched(role))
        value, patterns = self._value_of(role, slot), self._domain.slots[slot].said_alone
        bare = self._rng.random() < (0.5 if self._speech or not self._script.is_brief else 0.1)
        pattern = (
            "{value}" if bare else self._pick(patterns if self._script.is_brief else patterns[:3])
        )
        return self._choice(pattern).format(value=value, name=self._name_of(slot))

    def _a_check(self, role: str) -> str:
        slot = self._free(role, self._worded)
        pattern = self._choice("|".join(self._domain.slots[slot].said_checking))
        return pattern.format(value=self._value_of(role, slot), name=self._name_of(slot))

    def _searched(self, role: str) -> list[str]:
        """Now and then a caller wishes for a value of a column that cannot be searched."""
        return list(self._script.values) if self._rng.random() < 0.1 else self._worded

    def _a_same(self, role: str) -> str:
        if self._slot not in self._script.values:
            raise Unfit
        return self._value_of(role, self._slot)

    def _a_its(self, role: str) -> str:
        if self._slot in self._amounts:
            return self._number_of(role, self._slot, self._rng.random() < 0.5)
        return self._a_same(role)

    def _a_item(self, role: str) -> str:
        lists = (slot for slot in self._worded if self._domain.slots[slot].separator)
        return self._value_of(role, self._pick(list(lists)[:1]), listed=True)

    def _a_offered(self, role: str) -> str:
        slot = self._free(role, self._worded)
        value = self._script.offered[slot] = self._pick(self._script.values[slot])
        self._script.mean(role, slot, value)
        return value

    def _a_rank(self, role: str) -> str:
        slot = self._free(role, (each for each in self._worded if each in self._domain.measures))
        value = self._value_of(role, slot, listed=True)
        return value if self._domain.slots[slot].adjective else f"{value} {self._name_of(slot)}"

    def _a_dish(self, role: str) -> str:
        foods = (key for key in self._script.concepts if concepts()[key].kind == "food")
        return self._concept(role, self._pick(foods), implied_share=1)

    def _concept(self, role: str, key: str, implied_share: float = 0.5) -> str:
        concept = concepts()[key]
        short = [word for word in concept.words if len(word.split()) < 3]
        word = self._pick(short if self._rng.random() < implied_share else concept.values[:2])
        self._slot = self._script.mean_concept(role, key)
        return word

    def _a_name(self, role: str) -> str:
        name = self._pick(self._domain.names)
        self._script.add(
            [Act("deny" if role == "reject" else "inform", NAME, name)] * (role != "none")
        )
        return name.removeprefix("The ") if self._rng.random() < 0.3 else name

    def _a_alike(self, role: str) -> str:
        return self._pick(("tie", "guest", "best", "least", "grease", "career", "sheep"))

    # Any kind of column, around the noun

    def _a_adj(self, role: str) -> str:
        return self._around(role, "before")

    def _a_phrase(self, role: str) -> str:
        return self._around(role, "after")

    def _a_predicate(self, role: str) -> str:
        """As it follows "it is"."""
        said = self._around(role, self._pick(("before", "after")))
        if re.match(r"(that|which) is |that's ", said):
            return re.sub(r"^((that|which) is|that's) ", "", said)
        return f"one {said}" if re.match(r"(that|which|who|whose|where|with)\b", said) else said

    def _around(self, role: str, side: str) -> str:
        rng, domain = self._rng, self._domain
        slots = [s for s in self._searched(role) if self._patterns(s, side)] * 2
        slots += (
            s
            for s in self._yes_no
            if side == "after" or self._said(s, "is") or self._said(s, "isnt")
        )
        if role in ("want", "ask", "later"):
            slots += (s for s in self._amounts if self._said(s, side) and s in domain.informable)
            slots += (s for s in self._amounts if self._said(s, side) and rng.random() < 0.5)
        halves = [s for s in self._amounts if self._said(s, "low") or self._said(s, "high")]
        if halves and side == "before" and role in ("want", "reject") and rng.random() < 0.12:
            slot = self._free(role, halves)
            half = self._pick(each for each in ("low", "high") if self._said(slot, each))
            self._script.mean(half if role == "want" else f"not_{half}", slot)
            return self._choice(self._said(slot, half))
        if (slot := self._free(role, slots)) in self._yes_no:
            return self._whether(role, slot, side)
        pattern = self._choice(self._patterns(slot, side))
        pattern = pattern.replace("<region>", self._pick(self._lists["region"]))
        return pattern.format(self._value_of(role, slot), name=self._name_of(slot))

    def _patterns(self, slot: str, side: str) -> str:
        wording = self._domain.slots[slot]
        usual = (
            p
            for p in getattr(wording, f"said_{side}")
            if self._script.is_brief or "should" not in p
        )
        if self._speech and (
            side == "before" or (self._said(slot, side) and self._rng.random() < 0.9)
        ):
            return self._said(slot, side)
        if side == "before" and slot in self._domain.measures and not wording.adjective:
            # "A good laptop" says nothing of its battery.
            return "{} {name}"
        return "|".join(usual).replace("{value}", "{}")

    def _whether(self, role: str, slot: str, side: str) -> str:
        answers = self._domain.slots[slot].yes_no
        assert answers
        forms = {
            "is": (("{}", True),),
            "has": (
                ("(with|with|that has|that offers) {}", True),
                ("(without|with no|that doesn't have) {}", False),
            ),
            "yes": (("{}", True),),
        }
        if side == "after":
            forms["is"] = (
                ("(that is|that's|which is) {}", True),
                ("(that isn't|that is not) {}", False),
            )
        options = []
        for key, opposite in (("is", "isnt"), ("has", "lacks"), ("yes", "no"))[
            : 1 if side == "before" else 3
        ]:
            for said, holds in ((self._said(slot, key), True), (self._said(slot, opposite), False)):
                for form, affirms in forms[key] if said else ():
                    weight = (3 if affirms else role == "want") * (2 if affirms == holds else 1)
                    options += [(form.format(f"({said})"), affirms == holds)] * weight
        if side == "after" and (not options or self._rng.random() < 0.25):
            options = [(f"that {answers.holds}", True)] * 3
            options += [(f"that {answers.lacks}", False)] * (role in ("want", "ask"))
        said, holds = self._pick(options)
        self._script.mean_whether(role, slot, holds)
        return self._choice(said)

    def _a_feature(self, role: str) -> str:
        if role != "none" and self._rng.random() < 0.08:
            absent = (each for key, each in concepts().items() if key not in self._script.concepts)
            word = self._pick(
                each.values[0] for each in absent if each.kind == "feature" and not each.opposite
            )
            self._script.literal(role, word)
            return word
        things = [
            s
            for s in self._yes_no
            if not self._speech or self._said(s, "has") or self._said(s, "lacks")
        ]
        slot = self._free(
            role, things + [s for s in self._worded if self._domain.slots[s].separator]
        )
        if slot not in things:
            return self._value_of(role, slot)
        holds = not self._said(slot, "lacks") or (
            bool(self._said(slot, "has")) and self._rng.random() < 0.6
        )
        self._script.mean_whether(role, slot, holds)
        said = self._said(slot, "has" if holds else "lacks")
        return self._choice(said) if said else self._name_of(slot)

    # Columns

    def _name_of(self, slot: str) -> str:
        rng, names = self._rng, self._domain.slots[slot].names
        if (called := self._said(slot, "called")) and rng.random() < 0.5:
            return self._choice(called)
        rarer = knowledge()["also_called"].get(self._domain.topics[slot], ())
        return self._pick([*names, *(e for e in rarer if e[-2:] != "ed" and rng.random() < 0.3)])

    def _column(self, role: str, slots: Iterable[str]) -> str:
        slot = self._free(role, (each for each in slots if each not in self._yes_no))
        name = self._name_of(slot)
        self._script.mean_column(role, slot, name)
        if slot in self._amounts and role not in DEGREE_ROLES:
            self._amount = self._amount or slot
        return name

    def _a_column(self, role: str) -> str:
        domain = self._domain
        return self._column(role, (*domain.informable, *domain.wishable))

    def _a_columns(self, role: str) -> str:
        return _plural(self._a_column(role))

    def _a_measure(self, role: str) -> str:
        return self._column(role, [self._amount] if self._amount else self._domain.measures)

    def _a_detail(self, role: str) -> str:
        if self._rng.random() < 0.08:
            return self._a_unknown(role)
        return self._column(role, self._domain.requestable)

    def _a_unknown(self, role: str) -> str:
        self._script.literal(role, detail := self._pick(self._lists["unknown_details"]))
        return detail

    def _a_question(self, role: str) -> str:
        def questions(slot: str) -> list[tuple[str, bool]]:
            own = [(self._said(slot, "asked"), True), (self._said(slot, "doubted"), False)]
            usual = "|".join(self._domain.slots[slot].said_asking)
            return [each for each in own if each[0]] or [(usual, True)] * bool(usual)

        slot = self._free(role, filter(questions, self._domain.requestable))
        said, holds = self._pick(questions(slot))
        if slot in self._yes_no:
            self._script.mean_whether(role, slot, holds)
        else:
            self._script.mean_column(role, slot)
        return self._choice(said).format(name=self._name_of(slot))

    def _a_indifference(self, role: str) -> str:
        slot = self._free(
            role, (s for s in self._domain.informable if s not in self._script.slots(False))
        )
        own = self._said(slot, "any") or "|".join(self._domain.slots[slot].said_indifferent)
        self._script.mean_column(role, slot)
        pattern = (
            own
            if own and self._rng.random() < 0.3
            else self._pick(
                self._lists["indifference"][2 * (slot in self._yes_no) :][
                    : 2 if slot in self._yes_no else None
                ]
            )
        )
        return self._choice(pattern).format(self._name_of(slot))

    # Numbers

    def _a_amount(self, role: str) -> str:
        return self._number_of(
            role, self._amount or self._free(role, self._amounts), True, named=True
        )

    def _a_number(self, role: str) -> str:
        return self._number_of(role, self._amount or self._free(role, self._amounts), False)

    def _a_counted(self, role: str) -> str:
        """As in "three doors"."""
        slot = self._free(
            role, (each for each in self._amounts if "with {}" in self._said(each, "after"))
        )
        patterns = [
            each
            for each in expansions(f"({self._said(slot, 'after')})")
            if each.startswith("with {}")
        ]
        return self._pick(patterns).removeprefix("with ").format(self._number_of(role, slot, True))

    def _a_count(self, role: str) -> str:
        """The answer to "how many?"."""
        slot = self._free(role, (each for each in self._amounts if each in self._domain.informable))
        self._script.must_ask = slot
        return self._number_of(role, slot, False)

    def _a_money(self, role: str) -> str:
        if role == "none" and not self._about("price", self._amounts):
            return self._choice("(20|fifty|300) (dollars|pounds)")
        slot = self._pick(self._about("price", self._amounts))
        return self._number_of(role, slot, self._rng.random() < 0.65, named=True)

    def _a_year(self, role: str) -> str:
        return self._number_of(role, self._pick(self._about("year", self._amounts)), False)

    def _a_party(self, role: str) -> str:
        if any("people" in self._said(slot, "after") for slot in self._amounts):
            raise Unfit
        if self._rng.random() < 0.3:
            return self._choice("one|1|two|2|three|3") + " " + self._pick(self._lists["counted"])
        return self._choice(_PARTIES)

    def _number_of(self, role: str, slot: str, with_unit: bool, named: bool = False) -> str:
        """If `named`, a number that has no unit gets its column's name."""
        rng, measure, self._amount = self._rng, self._domain.measures[slot], slot
        kind, size = self._script.examiner.amounts.units[slot]
        number = rng.choice(measure.ranked)
        spellings = [w for w, (k, s) in units().items() if (k, s) == (kind, size) and w.isalpha()]
        # Two columns are often wanted with the same small number.
        earlier = [each for each in self._counts if each in measure.cells]
        number = earlier[0] if earlier and rng.random() < 0.3 else number
        self._counts.append(number)
        if with_unit and kind == "storage" and number >= 1000 and rng.random() < 0.8:
            size, spellings = 1000, ["tb", "terabytes", "terabyte"]
        said = round(number / size, 2)
        if role in (*BOUND_KINDS, "about") or (
            kind == "money" and slot not in self._domain.informable
        ):
            is_year = measure.ranked[0] > 1500 and measure.ranked[-1] < 2100
            said = (
                said
                if is_year
                else float(f"{said * rng.choice((1, 1, 1, 0.7, 1.4)):.{rng.choice((1, 2, 2, 3))}g}")
            )
        self._script.mean(role, slot, number_text(said * size), is_number=True)
        text = (
            _in_words(said, rng)
            if rng.random() < (0.6 if said < 11 else 0.3)
            else number_text(said)
        )
        if self._domain.topics[slot] == "year" and rng.random() < 0.2:
            return f"'{text[-2:]}" if text.isdigit() and text[-2] != "0" else text
        if said >= 1000 and kind == "money" and rng.random() < 0.25:
            return rng.choice((f"{said:,.0f}", f"{said / 1000:g}k", f"{said / 1000:g} grand"))
        if not with_unit:
            return text
        if kind == "money" and (measure.unit or named):
            signed = text[0].isdigit() and rng.random() < 0.5
            return (
                rng.choice("$$£€") + text
                if signed
                else f"{text} {self._choice('dollars|dollars|pounds|euros|bucks|quid')}"
            )
        if spellings and measure.unit:
            return f"{text} {rng.choice(spellings)}"
        if not named:
            return (
                f"{text} {measure.unit}s"
                if measure.unit and "{} " in self._said(slot, "form")
                else text
            )
        return f"{text} {measure.unit + 's' if measure.unit.isalpha() else self._name_of(slot)}"

    def _degree(self, role: str, form: int) -> str:
        """A word for more or less of some column, in its plain, comparative or superlative form."""
        known = self._script.degree_words
        word = self._pick(self._pick(known.values()))
        self._script.literal(role, word)
        stem = re.sub("e$", "", re.sub("y$", "i", word))
        inflected = (each + ("", "er", "est")[form] for each in (stem, stem + word[-1]))
        regular = next((each for each in inflected if each in degrees()), "")
        return word if not form else regular or f"{('', 'more', 'most')[form]} {word}"


def _in_words(number: float, rng: Random) -> str:
    said = " ".join(words(num2words(number_text(number))))
    said = said.replace(" hundred and ", rng.choice((" hundred and ", " hundred ")))
    return re.sub("^one (?=hundred|thousand)", rng.choice(("a ", "one ")), said)


def _plural(noun: str) -> str:
    head, link, rest = re.split(r"( (?:of|to) |$)", noun, maxsplit=1)
    head = head if head.endswith("s") else re.sub(r"(?<=[^aeiou])y$", "ie", head) + "s"
    return head + link + rest
