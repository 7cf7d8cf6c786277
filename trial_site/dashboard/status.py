"""A study's counts, for the `status` command."""

from typing import Any

from django.db.models import Count, Max, Q

from dialogue import behaviour
from trial_site.calls.hold import calls_by_version, hold_of
from trial_site.calls.models import COUNTED_STAGES, FAULTS, Call, Stage, ready_to_learn
from trial_site.learning.mending import mending_notice
from trial_site.learning.versions import out_of_rotation
from trial_site.studies.models import Learner, Study

COUNTS = (
    "calls",
    "asked",
    "learned",
    "pending",
    "waiting",
    "open",
    "faults",
    "failed",
    "set_aside",
)


def study_status(study: Study) -> dict[str, Any]:
    conditions = {
        "calls": Q(stage__in=COUNTED_STAGES),
        "asked": Q(verdict__asked=True),
        "learned": Q(stage=Stage.LEARNED),
        "pending": Q(stage=Stage.ENDED) | ready_to_learn(),
        "waiting": Q(stage=Stage.JUDGED) & ~ready_to_learn(),
        "open": Q(stage=Stage.OPEN),
        "faults": Q(stage=Stage.UNUSED, end_reason__in=FAULTS),
        "failed": Q(stage=Stage.FAILED),
        "set_aside": Q(stage=Stage.SET_ASIDE),
    }
    calls = Call.objects.filter(learner__arm__study=study).order_by()
    counts = {name: Count("pk", filter=conditions[name]) for name in COUNTS}
    by_learner: dict[int, Any] = {
        row["learner"]: row for row in calls.values("learner").annotate(**counts)
    }
    damage = out_of_rotation(study)
    learners: list[dict[str, Any]] = [
        {"arm": learner.arm.name, "number": learner.number, "version": learner.version}
        | {name: by_learner.get(learner.pk, {}).get(name, 0) for name in COUNTS}
        | {"damage": damage.get(learner.pk)}
        for learner in Learner.objects.filter(arm__study=study)
        .select_related("arm")
        .annotate(version=Max("versions__number"))
        .order_by("pk")
    ]
    end_reasons: dict[str, dict[str, int]] = {}
    ended = calls.exclude(stage=Stage.OPEN).values_list("learner__arm__name", "end_reason")
    for arm, reason, count in ended.annotate(count=Count("pk")):
        end_reasons.setdefault(arm, {})[reason] = count
    totals = {name: sum(learner[name] for learner in learners) for name in COUNTS}
    status = {"study": study.slug, **totals, "learners": learners, "end_reasons": end_reasons}
    hold = hold_of(study)
    status |= {
        "state": study.effective_state,
        "hold": hold and hold.text,
        "notice": mending_notice(study) or None,
        "behaviour_version": behaviour.VERSION,
        "calls_by_behaviour_version": calls_by_version(study),
    }
    rehearsal = Study.objects.filter(original=study).first()
    return status | ({"rehearsal": study_status(rehearsal)} if rehearsal else {})
