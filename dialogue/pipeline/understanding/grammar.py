"""Generating what callers might say, with the acts that it carries, from `callers.toml`."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from random import Random

from dialogue.acts import DONTCARE, NAME, THIS, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.numbers import spoken_forms
from dialogue.words import words

_SOURCE = tomllib.loads(Path(__file__).with_name("callers.toml").read_text(encoding="utf-8"))
_TOKEN = re.compile(r"[()|]|<\w+>|\[\w+\]|\{\w+\}|[^()|<\[{]+")
_INNERMOST_CHOICE = re.compile(r"\(([^()]*)\)")

# A pattern is a list of tokens and choices; a choice is a tuple of patterns.
Pattern = list["str | tuple[Pattern, ...]"]


@dataclass(frozen=True)
class GeneratedTurn:
    system_acts: Acts
    text: str
    acts: Acts


@cache
def _parse(source: str) -> Pattern:
    open_choices: list[list[Pattern]] = [[[]]]
    for token in _TOKEN.findall(source):
        if token == "(":
            open_choices.append([[]])
        elif token == "|":
            open_choices[-1].append([])
        elif token == ")":
            choice = tuple(open_choices.pop())
            open_choices[-1][-1].append(choice)
        else:
            open_choices[-1][-1].append(token)
    return [tuple(open_choices[0])]


def expanded(pattern: str, rng: Random) -> str:
    """With each choice made. Everything else stays as it is written."""
    while found := _INNERMOST_CHOICE.search(pattern):
        chosen = rng.choice(found[1].split("|"))
        pattern = pattern[: found.start()] + chosen + pattern[found.end() :]
    return pattern


@cache
def _rule(name: str) -> tuple[list[str], list[int]]:
    """A rule's lines and their cumulative weights."""
    lines, weights = [], []
    for line in _SOURCE["rules"][name]:
        weight, _, rest = line.partition(": ")
        lines.append(rest if weight.isdigit() else line)
        weights.append(int(weight) if weight.isdigit() else 1)
    return lines, list(accumulate(weights))


def plain_words(domain: Domain) -> set[str]:
    """The words that callers use around values and names."""
    patterns = [line for lines in _SOURCE["rules"].values() for line in lines]
    for slot in domain.slots.values():
        patterns += (*slot.said_alone, *slot.said_before, *slot.said_after, *slot.said_checking)
        patterns += (*slot.said_asking, *slot.said_indifferent, *slot.names)
        if slot.yes_no:
            patterns += (slot.yes_no.holds, slot.yes_no.lacks, slot.yes_no.verb)
            patterns += (line for lines in _SOURCE["whether"].values() for line in lines)
    patterns += (*domain.nouns, domain.plural)
    bare = (re.sub(r"<\w+>|\[\w+\]|\{\w+\}|\d+:", " ", pattern) for pattern in patterns)
    return {word for pattern in bare for piece in pattern.split() for word in words(piece)}


@dataclass(frozen=True)
class CallerGrammar:
    domain: Domain
    # Unrelated words for off-topic talk, and words that merely sound like a value.
    noise: Sequence[str] = ("thing",)
    sound_alikes: Sequence[str] = ("thing",)
    # Everyday words that carry no act, for sentences of shapes that no rule foresees.
    neutral: Sequence[str] = ("well",)

    def utterance(self, rng: Random) -> GeneratedTurn:
        contexts = _SOURCE["contexts"]
        (context,) = rng.choices(list(contexts), [each["weight"] for each in contexts.values()])
        turn = _Turn(self, rng)
        system_acts = turn.system_acts(context)
        text = " ".join(turn.expand(f"<{contexts[context]['rule']}>").split())
        acts = tuple(sorted(set(turn.acts)))
        informs = [act.slot for act in acts if act.kind == "inform"]
        # With few slots, a rule may have asked for two things of one.
        if len(set(informs)) < len(informs):
            return self.utterance(rng)
        return GeneratedTurn(system_acts, text, acts)


class _Turn:
    """One utterance in the making. Most parts speak of its *focus* slot."""

    def __init__(self, grammar: CallerGrammar, rng: Random) -> None:
        self._grammar, self._domain, self._rng = grammar, grammar.domain, rng
        self._slots = list(self._domain.informable)
        sizes = [len(values) ** 0.25 for values in self._domain.informable.values()]
        (self._focus,) = rng.choices(self._slots, sizes)
        self._proposed: list[str] = []
        self._mentioned: list[str] = []
        self.acts: list[Act] = []

    def system_acts(self, context: str) -> Acts:
        rng = self._rng
        # Callers mostly answer the question that they were asked.
        slot = self._focus if rng.random() < 0.85 else rng.choice(self._slots)
        values = rng.choices(self._domain.informable[slot], k=2)
        if slot == self._focus and context in ("confirm", "select", "canthelp"):
            self._proposed = values[: 2 if context == "select" else 1]
        entity = rng.choice(self._domain.entities)
        told = rng.sample(sorted(entity), rng.randint(0, min(3, len(entity))))
        return {
            "welcome": (Act(rng.choice(("welcomemsg",) * 4 + ("help", "restart"))),),
            "request": (Act("request", slot),),
            "confirm": (Act("expl-conf", slot, DONTCARE if rng.random() < 0.1 else values[0]),),
            "select": tuple(Act("select", slot, value) for value in values),
            "canthelp": (Act("canthelp", slot, values[0]),),
            "reqmore": (Act("reqmore"),),
            "offer": (
                Act("offer", NAME, entity[NAME]),
                *(Act("inform", each, entity[each]) for each in told if each != NAME),
            ),
        }[context]

    def expand(self, source: str, **given: str) -> str:
        return self._run(_parse(source), given)

    def _run(self, pattern: Pattern, given: dict[str, str]) -> str:
        pieces = []
        for item in pattern:
            if isinstance(item, tuple):
                pieces.append(self._run(self._rng.choice(item), given))
            elif item[0] == "<":
                lines, weights = _rule(item[1:-1])
                pieces.append(self.expand(self._rng.choices(lines, cum_weights=weights)[0]))
            elif item[0] == "[":
                self.acts.append(Act(item[1:-1]))
            elif item[0] == "{":
                name = item[1:-1]
                pieces.append(given[name] if name in given else self._part(name))
            else:
                pieces.append(item)
        return "".join(pieces)

    def _part(self, name: str) -> str:
        domain, rng, focus = self._domain, self._rng, self._focus
        wording = domain.slots[focus]
        match name:
            case "noun":
                return rng.choice(domain.nouns)
            case "plural":
                return domain.plural
            case "noise":
                return rng.choice(self._grammar.noise)
            case "neutral":
                return rng.choice(self._grammar.neutral)
            case "bare":
                return self._value("inform", self._free_slot(), "")
            case "sound_alike":
                return rng.choice(self._grammar.sound_alikes)
            case "inform":
                return self._value("inform", self._free_slot(), "said_alone")
            case "also":
                return self._value("inform", self._free_slot(other=True), "said_alone")
            case "modifier":
                return self._value("inform", self._free_slot(), "said_after")
            case "deny":
                return self._value("deny", focus, "said_alone", prefer_proposed=0.7)
            case "agreed":
                return self._value("inform", focus, "said_alone", prefer_proposed=1)
            case "check":
                return self._value("confirm", focus, "said_checking")
            case "mention":
                return self._value("", focus, "said_alone")
            case "mention_bare":
                return rng.choice(domain.spoken_values.get(focus, self._grammar.noise))
            case "mention_informed":
                return self._value("inform", self._free_slot(), "said_before")
            case "again":
                return self._mentioned[-1]
            case (
                "search"
                | "search_other"
                | "search_bare"
                | "search_plural"
                | "search_terse"
                | "check_search"
            ):
                return self._description(name)
            case "this":
                self.acts.append(Act("inform", THIS, DONTCARE))
                return ""
            case "any" | "indifferent":
                slot = self._free_slot()
                self.acts.append(Act("inform", slot, DONTCARE))
                own, label = domain.slots[slot].said_indifferent, self._slot_name(slot)
                if name == "any":
                    return label
                if domain.slots[slot].yes_no:
                    return self._whether(slot, "either")
                return self.expand(rng.choice(own)) if own else f"any {label}"
            case "ask":
                return self._own_name(self._request())
            case "question" | "name_question":
                slot = self._request()
                wording = domain.slots[slot]
                patterns = wording.said_asking or ("what is the {name} of it",)
                question = self.expand(rng.choice(patterns), name=self._own_name(slot))
                if wording.yes_no:
                    question = self._whether(slot, "asking")
                if name == "name_question" and (it := re.search(r"\b(it|that|them)\b", question)):
                    return question[: it.start()] + self._name("inform") + question[it.end() :]
                return question
            case "name":
                return self._name("inform")
            case "deny_name":
                return self._name("deny")
        raise KeyError(f"The caller grammar has no part {{{name}}}.")

    def _free_slot(self, other: bool = False) -> str:
        """The focus, unless it is spoken for."""
        used = {act.slot for act in self.acts if act.kind == "inform"}
        if not other and self._focus not in used:
            return self._focus
        free = [slot for slot in self._slots if slot not in used and slot != self._focus]
        return self._rng.choice(free or [self._focus])

    def _value(self, kind: str, slot: str, patterns: str, prefer_proposed: float = 0.15) -> str:
        rng, wording = self._rng, self._domain.slots[slot]
        if wording.yes_no:
            return self._yes_or_no(kind, slot, patterns)
        stated = {act.kind: act.value for act in self.acts if act.slot == slot}
        if kind == "inform" and stated.get("inform", DONTCARE) != DONTCARE:
            value = stated["inform"]
        elif (
            slot == self._focus
            and self._proposed
            and not stated
            and (rng.random() < max(prefer_proposed, 0.8 * (len(self._proposed) - 1)))
        ):
            value = rng.choice(self._proposed)
        else:
            values = self._domain.informable[slot]
            unused = [each for each in values if each not in (*stated.values(), *self._mentioned)]
            value = rng.choice(unused or values)
        if kind:
            self.acts.append(Act(kind, slot, value))
        synonyms = (*wording.synonyms.get(value, ()), *spoken_forms(value))
        spoken = rng.choice(synonyms) if synonyms and rng.random() < 0.3 else value
        self._mentioned += (value, spoken)
        pattern = (
            rng.choice(getattr(wording, patterns) or wording.said_alone) if patterns else "{value}"
        )
        return self.expand(pattern, value=spoken, name=self._slot_name(slot))

    def _yes_or_no(self, kind: str, slot: str, patterns: str) -> str:
        answers = self._domain.slots[slot].yes_no
        assert answers
        stated = [act.value for act in self.acts if act.slot == slot and act.kind == "inform"]
        if kind == "confirm":
            self.acts.append(Act("request", slot))
            return self._whether(slot, "asking")
        if kind == "deny":
            # "Not with parking" wants the other answer.
            self.acts.append(Act("inform", slot, answers.no))
            return self._whether(slot, "topic")
        if not kind:
            return self._rng.choice(self._grammar.noise)
        wanted = stated[0] != answers.no if stated else self._rng.random() < 0.6
        self.acts.append(Act("inform", slot, answers.yes if wanted else answers.no))
        place = patterns.removeprefix("said_") or "alone"
        self._mentioned.append(self._whether(slot, f"{'yes' if wanted else 'no'}_{place}"))
        return self._mentioned[-1]

    def _whether(self, slot: str, rule: str) -> str:
        wording = self._domain.slots[slot]
        assert wording.yes_no
        name = wording.label if self._rng.random() < 0.5 else self._slot_name(slot)
        holds, lacks, verb = (
            each.replace(wording.label, name)
            for each in (wording.yes_no.holds, wording.yes_no.lacks, wording.yes_no.verb)
        )
        asks = f"is it {verb[3:]}" if verb.startswith("be ") else f"does it {verb}"
        lacks = lacks.replace(" not ", "n't ") if self._rng.random() < 0.5 else lacks
        pattern = self._rng.choice(_SOURCE["whether"][rule])
        return self.expand(pattern, name=name, holds=holds, lacks=lacks, verb=verb, asks=asks)

    def _description(self, form: str) -> str:
        rng = self._rng
        kind = "confirm" if form == "check_search" else "inform"
        before, after = [], []
        for count in range(1 if kind == "confirm" else rng.choice((1, 1, 2, 2, 2, 3))):
            slot = self._free_slot(other=count > 0 or form == "search_other")
            wording = self._domain.slots[slot]
            if wording.said_before and rng.random() < (0.15 if wording.yes_no else 0.6):
                before.append(self._value(kind, slot, "said_before"))
            else:
                after.append(self._value(kind, slot, "said_after"))
        noun = self._domain.plural if form == "search_plural" else self._part("noun")
        noun = "" if form == "search_terse" else noun
        phrase = " ".join([*before, noun, rng.choice((" ", " ", " and ")).join(after)])
        if form in ("search_bare", "search_plural", "search_terse"):
            return phrase
        if not before and rng.random() < 0.15:
            return " ".join([rng.choice(("something", "somewhere")), *after])
        quality = rng.choice(("good ", "nice ", "decent ")) if rng.random() < 0.08 else ""
        return f"{'an' if (quality + phrase)[0] in 'aeiou' else 'a'} {quality}{phrase}"

    def _request(self) -> str:
        slots = self._domain.requestable or (NAME,)
        # Callers ask for details more than for what they could have searched by.
        weights = [
            (1 if slot in self._slots else 2)
            * (1 + len(self._domain.slots[slot].said_asking) ** 0.5)
            for slot in slots
        ]
        (slot,) = self._rng.choices(slots, weights)
        self.acts.append(Act("request", slot))
        return slot

    def _slot_name(self, slot: str) -> str:
        return self._rng.choice(self._domain.slots[slot].names)

    def _own_name(self, slot: str) -> str:
        """A name that is not another slot's label."""
        taken = {each.label for name, each in self._domain.slots.items() if name != slot}
        names = self._domain.slots[slot].names
        return self._rng.choice([name for name in names if name not in taken] or names)

    def _name(self, kind: str) -> str:
        name = self._rng.choice(self._domain.names)
        self.acts.append(Act(kind, NAME, name))
        spoken = name.lower()
        return spoken.removeprefix("the ") if self._rng.random() < 0.3 else spoken
