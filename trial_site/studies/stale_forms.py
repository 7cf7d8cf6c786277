"""A staff page acts on what it showed.

A form carries a stamp of the facts that it was drawn for, and changes nothing once they differ.
What costs money or cannot be undone is first put as a question. The answer carries a stamp of
that question, so it is asked again if its size has changed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dialogue.errors import InputError
from trial_site.studies.models import Study

# By the words for each, as in "the study's state". Their values are JSON's.
Facts = Mapping[str, Any]
_ANSWER = ("csrfmiddlewaretoken", "confirmed", "choice")


class Stale(InputError):
    """The page no longer shows what is so."""


class Cancelled(InputError):
    """The question was answered with no."""


@dataclass(frozen=True)
class Confirmation:
    title: str
    # What a yes agrees to.
    terms: Sequence[str]
    button: str
    # What moves with every arrival or call, and would have a busy study ask for ever.
    asides: Sequence[str] = ()
    destroys: bool = False
    # A yes sets off the making of a study.
    slow: bool = False
    # A choice that a yes must make, from each value to its words.
    choice: str = ""
    options: Mapping[str, str] = field(default_factory=dict)


class _Unanswered(Exception):
    def __init__(self, question: Confirmation, carried: Mapping[str, str]) -> None:
        self.question, self.carried = question, carried


def stamp(study: Study, facts: Facts) -> str:
    """For a hidden input named `shown`. It can be read, so it must hold no secret of others."""
    return signing.dumps(dict(facts), salt=_salt(study), compress=True)


def facts_shown(request: HttpRequest, study: Study) -> dict[str, Any]:
    try:
        return signing.loads(request.POST.get("shown", ""), salt=_salt(study))
    except signing.BadSignature as error:
        raise Stale("Nothing was changed: that page was out of date. Try again here.") from error


def require_current(request: HttpRequest, study: Study, facts: Facts) -> None:
    shown = facts_shown(request, study)
    if changed := [name for name, value in facts.items() if shown.get(name) != value]:
        raise Stale(f"Nothing was changed. Since that page was drawn, {_listed(changed)} changed.")


def _listed(names: list[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last} have" if first else f"{last} has"


def _salt(study: Study) -> str:
    """A deleted draft's name may be used again."""
    return f"callroom.shown.{study.slug}.{study.created_at.timestamp()}"


def confirm(request: HttpRequest, question: Confirmation | None, **carried: str) -> None:
    """Return only after a yes to this very question. `carried` comes back with the form's data."""
    if "cancel" in request.POST:
        raise Cancelled("Nothing was changed.")
    if question and request.POST.get("confirmed") != _stamp_of(question):
        raise _Unanswered(question, carried)


def _stamp_of(question: Confirmation) -> str:
    asked = (question.title, *question.terms, *question.options.values())
    return signing.Signer(salt="callroom.question").signature("\n".join(asked))


def may_ask(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a view that calls `confirm`. The question's page sends the same form to it again."""

    @wraps(view)
    def asking(request: HttpRequest, *study: Study, **arguments: Any) -> HttpResponse:
        try:
            return view(request, *study, **arguments)
        except _Unanswered as open_question:
            sent = {name: request.POST[name] for name in request.POST if name not in _ANSWER}
            context = {
                "study": Study.objects.filter(pk=study[0].pk).first() if study else None,
                "question": open_question.question,
                "stamp": _stamp_of(open_question.question),
                "sent": list((sent | dict(open_question.carried)).items()),
                "again": "confirmed" in request.POST,
            }
            return render(request, "staff/confirm.html", context)

    return asking
