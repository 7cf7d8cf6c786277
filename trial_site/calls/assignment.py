"""Which learner takes the next call."""

import random
from dataclasses import dataclass

from django.db.models import Count, Q

from trial_site.calls.models import COUNTED_STAGES, Call, Stage, ready_to_learn
from trial_site.studies.models import Learner, Study

# Where learners take one call at a time, none gets further ahead of another in its arm.
_MOST_AHEAD = 2


@dataclass(frozen=True)
class Fill:
    """A learner's calls in the study's present phase."""

    learner: Learner
    # Zero is no limit.
    quota: int
    counted: int
    open: int

    @property
    def used(self) -> int:
        return self.counted + self.open


def fills(study: Study) -> list[Fill]:
    learners = list(Learner.objects.filter(arm__study=study).select_related("arm"))
    calls = Call.objects.filter(learner__in=learners).order_by()
    rows = calls.values_list("learner", "evaluation", "stage").annotate(count=Count("*"))
    counts = {(pk, stage): n for pk, evaluation, stage, n in rows if evaluation == study.evaluating}
    return [
        Fill(
            learner,
            study.plan.evaluation_quota if study.evaluating else learner.arm.quota,
            sum(counts.get((learner.pk, stage), 0) for stage in COUNTED_STAGES),
            counts.get((learner.pk, Stage.OPEN), 0),
        )
        for learner in learners
    ]


def free_learners(study: Study) -> list[Learner]:
    """Those that can take a call now, the least filled first and equals in random order."""
    every = fills(study)
    wanting = [each for each in every if not each.quota or each.used < each.quota] or every
    unlearned = Call.objects.filter(stage__in=(Stage.OPEN, Stage.ENDED, Stage.JUDGED))
    if study.evaluating:
        # A policy is frozen once its last training call is in.
        busy = set(unlearned.filter(evaluation=False).values_list("learner", flat=True))
        wanting = [each for each in wanting if each.learner.pk not in busy]
    elif study.plan.one_call_at_a_time:
        # A call that waits for its rating blocks no other.
        at_work = unlearned.filter(~Q(stage=Stage.JUDGED) | ready_to_learn())
        busy = set(at_work.values_list("learner", flat=True))
        last = {
            each.learner.arm_id: each.counted for each in sorted(every, key=lambda e: -e.counted)
        }
        wanting = [
            each
            for each in wanting
            if each.learner.pk not in busy and each.used < last[each.learner.arm_id] + _MOST_AHEAD
        ]
    by_share = all(each.quota for each in every)
    wanting.sort(key=lambda each: (each.used / (each.quota if by_share else 1), random.random()))
    return [each.learner for each in wanting]
