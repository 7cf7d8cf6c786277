"""A study's questions and questionnaires, as its plan holds them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

MAX_QUESTIONS, MAX_QUESTIONNAIRES, _MAX_POINTS = 200, 20, 21
_MOST_PROBLEMS = 5
MOMENTS = {
    "consent": "Before the first call",
    "call": "After each call",
    "block": "After each block of calls on one arm",
    "study": "At the end",
}
TOTAL = "total"
NAME_IN_ANY_SCRIPT = r"^[\w-]{1,50}$"
# An export's other columns.
FACTS = (
    "participant",
    "participant_status",
    "bot",
    "arm",
    "call",
    "answered_at",
    "checks_failed",
    "screened_out",
)

# A point of a scale, a number, a choice or a text. None is no answer.
Answer = int | float | str | None


def _as_ends(written: object) -> object:
    """7, "7", "1-7" or "-3 to 3"."""
    if isinstance(written, str):
        found = re.fullmatch(
            r"(?:([-+]?\d{1,3}) ?(?:-|\u2013|to|\.\.) ?)?([-+]?\d{1,3})(?:[ -]?points?)?",
            written.strip().lower().replace("\u2212", "-"),
        )
        written = [int(found[1] or 1), int(found[2])] if found else None
    ends = [1, written] if type(written) is int else written
    if not (isinstance(ends, list | tuple) and [type(each) for each in ends] == [int, int]):
        raise ValueError("Write the number of points, such as 7, or the ends, such as -3 to 3.")
    if not 1 <= ends[1] - ends[0] < _MAX_POINTS:
        raise ValueError(f"A scale rises, and has 2 to {_MAX_POINTS} points.")
    return ends


def _as_texts(written: object) -> object:
    """One answer or a list of them. A point may be written as a number."""
    if isinstance(written, dict):
        return written
    listed = written if isinstance(written, list | tuple) else [written]
    return [str(each) if type(each) in (int, float) else each for each in listed]


def _text(most: int, least: int = 0) -> Any:
    return Field(min_length=least, max_length=most, pattern=r"^[^\x00]*$")


Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Texts = Annotated[
    tuple[Annotated[str, _text(200)], ...], Field(max_length=250), BeforeValidator(_as_texts)
]
Scale = Annotated[tuple[int, int], BeforeValidator(_as_ends)]
_Number = Annotated[float, Field(allow_inf_nan=False)]


class PlanTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Item(PlanTable):
    """One question of a questionnaire."""

    text: Annotated[str, _text(1000, least=1)]
    # Its column in an export.
    name: Annotated[str, _text(40)] = ""
    kind: Annotated[Literal["scale", "choice", "number", "text"], Lower] | None = None
    scale: Scale | None = None
    # For the two ends of its scale, or for each point.
    labels: _Texts = ()
    choices: _Texts = ()
    min: _Number | None = None
    max: _Number | None = None
    reversed: bool = False
    subscale: Annotated[str, _text(60)] = ""
    scored: bool = True
    required: bool | None = None
    # The answers that pass, if it is an attention check.
    attention: _Texts = ()
    # If it screens: the answers that let a worker in, or for a number the least and the most.
    eligible: _Texts = ()
    eligible_min: _Number | None = None
    eligible_max: _Number | None = None

    @model_serializer(mode="wrap")
    def _only_what_was_set(self, written: SerializerFunctionWrapHandler) -> dict[str, Any]:
        usual = {name: each.default for name, each in Item.model_fields.items()}
        return {k: v for k, v in written(self).items() if getattr(self, k) != usual[k]}

    @property
    def screens(self) -> bool:
        return bool(self.eligible) or (self.eligible_min, self.eligible_max) != (None, None)

    @property
    def is_scored(self) -> bool:
        return self.kind == "scale" and self.scored and not (self.attention or self.screens)

    @cached_property
    def options(self) -> dict[int | str, str]:
        """From each answer that can be picked to its label."""
        if not self.scale:
            return {choice: choice for choice in self.choices}
        low, high = self.scale
        labels = self.labels or ("", "")
        if len(labels) == 2:
            labels = (labels[0], *[""] * (high - low - 1), labels[1])
        return dict(zip(range(low, high + 1), labels, strict=True))

    def meant_by(self, written: tuple[str, ...]) -> list[int | str]:
        """The answers that these name, by point or by label."""
        named = {each.casefold() for each in written}
        return [
            answer
            for answer, label in self.options.items()
            if named & {str(answer).casefold(), label.casefold() or None}
        ]

    @cached_property
    def passing(self) -> list[int | str]:
        """The answers that pass its check or its screening."""
        return self.meant_by(self.attention or self.eligible)

    def screens_out(self, answer: Answer) -> bool:
        if self.eligible or not self.screens:
            return self.screens and answer not in self.passing
        low, high = range_of(self.eligible_min, self.eligible_max)
        return not (isinstance(answer, int | float) and low <= answer <= high)


def folded(name: str) -> str:
    """Names that differ only in letter case, spacing or a last full stop are one."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    return " ".join(plain.split()).rstrip(".")


def first_few(problems: Sequence[str]) -> str:
    more = len(problems) - _MOST_PROBLEMS
    return " ".join(problems[:_MOST_PROBLEMS]) + f" And {more} more." * (more > 0)


def range_of(least: float | None, most: float | None) -> tuple[float, float]:
    return -math.inf if least is None else least, math.inf if most is None else most


class Question(PlanTable):
    """One that stands alone: it is optional, and counts in no score."""

    text: Annotated[str, _text(1000, least=1)]
    # With none, the answer is free text.
    choices: _Texts = ()
    after: Annotated[Literal["call", "study"], Lower] = "study"

    @property
    def item(self) -> Item:
        kind: Literal["choice", "text"] = "choice" if self.choices else "text"
        return Item(text=self.text, kind=kind, choices=self.choices, required=False)


class Questionnaire(PlanTable):
    name: Annotated[str, Field(pattern=NAME_IN_ANY_SCRIPT)]
    after: Annotated[Literal["consent", "call", "block", "study"], Lower] = "study"
    # For staff. Workers see the instructions and the credit.
    title: Annotated[str, _text(200)] = ""
    instructions: Annotated[str, _text(2000)] = ""
    credit: Annotated[str, _text(500)] = ""
    # For each question that says nothing else.
    scale: Scale | None = None
    labels: _Texts = ()
    required: bool = True
    shuffle: bool = False
    # `percent` runs from 0 at the bottom of the scale to 100 at its top.
    score: Annotated[Literal["mean", "sum", "percent"], Lower] = "mean"
    # Whether subscales also add up to a total.
    total: bool = False
    questions: Annotated[tuple[Item, ...], Field(min_length=1, max_length=MAX_QUESTIONS)]

    @model_validator(mode="before")
    @classmethod
    def _texts_are_questions(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(listed := given.get("questions"), list):
            return given | {"questions": [{"text": e} if isinstance(e, str) else e for e in listed]}
        return given

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if faults := list(self._faults()):
            raise ValueError(first_few(faults))
        return self

    def _faults(self) -> Iterator[str]:
        for number, item in enumerate(self.items, start=1):
            if cause := _fault(item, self.after):
                yield f"Question {number} (“{item.text[:40]}”): {cause}"
        name, uses = Counter(item.name.casefold() for item in self.items).most_common(1)[0]
        if uses > 1:
            yield f"Two questions are called '{name}'."
        for name, places in self.subscales.items():
            if len({self.items[place].scale for place in places} - {None}) > 1:
                yield f"'{name}' mixes scales. Give each scale a subscale of its own."

    @cached_property
    def items(self) -> tuple[Item, ...]:
        """Its questions, with all that they leave open filled in."""
        filled = [self._filled(item, n) for n, item in enumerate(self.questions, start=1)]
        # A subscale is spelt as it was first. Spellings on two scales stay apart, to be refused.
        first = {(folded(each.subscale), each.scale): each.subscale for each in reversed(filled)}
        return tuple(
            each.model_copy(update={"subscale": first[folded(each.subscale), each.scale]})
            for each in filled
        )

    def _filled(self, item: Item, number: int) -> Item:
        bounds = {item.min, item.max, item.eligible_min, item.eligible_max}
        signs = {"choice": item.choices, "number": bounds != {None}, "scale": item.scale}
        own = next((kind for kind, sign in signs.items() if sign), None)
        kind = item.kind or own or ("scale" if self.scale else "text")
        usual = (self.required and kind != "text") if item.required is None else item.required
        required = usual or bool(item.attention) or item.screens
        filled = {"name": item.name or f"q{number}", "kind": kind, "required": required}
        if kind == "scale" and item.scale in (None, self.scale):
            filled |= {"scale": self.scale, "labels": item.labels or self.labels}
        return item.model_copy(update=filled)

    @cached_property
    def subscales(self) -> dict[str, list[int]]:
        """The places of the questions that make up each score."""
        scored = [place for place, item in enumerate(self.items) if item.is_scored]
        found: dict[str, list[int]] = {}
        for place in scored:
            found.setdefault(self.items[place].subscale, []).append(place)
        named = {name: places for name, places in found.items() if name}
        # Questions on several scales, with no sign of a score, are only a list.
        wanted = self.score != "mean" or any(item.reversed for item in self.items)
        alike = len({self.items[place].scale for place in scored}) == 1
        has_total = scored and (self.total or (not named and (wanted or alike)))
        return named | ({TOTAL: scored} if has_total else {})

    @cached_property
    def screens(self) -> bool:
        return any(item.screens for item in self.items)

    @cached_property
    def checks(self) -> list[int]:
        """The places of its attention checks."""
        return [place for place, item in enumerate(self.items) if item.attention]

    def checks_failed(self, answers: Sequence[Answer]) -> list[Item]:
        return [self.items[n] for n in self.checks if answers[n] not in self.items[n].passing]

    def screens_out(self, answers: Sequence[Answer]) -> bool:
        return self.screens and any(map(Item.screens_out, self.items, answers))


def _fault(item: Item, after: str) -> str:
    kind, points = item.kind, item.scale[1] - item.scale[0] + 1 if item.scale else 0
    bounds = {item.min, item.max, item.eligible_min, item.eligible_max} - {None}
    low, high = range_of(item.min, item.max)
    least, most = range_of(item.eligible_min, item.eligible_max)
    rules = (
        (item.name in FACTS or item.name.startswith("score_"), "An export uses that name itself."),
        (kind == "scale" and not points, "Give it a scale, such as 7 for seven points."),
        (
            kind != "scale" and (item.scale or item.labels or item.reversed or item.subscale),
            "Only a question on a scale has labels, is reversed or is in a subscale. "
            "Give it a scale, such as 7 for seven points.",
        ),
        (
            len(item.labels) not in (0, 2, points),
            f"Give 2 labels, for the ends, or {points}, for each point.",
        ),
        ((kind == "choice") != bool(item.choices), "Choices go with the kind `choice`."),
        (
            "" in item.choices or len(set(item.choices)) < len(item.choices),
            "A choice is empty, or stands twice.",
        ),
        (kind != "number" and bounds, "Only a number has a least or a most."),
        (max(low, least) > min(high, most), "No number lies within these limits."),
        (item.attention and item.screens, "It cannot both check attention and screen."),
        (
            (item.attention or item.screens) and (item.subscale or item.reversed),
            "A check or a screening question counts in no score.",
        ),
        (item.screens and after != "consent", 'Screening comes first: write after = "consent".'),
    )
    return next((cause for broken, cause in rules if broken), "") or _fault_in_key(item)


def _fault_in_key(item: Item) -> str:
    key = item.attention or item.eligible
    if key and not item.options:
        return "Only a scale or a choice has answers that pass."
    known = {str(each).casefold() for pair in item.options.items() for each in pair} - {""}
    if unknown := [each for each in key if each.casefold() not in known]:
        return f"'{unknown[0]}' is not one of its answers."
    return "Every answer passes." if key and len(item.passing) == len(item.options) else ""
