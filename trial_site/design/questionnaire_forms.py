"""The study form's rows for questionnaires and single questions."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, wraps
from typing import Any

import tomli_w
from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from pydantic import TypeAdapter, ValidationError

from dialogue.errors import InputError
from trial_site.design.setting_fields import SPARE_ROWS, form_rows, text_field, typed
from trial_site.questionnaires import limits, sources
from trial_site.questionnaires.definition import (
    MAX_QUESTIONNAIRES,
    MAX_QUESTIONS,
    MOMENTS,
    Questionnaire,
)
from trial_site.studies.outcomes import score_key
from trial_site.studies.setting import Lock

_Values = dict[str, Any]


def _select(choices: dict[str, str]) -> forms.Widget:
    return forms.Select(choices=list(choices.items()))


class _QuestionnaireForm(forms.Form):
    name = text_field("Name")
    after = text_field("Asked", widget=_select({"": "As its text says, or at the end"} | MOMENTS))
    use = text_field("Shipped", widget=_select({"": "None", "sus": "System Usability Scale"}))
    file = text_field("Or a file", "XLSX, CSV, text or TOML.", forms.FileInput())
    scale = text_field("Scale", "Such as 7, or -3 to 3.")
    labels = text_field("Its labels", "Disagree | Agree")
    written = text_field(
        "Questions",
        "One to a line, with (R) after a reversed one. Or paste a table, or write TOML.",
        forms.Textarea({"rows": 7, "spellcheck": "false"}),
    )


class _QuestionForm(forms.Form):
    text = text_field("Question")
    choices = text_field("Choices, with | between")
    after = text_field(
        "Asked", widget=_select({"study": "At the end", "call": "With each spot check"})
    )


class QuestionnaireForms:
    def __init__(self, data: QueryDict | None, initial: _Values, locks: frozenset[Lock]) -> None:
        self._initial = initial
        questions = [
            each | {"choices": " | ".join(each.get("choices", ()))} for each in initial["questions"]
        ]
        drawn = list(map(_as_row, initial["questionnaires"]))
        self.questions = form_rows(
            _QuestionForm, "questions", data, questions, locks, MAX_QUESTIONS
        )
        self.questionnaires = form_rows(
            _QuestionnaireForm, "questionnaires", data, drawn, locks, MAX_QUESTIONNAIRES
        )

    def _used(self, name: str) -> list[forms.Form]:
        needed = {"text"} if name == "questions" else {"name", "use", "written", "unread"}
        return [row for row in getattr(self, name) if needed & _filled(row).keys()]

    def values(self) -> _Values:
        """As they were typed. A form can be drawn from them again."""
        questions = list(map(_filled, self._used("questions")))
        # A study file's choice may itself hold the bar.
        before = [each.get("choices", ()) for each in self._initial["questions"]]
        untouched = {" | ".join(each): each for each in before}
        for question in questions:
            choices = question.get("choices", "")
            question["choices"] = untouched.get(choices) or list(filter(None, _split(choices)))
        rows = [{"written": ""} | _filled(row) for row in self._used("questionnaires")]
        return {"questions": questions, "questionnaires": rows}

    @cached_property
    def _read(self) -> list[_Values | InputError]:
        stored = [each for each in self._initial["questionnaires"] if "written" not in each]
        untouched = [(_filled_in(_as_row(each)), each) for each in stored]
        found: list[_Values | InputError] = []
        for row in map(_filled, self._used("questionnaires")):
            try:
                found.append(
                    next((e for drawn, e in untouched if drawn == row), None) or _from_row(row)
                )
            except InputError as error:
                found.append(error)
        return found

    def questionnaires_given(self, unread: dict[str, str]) -> list[_Values | None]:
        """One that cannot be read keeps its place, and `unread` is told why."""
        for number, each in enumerate(self._read, start=1):
            if isinstance(each, InputError):
                unread[f"questionnaires.{number}"] = str(each)
        return [None if isinstance(each, InputError) else each for each in self._read]

    def scores(self) -> dict[str, str]:
        """The title of each score of the questionnaires that are sound, by its key."""
        found: dict[str, str] = {}
        for given in filter(None, self.questionnaires_given({})):
            with suppress(InputError, ValidationError):
                each = Questionnaire.model_validate(sources.written_out(given))
                found |= {score_key(each, name): f"{each.name}: {name}" for name in each.subscales}
        return found

    def show(self, name: str, number: int, inner: list[str], cause: str) -> str:
        """Put a mistake beside its field, and name that."""
        row = self._used(name)[number - 1]
        own = f"{name.removesuffix('s')} {getattr(self, name).forms.index(row) + 1}"
        if inner and inner[0] in row.fields:
            row.add_error(inner[0], cause)
            return f"{row[inner[0]].label} of {own}"
        row.add_error("written" if name == "questionnaires" else "text", cause)
        return ", ".join([own.capitalize(), *filter(None, [" ".join(inner)])])


def _filled(row: forms.Form) -> _Values:
    return _filled_in(typed(row) | {"unread": row.data.get(row.add_prefix("unread"), "")})


def _filled_in(texts: dict[str, str]) -> _Values:
    return {name: text.strip() for name, text in texts.items() if text}


def _split(written: str) -> list[str]:
    return [each.strip() for each in written.split("|")]


def _as_row(given: _Values) -> _Values:
    if "written" in given:
        return given
    rest = Questionnaire.model_validate(sources.written_out(given)).model_dump(
        mode="json", exclude_defaults=True
    )
    row = {"name": rest.pop("name"), "after": rest.pop("after", "")}
    if "scale" in rest:
        row["scale"] = "{} to {}".format(*rest.pop("scale"))
    if "labels" in rest and not re.search(r"[|\n\r]", "".join(rest["labels"])):
        row["labels"] = " | ".join(rest.pop("labels"))
    return row | {"written": tomli_w.dumps(rest)}


def _from_row(row: _Values) -> _Values:
    if "unread" in row:
        raise InputError(row["unread"])
    written = sources.from_text(row.pop("written")) if "written" in row else {}
    if "labels" in row:
        row["labels"] = _split(row["labels"])
    for name in ("after", "scale", "labels"):
        if name in row and name in written and _meant(name, row) != _meant(name, written):
            label = _QuestionnaireForm.base_fields[name].label
            raise InputError(
                f"Its text has {name} = {written[name]!r}, and “{label}” says otherwise. "
                "Make them agree, or take one away."
            )
    return written | row


def _meant(name: str, settings: _Values) -> object:
    """A scale of 7 is one of 1 to 7."""
    with suppress(ValidationError):
        kind = Questionnaire.model_fields[name].rebuild_annotation()
        return TypeAdapter(kind).validate_python(settings[name])
    return settings[name]


def reads_questionnaire_files(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Turns uploads into the form's text, since no page can send a file for a second time."""

    @wraps(view)
    def reading(request: HttpRequest, *study: object) -> HttpResponse:
        if request.FILES:
            sent = request.POST.copy()
            for number in range(MAX_QUESTIONNAIRES + SPARE_ROWS):
                sent.update(_uploaded(request, f"questionnaires-{number}"))
            request.POST = sent  # type: ignore[assignment]
        return view(request, *study)

    return reading


def _uploaded(request: HttpRequest, row: str) -> dict[str, str]:
    if not (uploads := request.FILES.getlist(f"{row}-file")):
        return {}
    file = uploads[0].name or ""
    try:
        found = sources.from_file(file, uploads[0].read(limits.MAX_FILE_BYTES + 1))
    except InputError as error:
        return {f"{row}-unread": str(error)}
    own_name = found.pop("name", "")
    return {
        f"{row}-name": str(request.POST.get(f"{row}-name") or own_name or sources.name_from(file)),
        f"{row}-written": tomli_w.dumps(found),
    }
