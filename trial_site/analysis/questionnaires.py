"""Each questionnaire's scores by arm, and their reliability."""

from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet
from orjson import loads

from trial_site.analysis.reliability import ArmScore, alpha, arm_score
from trial_site.calls.models import AnswerSet
from trial_site.calls.questionnaires import only_arm
from trial_site.questionnaires import scoring
from trial_site.questionnaires.definition import Questionnaire
from trial_site.store.database import stored_rows
from trial_site.studies.models import Participant, Study


@dataclass(frozen=True)
class Answered:
    """A row for each time that a questionnaire was filled in, oldest first."""

    questionnaire: Questionnaire
    participants: np.ndarray
    # The id of the call that each is about, as the database holds it.
    calls: list[object]
    # The rows that are about each arm. Under "", those that are about no one arm.
    arms: dict[str, np.ndarray]
    table: np.ndarray


@dataclass(frozen=True)
class Score:
    questionnaire: Questionnaire
    subscale: str
    questions: int
    # Cronbach's, over all arms, with its 95% interval.
    alpha: float | None
    alpha_low: float | None
    alpha_high: float | None
    arms: list[ArmScore]


def scores_of(study: Study, without_excluded: bool = True) -> list[Score]:
    """One for each subscale of each questionnaire, in the plan's order."""
    every = (load_answers(study, each, without_excluded) for each in study.plan.questionnaires)
    return [score for answered in every for score in scores_in(answered)]


def respondents(study: Study, without_excluded: bool) -> QuerySet[Participant]:
    people = study.participants.filter(withdrawn_at=None)
    return people.filter(excluded_for="") if without_excluded else people


def load_answers(study: Study, questionnaire: Questionnaire, without_excluded: bool) -> Answered:
    people = respondents(study, without_excluded)
    given = AnswerSet.objects.filter(participant__in=people, questionnaire=questionnaire.name)
    fields = ("pk", "participant", "arm", "answers", "call")
    rows = sorted(stored_rows(given.order_by().values_list(*fields)))
    names = dict(study.arms.values_list("pk", "name"))
    if questionnaire.after in ("call", "block"):
        arms = np.array([names[row[2]] for row in rows], dtype=str)
    else:
        orders = dict(people.values_list("pk", "arm_order"))
        arms = np.array([only_arm(study.plan, orders.get(row[1])) for row in rows], dtype=str)
    by_arm = {name: arms == name for name in (*names.values(), "")}
    return Answered(
        questionnaire,
        np.array([row[1] for row in rows], dtype=int),
        [row[4] for row in rows],
        {name: own for name, own in by_arm.items() if own.any()},
        scoring.as_table(questionnaire, loads(f"[{','.join(row[3] for row in rows)}]")),
    )


def scores_in(answered: Answered) -> list[Score]:
    found, questionnaire = [], answered.questionnaire
    for subscale, places in questionnaire.subscales.items():
        points = scoring.points_of(questionnaire, answered.table, subscale)
        scores = scoring.scores_from(questionnaire, points, subscale)
        arms = [
            arm_score(name, answered.participants[rows], scores[rows], points[rows])
            for name, own in answered.arms.items()
            if (rows := own & ~np.isnan(scores)).any()
        ]
        pooled = alpha(points, answered.participants)
        found.append(
            Score(questionnaire, subscale, len(places), pooled.value, pooled.low, pooled.high, arms)
        )
    return found
