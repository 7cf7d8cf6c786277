"""What a caller wants of one slot: some values, not some others, bounds, or an extreme.

Beliefs, goals and the system's acts hold a wish as text. One wanted value is that value, no wish
at all is "dontcare", and anything else is a JSON object of the fields that are set.
"""

import json
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from dialogue.acts import BOUND_KINDS, DONTCARE, EXTREME_KINDS, Act, Acts

HOLDS = {
    "over": operator.gt,
    "at_least": operator.ge,
    "under": operator.lt,
    "at_most": operator.le,
}
_LOWER, _UPPER = ("over", "at_least"), ("under", "at_most")
_OPENINGS = tuple(
    f'{{"{key}": ' for key in ("any_of", "none_of", *BOUND_KINDS, "extreme", "all_of")
)


@dataclass(frozen=True)
class Wish:
    any_of: tuple[str, ...] = ()
    none_of: tuple[str, ...] = ()
    over: float | None = None
    at_least: float | None = None
    under: float | None = None
    at_most: float | None = None
    # "lowest" or "highest", among the rows that meet every other wish.
    extreme: str = ""
    # Of a column of lists: a pool and a sauna.
    all_of: tuple[str, ...] = ()

    @property
    def bounds(self) -> dict[str, float]:
        return {kind: n for kind in BOUND_KINDS if (n := getattr(self, kind)) is not None}

    def admits(self, values: Sequence[str], number: float | None) -> bool:
        """Whether a cell's values meet it, but for the extreme, which depends on the other rows."""
        own = set(values)
        if own.intersection(self.none_of) or not own.issuperset(self.all_of):
            return False
        if self.any_of and own.isdisjoint(self.any_of):
            return False
        if number is None:
            return not (self.bounds or self.extreme)
        return all(HOLDS[kind](number, limit) for kind, limit in self.bounds.items())

    def fields(self) -> dict[str, object]:
        return {key: each for key, each in vars(self).items() if each not in (None, (), "")}

    def text(self) -> str:
        fields = self.fields()
        if len(self.all_of) == 1 and not self.any_of:
            return replace(self, any_of=self.all_of, all_of=()).text()
        if fields == {"any_of": self.any_of[:1]} and is_plain(self.any_of[0]):
            return self.any_of[0]
        return json.dumps(fields, ensure_ascii=False) if fields else DONTCARE

    def acts(self, slot: str) -> Acts:
        """The acts that state it."""
        return (
            *(Act("inform", slot, value) for value in self.any_of),
            *(Act("need", slot, value) for value in self.all_of),
            *(Act("deny", slot, value) for value in self.none_of),
            *(Act(kind, slot, number_text(limit)) for kind, limit in self.bounds.items()),
            *((Act(self.extreme, slot),) if self.extreme else ()),
        ) or (Act("inform", slot, DONTCARE),)

    def amended(self, act: Act) -> "Wish":
        others = tuple(value for value in self.any_of if value != act.value)
        still_out = tuple(value for value in self.none_of if value != act.value)
        match act.kind:
            case "need":
                alone = self.any_of if len(self.any_of) == 1 else ()
                needed = tuple(sorted({*self.all_of, *alone, act.value}))
                return Wish(() if alone else others, still_out, all_of=needed)
            case "deny" | "waive" if act.value in self.all_of:
                needed = tuple(value for value in self.all_of if value != act.value)
                return replace(self, all_of=needed).amended(act)
            case "deny" if others:
                return replace(self, any_of=others)
            case "deny":
                return replace(self, any_of=(), none_of=tuple(sorted({*self.none_of, act.value})))
            case "also" if self.none_of:
                return replace(self, none_of=still_out)
            case "also":
                return Wish(any_of=tuple(sorted({*self.any_of, act.value})))
            case "waive":
                return replace(self, any_of=others, none_of=still_out)
            case kind if kind in EXTREME_KINDS:
                return replace(self, any_of=(), extreme=kind)
        return self._bounded(act.kind, float(act.value))

    def _bounded(self, kind: str, limit: float) -> "Wish":
        """A bound replaces the one on its own side, and one that it contradicts."""
        other_side = _UPPER if kind in _LOWER else _LOWER
        kept = {
            other: old
            for other, old in self.bounds.items()
            if other in other_side and HOLDS[other](limit, old) and HOLDS[kind](old, limit)
        }
        fields = {"none_of": self.none_of, "extreme": self.extreme, kind: whole(limit), **kept}
        return Wish(**fields)  # type: ignore[arg-type]


def is_plain(text: str) -> bool:
    """Whether it is a single value, or "dontcare"."""
    return not text.startswith(_OPENINGS)


@lru_cache(maxsize=4096)
def read_wish(text: str) -> Wish:
    if is_plain(text):
        return Wish(any_of=() if text in ("", DONTCARE) else (text,))
    fields = json.loads(text)
    return Wish(
        **fields | {key: tuple(fields.get(key, ())) for key in ("any_of", "none_of", "all_of")}
    )


@lru_cache(maxsize=4096)
def amend(text: str, acts: Acts) -> str:
    """A wish after acts that change part of it. "" is a slot that has not been mentioned."""
    wish = read_wish(text)
    for act in acts:
        wish = wish.amended(act)
    return wish.text()


def in_fields(wishes: Mapping[str, str]) -> dict[str, dict[str, object]]:
    """For JSON output. A slot that the caller does not mind about has no fields."""
    return {slot: read_wish(text).fields() for slot, text in wishes.items()}


def without_extremes(wishes: Mapping[str, str]) -> dict[str, str]:
    left = {slot: replace(read_wish(text), extreme="").text() for slot, text in wishes.items()}
    return {slot: text for slot, text in left.items() if text != DONTCARE}


def any_of(values: list[str]) -> str:
    """The wish for these values. Beside a value, "don't care" adds nothing."""
    if len(values) == 1 and is_plain(values[0]):
        return values[0]
    return Wish(any_of=tuple(sorted(set(values) - {DONTCARE}))).text()


def whole(number: float) -> float:
    """Without float noise or a needless ".0", so that equal wishes have the same text."""
    number = round(number, 4)
    return int(number) if number == int(number) else number


def number_text(number: float) -> str:
    return str(whole(number))
