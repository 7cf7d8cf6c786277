"""Objective success. All arms of a study share one scorer, and every score is kept."""

from collections.abc import Sequence
from functools import lru_cache

from django.apps import apps
from django.db import transaction
from pydantic import TypeAdapter

from dialogue.domains.goals import Goal
from dialogue.pipeline.objective import objective_success
from dialogue.scoring.notes import NoteFinding, NoteScorer
from dialogue.scoring.scenarios import ScenarioFinding, judge
from trial_site.calls.models import Call, EndReason, Note, Score, Turn
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned

# Raise one whenever it could find differently on the same record.
VERSIONS = {"acts": 1, "note": 1, "scenario": 1}
# Those that read the caller's note.
NOTED = ("note", "scenario")
_GOAL = TypeAdapter(Goal)


def goal_of(call: Call) -> Goal | None:
    return None if call.task.goal is None else _GOAL.validate_python(call.task.goal)


def score(call: Call, study: Study, turns: Sequence[Turn]) -> None:
    """Store its scores, and fill in the one that stands without saving the call."""
    if call.task.scenario:
        _keep_end_state(call, study)
        score_note(call, study)
    if not (goal := goal_of(call)):
        return
    if "agent" not in call.learner.arm.parts:
        # Whatever was on the screen could be read, even if its sound was cut off.
        given = [turn.given(in_full=study.plan.show_replies) for turn in turns]
        _keep(call, "acts", objective_success(Pinned(study).domain(), goal, given))
    if study.plan.scorer == "note":
        score_note(call, study)


def score_note(call: Call, study: Study) -> None:
    if call.task.scenario:
        if (success := scenario_finding(call, study).success) is not None:
            _keep(call, "scenario", success)
    elif finding := finding_on(call, study):
        _keep(call, "note", finding.success)


def _keep_end_state(call: Call, study: Study) -> None:
    """Once, while no tool call has yet been erased."""
    if (world := Pinned(study).world()) and not hasattr(call, "end_state"):
        uses = [each.as_use() for each in call.tool_calls.all()]
        matches = not world.differences(call.task.scenario, uses)
        apps.get_model("scenarios", "EndState").objects.create(call=call, matches=matches)


def scenario_finding(call: Call, study: Study) -> ScenarioFinding:
    entries = Note.objects.filter(call=call).values_list("entries", flat=True).first()
    matches = Call.objects.values_list("end_state__matches", flat=True).get(pk=call.pk)
    pinned = Pinned(study)
    return judge(pinned.scenarios()[call.task.scenario], matches, entries or {}, pinned.language())


def score_again(study: Study) -> tuple[int, int]:
    """With the present version of each call's scorer. How many were scored, and how many differ."""
    scorer, changes = study.plan.scorer, []
    calls = Call.objects.filter(learner__arm__study=study, scorer__startswith=f"{scorer}/")
    outdated = calls.exclude(scorer=f"{scorer}/{VERSIONS[scorer]}")
    for pk in list(outdated.values_list("pk", flat=True)):
        with transaction.atomic():
            if call := Call.objects.select_for_update().filter(pk=pk).first():
                before = call.objective_success
                score(call, study, list(call.turns.all()))
                call.save(update_fields=["objective_success", "scorer"])
                changes.append(call.objective_success != before)
    return len(changes), sum(changes)


def finding_on(call: Call, study: Study) -> NoteFinding | None:
    """What its note got right, as it stands. None without a task."""
    entries = Note.objects.filter(call=call).values_list("entries", flat=True).first()
    if not (goal := goal_of(call)):
        return None
    return _note_scorer(study.components["domain"], study).judge(goal, entries or {})


def success_to_learn_from(call: Call) -> bool | None:
    """The first that it was given, so that a rebuild learns the same. Never a note's."""
    by_acts = call.scores.exclude(scorer__in=NOTED).order_by("pk")
    return by_acts.values_list("success", flat=True).first()


def _keep(call: Call, scorer: str, success: bool) -> None:
    success &= call.end_reason != EndReason.ARM_FAILURE
    kept, _ = Score.objects.update_or_create(
        call=call, scorer=scorer, version=VERSIONS[scorer], defaults={"success": success}
    )
    call.objective_success, call.scorer = success, str(kept)


@lru_cache(maxsize=8)
def _note_scorer(digest: str, study: Study) -> NoteScorer:
    return NoteScorer(Pinned(study).domain())
