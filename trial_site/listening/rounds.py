"""Starting a round, drawing its sample, and closing it."""

from typing import Annotated, Any

import numpy as np
from django.db import transaction
from django.db.models import Max, QuerySet
from pydantic import AfterValidator, Field, JsonValue, ValidationError

from dialogue.agents.chat_model import ChatModel
from dialogue.agents.endpoints import Endpoint
from dialogue.errors import InputError, cause_of
from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.celery import wake
from trial_site.listening.chances import chances_for, draw
from trial_site.listening.models import Round, RoundCall
from trial_site.listening.permitted import calls_for_listeners
from trial_site.questionnaires.definition import PlanTable
from trial_site.recordings.models import Recording
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Study
from trial_site.studies.plan import Mistakes

SHIPPED_QUESTIONS = (
    "Was the caller's task met, going by the true facts?",
    "Did the system say anything untrue?",
)
_MOST_QUESTIONS, _LONGEST_QUESTION, _BATCH = 10, 300, 500


def _checked(lines: tuple[str, ...]) -> tuple[str, ...]:
    questions = tuple(filter(None, (" ".join(each.replace("\0", "").split()) for each in lines)))
    if not 0 < len(questions) <= _MOST_QUESTIONS:
        raise ValueError(f"Write 1 to {_MOST_QUESTIONS} questions, one on each line.")
    if max(map(len, questions)) > _LONGEST_QUESTION:
        raise ValueError(f"A question may have {_LONGEST_QUESTION} characters.")
    if len({each.casefold() for each in questions}) < len(questions):
        raise ValueError("A question is there twice.")
    return questions


class RoundPlan(PlanTable):
    questions: Annotated[tuple[str, ...], AfterValidator(_checked)] = SHIPPED_QUESTIONS
    sample: int = Field(default=100, ge=10, le=100_000)
    twice: float = Field(default=0.2, ge=0, le=1)
    # Left out, it is the study's latest phase that has calls.
    evaluation: bool | None = None
    # These go to the study's `labeller_endpoint`, if it has one.
    use_model: bool = True
    model: str = Field(default="", max_length=200, pattern=r"^[^\x00]*$")
    parameters: dict[str, JsonValue] = {}
    price_in: float = Field(default=0, ge=0, le=100_000)
    price_out: float = Field(default=0, ge=0, le=100_000)

    @staticmethod
    def of(given: dict[str, Any]) -> "RoundPlan":
        try:
            return RoundPlan.model_validate(given)
        except ValidationError as error:
            raise Mistakes({str(e["loc"][0]): cause_of(e) for e in error.errors()}) from error


def open_round(study: Study) -> Round | None:
    return study.rounds.exclude(state=Round.State.CLOSED).first()


def start_round(study: Study, plan: RoundPlan) -> Round:
    if not study.plan.listeners:
        raise InputError(
            "The study's consent does not name listeners. Turn on `listeners` in its settings. "
            "Only workers who consent after that will have their calls given out."
        )
    labeller = _labeller(study, plan) if plan.use_model and study.plan.labeller_endpoint else None
    rng = np.random.default_rng()
    with one_at_a_time():
        if earlier := open_round(study):
            raise InputError(f"Round {earlier.number} is still open. Close it first.")
        calls, evaluation = calls_for_listeners(study), plan.evaluation
        if evaluation is None:
            evaluation = calls.filter(evaluation=True).exists()
        ready = calls.filter(evaluation=evaluation)
        ready = ready.exclude(recording__state=Recording.State.WAITING)
        if not (keys := list(ready.values_list("pk", flat=True))):
            raise InputError(
                f"There is no {'evaluation ' * evaluation}call yet whose worker's consent named "
                f"listeners{', and that is transcribed' * study.plan.streams}."
            )
        started = study.rounds.create(
            number=1 + (study.rounds.aggregate(last=Max("number"))["last"] or 0),
            state=Round.State.PREDICTING,
            evaluation=evaluation,
            labeller=labeller,
            **plan.model_dump(mode="json", include={"questions", "sample", "twice"}),
        )
        members = (RoundCall(round=started, call_id=pk, place=rng.random()) for pk in keys)
        RoundCall.objects.bulk_create(members, _BATCH)
        if labeller:
            wake("predict_labels", started.pk)
        else:
            draw_sample(started)
    return started


def _labeller(study: Study, plan: RoundPlan) -> dict[str, Any]:
    options = plan.model_dump(include={"model", "parameters", "price_in", "price_out"})
    name = Endpoint.named(study.plan.labeller_endpoint).name
    return options | {"model": ChatModel(name, **options).settle_model()}


def predictions_in(stored: list[list[float | None] | None], questions: int) -> np.ndarray:
    """NaN where the model gave none."""
    return np.array([each or [None] * questions for each in stored], float).reshape(-1, questions)


@transaction.atomic
def draw_sample(drawn_for: Round) -> None:
    """Once. The model is asked no more, and a call that it has not reached counts as in doubt."""
    waiting = Round.objects.filter(pk=drawn_for.pk, state=Round.State.PREDICTING)
    if not waiting.update(state=Round.State.LISTENING, trouble=""):
        return
    rng, calls = np.random.default_rng(), drawn_for.calls.all()
    for arm in drawn_for.study.arms.all():
        own = list(calls.filter(call__learner__arm=arm).values_list("pk", "predictions"))
        keys = np.array([pk for pk, _ in own], int)
        predictions = predictions_in([each for _, each in own], len(drawn_for.questions))
        chances = chances_for(predictions, drawn_for.sample)
        drawn = rng.permutation(keys[draw(chances, rng)])
        for chance in np.unique(chances).tolist():
            _update(keys[chances == chance], chance=chance)
        _update(drawn, wanted=1)
        _update(drawn[: round(drawn_for.twice * len(drawn))], wanted=2)
    drawn_for.refresh_from_db()


def _update(keys: np.ndarray, **values: float) -> None:
    for start in range(0, len(keys), _BATCH):
        RoundCall.objects.filter(pk__in=keys[start : start + _BATCH].tolist()).update(**values)


def close_round(closing: Round) -> None:
    Round.objects.filter(pk=closing.pk).update(state=Round.State.CLOSED, trouble="")


def calls_set_aside(of: Round) -> QuerySet[Call]:
    """Of workers who withdrew or were excluded. They are few, so a count is quick without them."""
    gone = of.study.participants.exclude(withdrawn_at=None, excluded_for="")
    return Call.objects.filter(participant__in=gone)


def calls_left_out(of: Round) -> int:
    """Those of its phase that count and are not in it: later ones, and those without consent."""
    of_phase = {"evaluation": of.evaluation, "stage__in": COUNTED_STAGES}
    counting, aside = Call.objects.filter(learner__arm__study=of.study), calls_set_aside(of)
    staying = counting.filter(**of_phase).count() - aside.filter(**of_phase).count()
    return staying - of.calls.exclude(call__in=aside).count()
