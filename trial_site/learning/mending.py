"""Learners that began with `shared_gp`'s retired design: telling their owner, and mending them.

Version 0 holds a learner's design. To mend it is to replace that version and replay the same log.
"""

from contextlib import suppress
from dataclasses import replace

from django.db.models import Min
from django.utils import timezone

from callroom.learner import LearnerParts
from callroom.parts.saved_policies import SavedPolicy
from dialogue.errors import InputError
from policy.shared_gp import SharedGP, is_retired
from trial_site.calls.models import Call, Stage, Turn
from trial_site.learning import versions
from trial_site.learning.first_version import first_learner
from trial_site.learning.models import ModelVersion
from trial_site.learning.rebuilding import load_start, want_rebuild
from trial_site.learning.records import record_of
from trial_site.learning.replaying import replay, updates_in
from trial_site.store.database import one_at_a_time, snapshot
from trial_site.studies.models import Learner, Study, StudyArm
from trial_site.studies.pinned import Pinned, Unavailable

_TEACHING = (Stage.ENDED, Stage.JUDGED, Stage.LEARNED, Stage.SET_ASIDE)
_FAULT = (
    "began with an earlier design of shared_gp, which can get worse as it learns from callers "
    "who are unlike the simulated ones."
)


def to_mend(study: Study) -> list[Learner]:
    """A policy that never learns has no such fault."""
    firsts = ModelVersion.objects.filter(
        number=0, learner__arm__study=study, learner__arm__learns=True
    )
    found = []
    for first in firsts.select_related("learner").order_by("learner"):
        # A damaged file has a notice of its own.
        with suppress(Unavailable):
            found += [first.learner] * versions.holds_retired_design(first.file)
    return found


def mending_notice(study: Study) -> str:
    """For the study's owner, or "" if no learner has the fault."""
    if not (learners := to_mend(study)):
        return ""
    which = "1 learner" if len(learners) == 1 else f"{len(learners)} learners"
    advice = (
        f"Run `callroom rebuild {study} --mend` to teach the mended design the same calls. "
        "Later callers then meet another policy, and the study's report says so."
    )
    if study.evaluating:
        advice = _frozen(study)
    return f"{which} {_FAULT} {advice}"


def _frozen(study: Study) -> str:
    return (
        "Evaluation has begun, so the policies stay as they were evaluated. "
        f"`callroom export_policy {study} --mend --out FILE` teaches the mended design the same "
        "calls, and leaves the study as it is."
    )


def mending_statement(arm: StudyArm) -> str:
    """For the methods of a report, or "" if no caller met the arm before it was mended."""
    firsts = ModelVersion.objects.filter(learner__arm=arm, number=0)
    when = firsts.aggregate(first=Min("mended_at"))["first"]
    calls = when and Call.objects.filter(learner__arm=arm, started_at__lt=when).count()
    if not calls:
        return ""
    return (
        f"On {when:%Y-%m-%d}, after {calls:,} of its calls, the learners of the arm '{arm.name}' "
        "were rebuilt from those calls with a later design of their policy."
    )


def mend(learner: Learner) -> None:
    """The rebuild that this asks for does the rest. Until then, calls go on as they were."""
    _refuse_if_evaluating(learner)
    start = _mended_start(learner)
    assert isinstance(start.policy, SharedGP)
    _complete_features(learner, start.policy)
    with one_at_a_time():
        _refuse_if_evaluating(learner)
        want_rebuild([learner.pk])
        learner.versions.filter(number=0).update(mended_at=timezone.now())
        versions.replace_file(learner.versions.get(number=0), start.to_bytes())


def _complete_features(learner: Learner, policy: SharedGP) -> None:
    """Append what the mended design needs, so that no later replay rests on later code."""
    calls = Call.objects.filter(learner=learner, evaluation=False, stage__in=_TEACHING)
    for pk in list(calls.values_list("pk", flat=True)):
        with one_at_a_time():
            # Its caller may have withdrawn since.
            if call := calls.filter(pk=pk).first():
                turns = list(call.turns.all())
                for turn, row in zip(turns, policy.rows_of(record_of(call).episode), strict=True):
                    turn.policy_features = row.tolist()
                Turn.objects.bulk_update(turns, ["policy_features"])


def _refuse_if_evaluating(learner: Learner) -> None:
    if (study := Study.objects.get(arms__learners=learner)).evaluating:
        raise InputError(f"{learner} was not mended. {_frozen(study)}")


def mended_policy_of(learner: Learner) -> SavedPolicy:
    """It changes nothing in the study."""
    arm, start = learner.arm, _mended_start(learner)
    with snapshot():
        policy = replay(start, updates_in(learner), rework=True).learner.policy
    assert policy
    return SavedPolicy.of(arm.choices["policy"], Pinned(arm.study).domain(), policy)


def _mended_start(learner: Learner) -> LearnerParts:
    """The reward stays as it began."""
    arm = learner.arm
    if (saved := Pinned(arm.study).starting_policy(arm)) and is_retired(saved.arrays):
        raise InputError(
            f"{learner} cannot be mended, since it began from a saved policy whose calls are not "
            "in this study. Make that policy again, with `export_policy --mend` or `simulate "
            "--save`, and start a new study from it."
        )
    return replace(load_start(learner), policy=first_learner(arm).policy)
