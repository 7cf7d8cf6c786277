"""A language model labels every call of a round, from what a listener would read."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta

from celery import shared_task
from django.db import transaction
from django.db.models import F
from django.template.loader import render_to_string
from django.utils import timezone

from dialogue.agents.asides import END_OF_THOUGHT
from dialogue.agents.chat_model import ChatModel
from dialogue.agents.progress import Progress
from dialogue.errors import InputError, Outage, PartFailure
from dialogue.responder import ModelRequest
from trial_site.calls.model_use import add_to_bill, is_over_budget
from trial_site.celery import wake
from trial_site.listening.facts import facts_about
from trial_site.listening.models import Round, RoundCall
from trial_site.listening.permitted import for_the_model
from trial_site.listening.rounds import draw_sample
from trial_site.listening.speech import lines_of
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.studies.pinned import Unavailable

# A step is short, since verdicts and exports share its queue.
_AT_ONCE, _LIMIT_SECS = 4, 90.0
_LEASE, _TRY_AGAIN_AFTER = timedelta(seconds=_LIMIT_SECS + 30), timedelta(minutes=1)
# If none of so many answers can be read, more would only spend tokens.
_PATIENCE = 8
_ANSWER = re.compile(r"(?im)(?:^|[{,])\W*(?:q[a-z]*\W*)?(\d+)[^\w\n]+(yes|no|\d+(?:\.\d+)?)\b")


@dataclass
class _Asked:
    subject: RoundCall
    prompt: str
    requests: list[ModelRequest] = field(default_factory=list)
    answer: str = ""
    error: Exception | None = None


def wake_labellers() -> None:
    due = Round.objects.filter(state=Round.State.PREDICTING, due_at__lte=timezone.now())
    for round_id in due.values_list("pk", flat=True):
        wake("predict_labels", round_id)


@shared_task(name="predict_labels")
def predict_labels(round_id: int) -> None:
    if predict_some(round_id):
        wake("predict_labels", round_id)


def predict_some(round_id: int) -> bool:
    """Whether it got on. After the last call it draws the sample."""
    waiting = Round.objects.filter(pk=round_id, state=Round.State.PREDICTING)
    if not waiting.filter(due_at__lte=timezone.now()).update(due_at=timezone.now() + _LEASE):
        return False
    try:
        trouble = _step(Round.objects.select_related("study").get(pk=round_id))
    except (InputError, Unavailable) as error:
        trouble = str(error)
    waiting.update(trouble=trouble, due_at=timezone.now() + _TRY_AGAIN_AFTER * bool(trouble))
    return not trouble


def _step(of: Round) -> str:
    """It returns what stands in the way, if anything does."""
    study = of.study
    if _is_hopeless(of):
        return of.trouble or "The model's answers cannot be read. Try another in a new round."
    if unconfirmed_restore() or not study.plan.listeners:
        return "No call may be sent while a restore is unconfirmed, or `listeners` is off."
    left = of.calls.filter(predictions__isnull=True, call__participant__in=for_the_model(study))
    if not (subjects := list(left.order_by("place").select_related("call__task")[:_AT_ONCE])):
        draw_sample(of)
        return ""
    if is_over_budget(study):
        return "The study's token budget is spent. Raise it in the settings."
    chat = ChatModel(study.plan.labeller_endpoint, **of.labeller or {})
    asked = [_Asked(each, _prompt(of, each)) for each in subjects]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(lambda each: _ask(chat, each), asked))
    for each in asked:
        _keep(of, each)
    stopping = Exception if _is_hopeless(of) else Outage
    errors = (each.error for each in asked if isinstance(each.error, stopping))
    # A failure's detail may quote the caller.
    return next((e.summary if isinstance(e, PartFailure) else str(e) for e in errors), "")


def _is_hopeless(of: Round) -> bool:
    done = of.calls.filter(predictions__isnull=False).order_by("place")
    first = list(done.values_list("predictions", flat=True)[:_PATIENCE])
    return len(first) == _PATIENCE and all(e is None for own in first for e in own or ())


def _prompt(of: Round, subject: RoundCall) -> str:
    call, lines = subject.call, lines_of(subject.call, of.study.plan.streams)
    context = {"task": call.task.steps, "lines": lines, "questions": of.questions}
    facts = facts_about(call, of.study, lines)
    return render_to_string("listening/prompt.txt", context | {"facts": facts}).strip()


def _ask(chat: ChatModel, asked: _Asked) -> None:
    messages = [{"role": "user", "content": asked.prompt}]
    try:
        whole = chat.ask_for_all(messages, asked.requests, Progress(_LIMIT_SECS, "The model"))
    except (Outage, PartFailure, InputError) as error:
        asked.error = error
    else:
        asked.answer = "" if whole.finish_reason == "length" else whole.text


@transaction.atomic
def _keep(of: Round, asked: _Asked) -> None:
    """Only the numbers are stored: the model's words may repeat the caller's."""
    add_to_bill(asked.subject.call.learner.arm, asked.requests)
    Round.objects.filter(pk=of.pk).update(
        tokens=F("tokens") + sum(each.tokens_in + each.tokens_out for each in asked.requests),
        cost=F("cost") + sum(each.cost for each in asked.requests),
    )
    if not isinstance(asked.error, Outage):
        # After the draw, a prediction would no longer be the one that its chance followed.
        undrawn = RoundCall.objects.filter(pk=asked.subject.pk, chance=None)
        undrawn.update(predictions=probabilities_in(asked.answer, len(of.questions)))


def probabilities_in(answer: str, questions: int) -> list[float | None]:
    """From lines such as "2: 85". The last for each question stands."""
    found = dict(_ANSWER.findall(END_OF_THOUGHT.split(answer)[-1].lower()))
    return [_probability(found.get(str(number), "")) for number in range(1, questions + 1)]


def _probability(written: str) -> float | None:
    if written in ("", "yes", "no"):
        return {"yes": 1.0, "no": 0.0}.get(written)
    number = float(written) / (1 if "." in written and float(written) <= 1 else 100)
    return number if number <= 1 else None
