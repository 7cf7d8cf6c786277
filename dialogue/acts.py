"""Dialogue acts and scored hypotheses. Act names are DSTC2's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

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
# "null" stands for a turn in which nothing was understood.
CALLER_KINDS = (*VALUE_KINDS, "request", *SLOTLESS_KINDS, "null")
QUESTION_KINDS = ("request", "expl-conf", "select")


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


def top_acts(hypotheses: Sequence[ActHypothesis]) -> Acts:
    return hypotheses[0].acts if hypotheses else ()


def slots_asked_about(system_acts: Iterable[Act]) -> set[str]:
    return {act.slot for act in system_acts if act.kind in QUESTION_KINDS}


def to_dstc2(acts: Iterable[Act]) -> list[dict[str, Any]]:
    def slots(act: Act) -> list[list[str]]:
        if act.kind == "request":
            return [["slot", act.slot]]
        return [[act.slot, act.value]] if act.slot else []

    return [{"act": act.kind, "slots": slots(act)} for act in acts]
