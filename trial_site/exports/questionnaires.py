"""A table for each questionnaire, in every format of export, and a codebook for them all."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

from trial_site.calls.models import AnswerSet
from trial_site.calls.questionnaires import only_arm
from trial_site.exports.folder import Folder
from trial_site.exports.selection import Selection, status_of
from trial_site.questionnaires import scoring
from trial_site.questionnaires.definition import FACTS, Item, Questionnaire
from trial_site.store.spreadsheets import row_writer
from trial_site.studies.models import Participant, Study

CONTENTS = (
    "`questionnaires/` has a CSV file for each, with a row for each time that it was filled in. "
    "`call` is the call that it is about, or the last of its block. `arm` is empty where it is "
    "about no one arm. Answers stand as they were given; only the `score_` columns have reversed "
    "questions turned round. A skipped question counts as the mean of the others in its score, "
    "and a score is empty if over half were skipped. `codebook.csv` describes each column."
)
_BATCH = 2000


def write_questionnaires(folder: Folder, study: Study, selection: Selection) -> None:
    if not (questionnaires := study.plan.questionnaires):
        return
    studies, taken = selection.studies(study), selection.participants(study)
    for questionnaire in questionnaires:
        places = _places(questionnaire, selection)
        with folder.text(f"questionnaires/{questionnaire.name}.csv") as file:
            write = row_writer(file)
            names = (questionnaire.items[place].name for place in places)
            write([*FACTS, *(f"score_{name}" for name in questionnaire.subscales), *names])
            for row in _rows(studies, questionnaire, selection, taken):
                write(row)
    with folder.text("codebook.csv") as file:
        write = row_writer(file)
        write(("questionnaire", "column", "text", "kind", "values", "reversed", "scores", "passes"))
        for questionnaire in questionnaires:
            for place in _places(questionnaire, selection):
                write(_described(questionnaire, place, questionnaire.items[place]))


def _places(questionnaire: Questionnaire, selection: Selection) -> list[int]:
    """Free text may identify its writer and cannot be redacted, so it is not for publication."""
    hidden = "text" if selection.for_publication else None
    return [place for place, item in enumerate(questionnaire.items) if item.kind != hidden]


def _rows(
    studies: Iterable[Study],
    questionnaire: Questionnaire,
    selection: Selection,
    taken: dict[int, Participant],
) -> Iterator[list[object]]:
    given = AnswerSet.objects.filter(
        participant__study__in=studies, questionnaire=questionnaire.name
    )
    fields = ("participant", "arm__name", "call", "created_at", "answers")
    stream = given.order_by("pk").values_list(*fields).iterator(_BATCH)
    places = _places(questionnaire, selection)
    while batch := list(islice(stream, _BATCH)):
        table = scoring.as_table(questionnaire, [row[-1] for row in batch])
        scores = [
            scoring.scores_from(questionnaire, scoring.points_of(questionnaire, table, name), name)
            .round(6)
            .tolist()
            for name in questionnaire.subscales
        ]
        for (pk, arm, call, at, answers), *own in zip(batch, *scores, strict=True):
            if not (who := taken.get(pk)):
                continue
            arm = arm or only_arm(who.study.plan, who.arm_order)
            # Answers about no one arm are wanted with any of them.
            if selection.takes_day(at.date()) and (not arm or selection.takes_arm(arm)):
                yield [
                    *(who.pseudonym, status_of(who), who.is_bot or who.study.is_rehearsal),
                    *(arm, call, at.isoformat(timespec="milliseconds")),
                    len(questionnaire.checks_failed(answers)),
                    questionnaire.screens_out(answers),
                    *(None if math.isnan(score) else score for score in own),
                    *map(answers.__getitem__, places),
                ]


def _described(questionnaire: Questionnaire, place: int, item: Item) -> list[object]:
    values = (
        f"{answer}: {label}" if item.scale and label else str(answer)
        for answer, label in item.options.items()
    )
    limits = {"from": item.eligible_min, "up to": item.eligible_max}
    passes = [*map(str, item.passing), *(f"{w} {n:g}" for w, n in limits.items() if n is not None)]
    return [
        *(questionnaire.name, item.name, item.text),
        "attention check" if item.attention else "screening" if item.screens else item.kind,
        " | ".join(values),
        item.reversed,
        " | ".join(name for name, places in questionnaire.subscales.items() if place in places),
        " | ".join(passes),
    ]
