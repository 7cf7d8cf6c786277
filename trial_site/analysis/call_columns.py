"""A study's calls as columns of numbers, from which every figure is computed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from trial_site.analysis.call_facts import load_facts
from trial_site.analysis.counting import CallColumns, Setting, beside_calls, counted_calls
from trial_site.analysis.questionnaires import Answered, load_answers
from trial_site.questionnaires import scoring
from trial_site.studies.blocks import calls_in_block
from trial_site.studies.models import Learner, Study
from trial_site.studies.outcomes import measures_of, score_key

_WORDS = ("end_reason", "scorer", "scenario", "agent_version")


def load_columns(study: Study, without_excluded: bool = False, outcome: str = "") -> CallColumns:
    """Of the questionnaires, which are slow to read, only one that holds `outcome` or the main."""
    wanted = outcome or study.plan.main_outcome
    answered = [
        load_answers(study, each, without_excluded=False)
        for each in study.plan.questionnaires
        if any(score_key(each, subscale) == wanted for subscale in each.subscales)
    ]
    counted = columns_of(study, load_facts(study, with_ids=bool(answered)), answered)
    return counted.kept() if without_excluded else counted


def columns_of(
    study: Study, facts: dict[str, Sequence[Any]], answered: Iterable[Answered]
) -> CallColumns:
    columns = {
        name: np.array(each, dtype=str if name in _WORDS else float)
        for name, each in facts.items()
        if name != "call"
    }
    measures = measures_of(study.plan)
    for each in answered:
        questionnaire = each.questionnaire
        by_caller = questionnaire.after == "study"
        keys = each.participants.tolist() if by_caller else each.calls
        for subscale in questionnaire.subscales:
            if measure := measures.get(score_key(questionnaire, subscale)):
                points = scoring.points_of(questionnaire, each.table, subscale)
                scores = scoring.scores_from(questionnaire, points, subscale)
                wanted = facts["caller" if by_caller else "call"]
                columns[measure.fact] = beside_calls(wanted, keys, scores)
    arms: dict[str, list[int]] = {}
    learning = set()
    for learner in Learner.objects.filter(arm__study=study).select_related("arm"):
        arms.setdefault(learner.arm.name, []).append(learner.pk)
        learning |= {learner.arm.name} if learner.arm.learns else set()
    loaded = {key: each for key, each in measures.items() if each.fact in columns}
    setting = Setting(arms, sorted(learning), loaded, calls_in_block(study.plan))
    return counted_calls(columns, setting)
