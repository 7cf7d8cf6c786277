"""What a generated turn means: from the roles and labels of its templates to its acts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from random import Random

from dialogue.acts import BOUND_KINDS, DONTCARE, NAME, Act
from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.concepts import concepts, concepts_in, degrees, small_words
from dialogue.pipeline.understanding.evidence import Examiner
from dialogue.pipeline.understanding.lexicon import SURE
from dialogue.pipeline.understanding.numbers import with_numbers
from dialogue.pipeline.understanding.phrases import worded_values
from dialogue.pipeline.understanding.roles import Candidate
from dialogue.pipeline.understanding.teaching.practice import Practice
from dialogue.words import words

# From each, and the direction of its word, to the network's role.
DEGREE_ROLES = {
    "more": ("less", "more"),
    "less": ("more", "less"),
    "most": ("lowest", "highest"),
    "least": ("highest", "lowest"),
}
_HALVES = {"want": ("low", "high"), "reject": ("not_low", "not_high")}
_OF_VALUE = {"want": "inform", "reject": "deny", "ask": "confirm"}
_OF_COLUMN = {"ask": "request", "waive": "any"}
_IMPLIED = {
    "cheap": ("low", "price"),
    "moderate": ("middle", "price"),
    "expensive": ("high", "price"),
    "not_expensive": ("not_high", "price"),
    "light": ("low", "weight"),
    "long_battery": ("high", "battery"),
    "large_drive": ("high", "storage"),
}
_STAND_INS = {"address": "area", "screen": "size", "length": "battery"}
_QUALITIES = (
    "cheap cheap cheap pricey dear fancy expensive expensive affordable costly upmarket posh light "
    "heavy portable bulky big large small roomy compact wide tall deep powerful popular hard easy "
    "long short fast slow quick near far new old young"
)
_EITHER = re.compile(r"\b(or|not|no|instead|rather|actually|maybe|otherwise|sorry|mean)\b|/")
# Where several columns could answer a question, this many do.
_ANSWERS = 3


class Unfit(Exception):
    """The table has nothing of a kind that the template needs."""


@cache
def _knowledge_of(domain_of: Practice) -> tuple[dict, dict, dict]:
    domain, qualities = domain_of.domain, defaultdict(list)
    meanings: dict[str, tuple[str, str]] = {}
    for key, slot, value in concepts_in(domain):
        meanings.setdefault(key, (slot, value))
    for word in _QUALITIES.split():
        if slot := _of_degree(domain, word)[0]:
            qualities[slot].append(word)
    return worded_values(domain), meanings, qualities


class Script:
    def __init__(self, practice: Practice, examiner: Examiner, is_brief: bool = False) -> None:
        self.is_brief = is_brief
        self.practice, self.domain, self.examiner = practice, practice.domain, examiner
        self.values, self.concepts, self.degree_words = _knowledge_of(practice)
        self.acts: list[Act] = []
        # What the system's last turn must have asked for, and said of the row on offer.
        self.must_ask = ""
        self.offered: dict[str, str] = {}
        self._clause: list[Act] = []
        # The columns that this clause names, and the words that wait for its end to be placed.
        self._named: list[str] = []
        self._waiting: list[tuple[str, str]] = []
        self._labels: list[str] = []
        self._joined: set[Act] = set()

    def slots(self, later: bool) -> set[str]:
        """Those that have been spoken of, for the second goal or else for the first."""
        own = (act.slot for act in (*self.acts, *self._clause) if (act.kind == "later") == later)
        return {
            twin for slot in own if slot in self.domain.slots for twin in self.domain.twins(slot)
        }

    def add(self, acts: Iterable[Act]) -> None:
        self._clause += acts

    def mean(
        self, role: str, slot: str, value: str = "", is_number: bool = False, one_of: bool = False
    ) -> None:
        """`one_of` if the words mean other values as well."""
        meant = self.examiner.acts(Candidate(slot, value, is_number))
        role = _OF_VALUE.get(role, role)
        role = "inform" if role in ("about", *BOUND_KINDS) and role not in meant else role
        if role != "none" and role not in meant:
            raise Unfit
        self.add(meant.get(role, ()))
        self._joined.update(meant.get(role, ()) if one_of else ())

    def mean_whether(self, role: str, slot: str, holds: bool) -> None:
        if role in ("want", "reject"):
            role = "yes" if holds == (role == "want") else "no"
        elif role == "ask":
            role = "is_yes" if holds else "is_no"
        elif role in ("waive", "also"):
            role = "any"
        elif not holds and role != "none":
            raise Unfit
        self.mean(role, slot)

    def mean_column(self, role: str, slot: str, name: str = "") -> None:
        """Of a price and a price range, the amount is meant, unless the other's label is said."""
        twins = self.domain.twins(slot)
        if name != self.domain.slots[slot].label and role != "choices":
            slot = _amount_for(self.domain, slot)
        self._named.append(slot)
        if role in DEGREE_ROLES:
            self.mean(DEGREE_ROLES[role][1], slot)
        elif role == "waive":
            own = [slot] if " " in name and name == self.domain.slots[slot].label else twins
            self.add(Act("inform", each, DONTCARE) for each in own)
        else:
            self.mean(_OF_COLUMN.get(role, role), slot)

    def mean_concept(self, role: str, key: str) -> str:
        """Returns its slot."""
        slot, value = self.concepts.get(key, ("", ""))
        if value:
            self.mean(role, slot, value)
        elif slot:
            self.mean_whether(role, slot, True)
        elif key in _IMPLIED and role in _HALVES:
            self._about(_HALVES[role][_IMPLIED[key][0] == "high"], _IMPLIED[key][1])
        elif role != "none":
            raise Unfit
        return slot

    def implying(self, slot: str, value: str) -> list[str]:
        own = (key for key, meaning in self.concepts.items() if meaning == (slot, value))
        return [word for key in own for word in concepts()[key].words]

    def shortened(self, slot: str, value: str, rng: Random) -> tuple[str, list[str]] | None:
        """Some of a long value's words, or its initials, and all the values that they then mean."""
        parts = re.split("[ -]", value)
        if len(parts) < 2 or self.domain.topics[slot] == "price":
            return None
        start, draw = rng.randrange(len(parts)), rng.random()
        if draw < 0.15 and self.domain.topics[slot] == "area":
            said = "".join(part[0] for part in parts).upper()
        elif draw < 0.5 and len(parts[-1]) > 5:
            said = " ".join([*parts[:-1], parts[-1][: rng.randint(3, 4)]])
        else:
            said = " ".join(parts[start : start + rng.randint(1, len(parts) - 1)])
        own = words(said)
        senses = [
            m.sense for m in self.examiner.lexicon.mentions(own) if m.end - m.start == len(own)
        ]
        meant = sorted(
            {s.value for s in senses if s.slot == slot and s.match in ("part", "initials")} - {""}
        )
        generic = any(s.match in SURE or not s.value for s in senses) or small_words().issuperset(
            own
        )
        if generic or (len(meant) > 1 and not self.practice.speech):
            return None
        return (said, meant) if value in meant else (said, [value]) if own[1:] else None

    def literal(self, role: str, said: str) -> None:
        self._waiting.append((role, said))

    def label(self, label: str) -> None:
        self._labels.append(label)

    def end_clause(self, text: str) -> None:
        for role, said in self._waiting:
            self._place(role, said, text)
        for label in self._labels:
            self._take(label, text)
        wanted = [act for act in self._clause if act.kind == "inform" and act.slot != NAME]
        if {act.slot for act in wanted} & {act.slot for act in self.acts if act.value}:
            raise Unfit
        for place, act in enumerate(wanted):
            repeated = act.slot in (each.slot for each in wanted[:place] if each != act)
            if repeated and act not in self._joined and not _EITHER.search(text):
                if (
                    not re.search("both|could be|any of|pick|choose", text)
                    and not self.domain.slots[act.slot].separator
                ):
                    raise Unfit
                if self.domain.slots[act.slot].separator:
                    self._clause[self._clause.index(act)] = Act("need", act.slot, act.value)
        self.acts += self._clause
        self._clause, self._named, self._waiting, self._labels = [], [], [], []

    def _place(self, role: str, said: str, text: str) -> None:
        """A template's own words are about whatever they name or measure in this table."""
        tokens, measures = with_numbers(said), self.domain.measures
        named = [slot for slot in self._named if slot in measures]
        found = self.examiner.lexicon.mentions([token.word for token in tokens])
        senses = [
            m.sense for m in found if m.sense.match in SURE and m.end - m.start == len(tokens)
        ]
        if role == "none":
            return
        if tokens[0].number is not None:
            stars = [s for s in measures if self.domain.slots[s].label == "star rating"]
            if not stars or "star" not in text:
                raise Unfit
            self.mean(role, stars[0], tokens[0].word, is_number=True)
        elif tokens[-1].word in degrees() and (role in DEGREE_ROLES or not senses or named):
            slot, sign = _of_degree(self.domain, tokens[-1].word)
            vague = not degrees()[tokens[-1].word][0][1] or degrees()[tokens[-1].word][0][1][0] in (
                "size",
                "rating",
                "length",
            )
            slot = named[0] if named and (vague or not slot) else slot
            roles = (DEGREE_ROLES | _HALVES | {"ask": ("request",) * 2, "waive": ("any",) * 2}).get(
                role
            )
            if not (slot and roles):
                raise Unfit
            scales = [each for each in self.domain.twins(slot) if measures[each].is_scale]
            self.mean(roles[sign > 0], scales[0] if scales and role in _HALVES else slot)
        elif senses:
            _, slot, value, _ = senses[0]
            if self.domain.slots[slot].yes_no:
                self.mean_whether(role, slot, senses[0].match != "opposite")
            elif value:
                self.mean(role, slot, value)
            else:
                self.mean_column(role, slot)
        elif role in ("ask", "want") and not any(
            m.sense.match in ("part", "stem", "prefix") for m in found
        ):
            self.add([Act("unlisted_detail" if role == "ask" else "unlisted")])
        elif role not in ("reject", "waive") or found:
            raise Unfit

    def _take(self, label: str, text: str) -> None:
        kind, _, topic = label.partition(":")
        if not topic or label == "any:this":
            self.mean("any" if topic else kind, "")
        elif kind == "answer":
            free = [
                s
                for s in self.domain.informable
                if self.domain.slots[s].yes_no and s not in self.slots(False)
            ]
            self.must_ask = free[len(text) % len(free)] if free else ""
            if not self.must_ask:
                raise Unfit
            self.mean(topic, "" if topic == "any" else self.must_ask)
        elif kind == "implies" and topic in _IMPLIED:
            self._about(*_IMPLIED[topic])
        elif kind == "implies":
            self.mean_concept("want", topic)
        elif kind == "ask" and not _columns_about(self.domain, topic, self.domain.requestable):
            found = self.examiner.lexicon.mentions(words(text))
            if any(
                m.sense.match in (*SURE, "stem", "part", "asking") and m.sense.slot != NAME
                for m in found
            ):
                raise Unfit
            self.add([Act("hours" if topic == "hours" else "unlisted_detail")])
        else:
            self._about({"ask": "request"}.get(kind, kind), topic)

    def _about(self, role: str, topic: str) -> None:
        """Give a role to the column of that topic."""
        domain = self.domain
        slots = _columns_about(
            domain, topic, domain.requestable if role == "request" else domain.wishable
        )
        if not slots:
            raise Unfit
        scales = [s for s in slots if s not in domain.measures or domain.measures[s].is_scale]
        if role in ("request", "less", "more"):
            slots = [slot for slot in slots if slot not in scales] or slots
        elif role != "any":
            slots = scales or slots
        for slot in slots[: _ANSWERS if role in ("request", "any") else 1]:
            self.mean(role, slot)


def _columns_about(domain: Domain, topic: str, among: Iterable[str]) -> list[str]:
    for each in (topic, _STAND_INS.get(topic)):
        if found := [slot for slot in among if domain.topics[slot] == each]:
            return found
    return []


def _amount_for(domain: Domain, slot: str) -> str:
    amounts = (
        s for s in domain.twins(slot) if s in domain.measures and not domain.measures[s].is_scale
    )
    return next(amounts, slot)


def _of_degree(domain: Domain, word: str) -> tuple[str, int]:
    """The column, or "", and whether the word points up or down it."""
    for sign, topics in degrees()[word]:
        for topic in topics:
            if slots := _columns_about(domain, topic, domain.measures):
                return _amount_for(domain, slots[0]), sign
    return "", degrees()[word][0][0]
