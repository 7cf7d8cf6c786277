"""Showing questions, and reading their answers from a form."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import get_language, gettext_noop
from django.utils.translation import gettext as _

from dialogue.languages.language import ENGLISH, Language
from trial_site.questionnaires.definition import Answer, Item, Question, range_of
from trial_site.web.text import plain_text

# Stored as 0 to 5.
QUALITY = (
    gettext_noop("Very poor"),
    gettext_noop("Poor"),
    gettext_noop("Slightly poor"),
    gettext_noop("Slightly good"),
    gettext_noop("Good"),
    gettext_noop("Very good"),
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


@dataclass(frozen=True)
class Asked:
    """A question on a page, with whatever was sent for it."""

    item: Item
    # Its name in the form.
    field: str
    sent: str = ""
    answer: Answer = None
    problem: str = ""

    @property
    def options(self) -> list[tuple[str, str]]:
        return [(str(answer), label) for answer, label in self.item.options.items()]

    @property
    def labels_every_point(self) -> bool:
        return len(self.item.labels) > 2

    @property
    def hint(self) -> str:
        return _("A number%(limits)s.") % {"limits": _limits(self.item)}


def asked(items: Sequence[Item], form: Mapping[str, Any] | None = None) -> list[Asked]:
    fields = {f"question-{number}": item for number, item in enumerate(items, start=1)}
    if form is None:
        return [Asked(item, field) for field, item in fields.items()]
    return [_read(item, field, plain_text(form.get(field, ""))) for field, item in fields.items()]


def _read(item: Item, field: str, sent: str) -> Asked:
    answer: Answer = sent or None
    if item.options:
        # A browser sends every line break in one way.
        answer = next((each for each in item.options if str(each).split() == sent.split()), None)
    elif item.kind == "number" and sent:
        answer, (low, high) = _number(sent), range_of(item.min, item.max)
        if answer is None or not low <= answer <= high:
            return Asked(
                item,
                field,
                sent,
                problem=_("Write a number%(limits)s.") % {"limits": _limits(item)},
            )
    missing = item.required and answer is None
    return Asked(item, field, sent, answer, _("This needs an answer.") * bool(missing))


def _number(sent: str) -> float | None:
    """A comma is a decimal point, unless it sets off thousands. Some languages swap the two."""
    if _has_decimal_comma():
        sent = sent.translate(str.maketrans(".,", ",."))
    try:
        number = float(sent.replace(",", "" if _THOUSANDS.fullmatch(sent) else "."))
    except ValueError:
        return None
    if not (math.isfinite(number) and abs(number) < 1e15):
        return None
    return int(number) if number.is_integer() else number


def _limits(item: Item) -> str:
    point = "," if _has_decimal_comma() else "."
    given = {"least": item.min, "most": item.max}
    ends = {
        name: f"{end:.15g}".replace(".", point) for name, end in given.items() if end is not None
    }
    if len(ends) == 2:
        return " " + _("from %(least)s to %(most)s") % ends
    words = _("from %(least)s") if "least" in ends else _("up to %(most)s")
    return " " + words % ends if ends else ""


def _has_decimal_comma() -> bool:
    return Language(get_language() or ENGLISH.code).has_decimal_comma


def read_answers(questions: Sequence[Question], form: Mapping[str, Any]) -> dict[str, str]:
    """To single questions, by their text. Any may be left unanswered."""
    read = asked([question.item for question in questions], form)
    return {each.item.text: str(each.answer) for each in read if each.answer}


def written(form: Mapping[str, Any]) -> list[str]:
    """The words of a report, or of answers, that a form holds. Consent's `text` is not theirs."""
    own = [name for name in form if name.startswith(("question-", "note-")) or name == "text"]
    return [] if "agree" in form else [text for name in own if (text := plain_text(form[name]))]
