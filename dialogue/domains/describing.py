"""Wishes in words, as parts of a noun phrase: "cheap", "in the north", "that is not Thai"."""

from dataclasses import dataclass, field

from dialogue.domains.measures import Measure
from dialogue.domains.wishes import Wish
from dialogue.domains.wording import SlotWording, listed, plural_of

_BOUNDS = {"over": "over", "at_least": "at least", "under": "under", "at_most": "at most"}
_SCALE_BOUNDS = _BOUNDS | {"over": "above", "under": "below"}


@dataclass
class NounPhrase:
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def add(self, wording: SlotWording, wish: Wish, measure: Measure | None) -> None:
        if wish.bounds and measure and measure.is_scale:
            # "Cheap or moderately priced" says more than "at most moderately priced".
            ranked = sorted(measure.numbers, key=measure.numbers.__getitem__)
            if within := tuple(
                each for each in ranked if wish.admits([each], measure.numbers[each])
            ):
                wish = Wish(within, extreme=wish.extreme)
        ranks = measure.numbers if measure else {}
        either = _either(wording, tuple(sorted(wish.any_of, key=lambda v: ranks.get(v, 0))))
        if wanted := listed([*map(wording.say, wish.all_of), *filter(None, [either])]):
            if wording.adjective:
                self.before.append(wanted)
            else:
                self.after.append(wording.worded(wording.modifier, wanted))
        if wish.none_of:
            self.after.append(_ruled_out(wording, wish.none_of))
        if wish.bounds and measure:
            counted = wording.modifier == "with {phrase}"
            template = wording.modifier if counted else "whose {label} is {phrase}"
            self.after.append(wording.worded(template, _range(wish.bounds, measure)))
        if wish.extreme:
            self.after.append(f"with the {wish.extreme} {wording.label}")

    def around(self, noun: str, plural: bool) -> str:
        clauses = [each for each in self.after if each.startswith(("that ", "whose "))]
        others = (each for each in self.after if each not in clauses)
        after = sorted(
            others, key=lambda each: (not each.startswith("of "), each.startswith("with the "))
        )
        clauses = [_in_plural(each) if plural else each for each in clauses]
        return " ".join([*self.before, noun, *after, listed(clauses)]).strip()


def _either(wording: SlotWording, values: tuple[str, ...]) -> str:
    """As in "Indian or Thai food"."""
    said, ending = [wording.say(value) for value in values], wording.phrase.removeprefix("{value}")
    if all(each.endswith(ending) for each in said):
        said[:-1] = [each.removesuffix(ending) for each in said[:-1]]
    return listed(said, "or")


def _ruled_out(wording: SlotWording, values: tuple[str, ...]) -> str:
    either = _either(wording, values)
    modifier = wording.worded(wording.modifier, either)
    if wording.adjective:
        return f"that is not {either}"
    if modifier.startswith("with "):
        return modifier.replace("with", "without", 1)
    if modifier.startswith(("whose ", "that ")):
        verb = "does not include" if wording.separator else "is not"
        return wording.worded(f"whose {{label}} {verb} {{phrase}}", either)
    if modifier.startswith("serving "):
        return modifier.replace("serving", "that does not serve", 1)
    return f"that is not {modifier}"


def _range(bounds: dict[str, float], measure: Measure) -> str:
    if bounds.keys() == {"at_least", "at_most"}:
        low, high = measure.say(bounds["at_least"]), measure.say(bounds["at_most"])
        return low if low == high else f"between {low} and {high}"
    words = _SCALE_BOUNDS if measure.is_scale else _BOUNDS
    return " and ".join(f"{words[kind]} {measure.say(limit)}" for kind, limit in bounds.items())


def _in_plural(clause: str) -> str:
    first, verb, *rest = clause.split(" ")
    if first != "that":
        return clause
    return " ".join([first, plural_of(verb), *rest])
