"""A listener's pages. They name no study, arm, worker or call, and lead nowhere else."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from trial_site.listening import handing_out, invitations
from trial_site.listening.facts import facts_about, search
from trial_site.listening.models import Label, Listener
from trial_site.listening.records import ANSWERS
from trial_site.listening.speech import has_whole_sound, lines_of, sound_of

_SENT = {word: answer for answer, word in ANSWERS.items()}


def _for_listeners(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    @never_cache
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not (listener := invitations.listener_of(request.session)):
            return _notice(request, "no_access", 403)
        return view(request, listener, **arguments)

    return guarded


def _notice(request: HttpRequest, kind: str, status: int = 200, **context: object) -> HttpResponse:
    return render(request, "listening/notice.html", context | {"kind": kind}, status=status)


@require_safe
@never_cache
def by_link(request: HttpRequest, key: str) -> HttpResponse:
    if not invitations.sign_in(key, request.session):
        return _notice(request, "no_access", 403)
    return redirect("listening")


@require_safe
@_for_listeners
def next_call(request: HttpRequest, listener: Listener) -> HttpResponse:
    if label := handing_out.next_label(listener):
        return _call_page(request, listener, label, [])
    return _notice(request, "finished", 200, **_progress(listener))


@require_safe
@_for_listeners
def last_call(request: HttpRequest, listener: Listener) -> HttpResponse:
    if not (label := handing_out.last_label(listener)):
        return redirect("listening")
    return _call_page(request, listener, label, [ANSWERS[each] for each in label.answers or ()])


def _progress(listener: Listener) -> dict[str, object]:
    return {
        "done": listener.labels.exclude(given_at=None).count(),
        "left": handing_out.free_for(listener).count(),
        "may_go_back": bool(handing_out.last_label(listener)),
    }


def _call_page(
    request: HttpRequest, listener: Listener, label: Label, sent: list[str], status: int = 200
) -> HttpResponse:
    call, questions = label.subject.call, label.subject.round.questions
    lines = lines_of(call, listener.study.plan.streams)
    # No model goes to the template, so that none of its other fields can ever show.
    context = _progress(listener) | {
        "label": label.pk,
        "is_change": bool(label.given_at),
        "is_refused": status == 400,
        "questions": list(zip(questions, sent or [""] * len(questions), strict=True)),
        "task": call.task.steps,
        "lines": lines,
        "whole_sound": has_whole_sound(call),
        "has_sound": has_whole_sound(call) or any(each.sound for each in lines),
        "facts": facts_about(call, listener.study, lines),
    }
    return render(request, "listening/call.html", context, status=status)


@require_POST
@_for_listeners
def answer(request: HttpRequest, listener: Listener, label_id: UUID) -> HttpResponse:
    if not (label := handing_out.reachable_label(listener, label_id)):
        return _notice(request, "gone", 404)
    count = len(label.subject.round.questions)
    sent = [request.POST.get(f"question-{number}", "") for number in range(1, count + 1)]
    if not set(sent) <= _SENT.keys():
        return _call_page(request, listener, label, sent, status=400)
    handing_out.keep_answers(label, [_SENT[each] for each in sent])
    return redirect("listening")


@require_safe
@_for_listeners
def sound(request: HttpRequest, listener: Listener, label_id: UUID, number: int) -> HttpResponse:
    if not (label := handing_out.reachable_label(listener, label_id)):
        raise Http404
    try:
        return HttpResponse(sound_of(label.subject.call, number), content_type="audio/wav")
    except FileNotFoundError as error:
        raise Http404 from error


@require_safe
@_for_listeners
def rows(request: HttpRequest, listener: Listener, label_id: UUID) -> HttpResponse:
    """A part of the page, for its search of the table."""
    if listener.study.plan.has_scenarios or not handing_out.reachable_label(listener, label_id):
        raise Http404
    found = search(listener.study, request.GET.get("words", "")[:200])
    return render(request, "listening/rows.html", {"rows": found, "open": found.count < 3})
