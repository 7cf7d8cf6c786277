"""Dialogue acts and scored hypotheses. Act names are DSTC2's, where it has them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

DONTCARE = "dontcare"
NAME = "name"
# The slot of a bare "I don't mind": whichever one the system has just asked about.
THIS = "this"

SLOTLESS_KINDS = (
    "ack",
    "affirm",
    "bye",
    "hello",
    "help",
    "negate",
    "repeat",
    "reqalts",
    "restart",
    "thankyou",
)
VALUE_KINDS = ("inform", "deny", "confirm")
# "null" stands for a turn in which nothing was understood. Stored models have a place for each.
CALLER_KINDS = (*VALUE_KINDS, "request", *SLOTLESS_KINDS, "null")
QUESTION_KINDS = ("request", "expl-conf", "select")

# The rest are Callroom's own. `docs/understanding.md` lists them.
BOUND_KINDS = ("over", "at_least", "under", "at_most")
EXTREME_KINDS = ("lowest", "highest")
# Than the row under discussion.
RELATIVE_KINDS = ("less", "more")
# These change part of a wish, where `inform` replaces it.
AMENDING_KINDS = ("deny", "also", "need", "waive", *BOUND_KINDS, *EXTREME_KINDS)
# The slot by which `refer` picks an earlier offer.
POSITION = "position"
ORDINALS = ("first", "second", "third", "fourth", "fifth")
POSITIONS = (*ORDINALS, "previous", "latest")
ABOUT_SYSTEM_KINDS = ("identity", "privacy", "source")
# What the system cannot do or does not know.
BEYOND_KINDS = ("book", "errand", "hours", "unlisted_detail", "unlisted")
# Each has one sensible answer, so none is left to the policy.
ANSWERED_KINDS = (
    *("choices", "count", "list", "refer", "compare", "spell", "slower", "wait", "frustrated"),
    *ABOUT_SYSTEM_KINDS,
    *BEYOND_KINDS,
)
# The same as the row on offer; a wish for a second goal, and going on to that; "just pick one"; and
# the decoder's own doubt about a wish.
STEERING_KINDS = ("same", "later", "next", "choose", "unsure")
_NEAREST_KIND = (
    dict.fromkeys(ANSWERED_KINDS, "request")
    | dict.fromkeys((*AMENDING_KINDS, *RELATIVE_KINDS, *STEERING_KINDS, "unlisted"), "inform")
    | dict.fromkeys(ABOUT_SYSTEM_KINDS, "help")
    | {"deny": "deny", "slower": "repeat", "wait": "ack", "frustrated": "negate"}
)


@dataclass(frozen=True, order=True, slots=True)
class Act:
    kind: str
    slot: str = ""
    value: str = ""

    def __str__(self) -> str:
        return f"{self.kind}({self.slot}{'=' if self.value else ''}{self.value})"


Acts = tuple[Act, ...]


@dataclass(frozen=True, slots=True)
class TextHypothesis:
    text: str
    probability: float


@dataclass(frozen=True, slots=True)
class ActHypothesis:
    acts: Acts
    probability: float


def nearest_kind(kind: str) -> str:
    """The one of CALLER_KINDS that stands for a kind in a model's features."""
    return _NEAREST_KIND.get(kind, kind)


def top_acts(hypotheses: Sequence[ActHypothesis]) -> Acts:
    return hypotheses[0].acts if hypotheses else ()


def top_text(heard: Sequence[TextHypothesis] | None) -> str:
    return heard[0].text if heard else ""


def slots_asked_about(system_acts: Iterable[Act]) -> set[str]:
    return {act.slot for act in system_acts if act.kind in QUESTION_KINDS}


def to_dstc2(acts: Iterable[Act]) -> list[dict[str, Any]]:
    def slots(act: Act) -> list[list[str]]:
        if act.kind == "request":
            return [["slot", act.slot]]
        return [[act.slot, act.value]] if act.slot else []

    return [{"act": act.kind, "slots": slots(act)} for act in acts]


class Action(NamedTuple):
    """What a policy chooses: a kind of move, such as `request`, and for some kinds a slot."""

    kind: str
    slot: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.slot}" if self.slot else self.kind

    @staticmethod
    def parse(text: str) -> "Action":
        return Action(*text.split(":", 1))
