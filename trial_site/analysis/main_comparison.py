"""The one comparison that a study states before it opens, and its result."""

import re
from collections.abc import Container
from dataclasses import dataclass

from django.db.models import Count

from trial_site.analysis.counting import VERSION, CallColumns
from trial_site.analysis.results import Findings, Stated
from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.studies.costs import counted, listed
from trial_site.studies.measure import Measure
from trial_site.studies.models import Learner, Study
from trial_site.studies.outcomes import main_measure
from trial_site.studies.plan_settings import StudyPlan

# A preregistration's analysis ends so. Those that were locked under version 1 name none.
VERSION_IN_WORDS = f"This is version {VERSION} of Callroom's analysis."
_LOCKED_VERSION = re.compile(r"version (\d+) of Callroom's analysis\.\n\nFingerprint\n\n[^\n]*\n$")


@dataclass(frozen=True)
class MainComparison(Stated):
    measure: Measure

    @staticmethod
    def of(plan: StudyPlan, learning: Container[str]) -> "MainComparison | None":
        """None with one arm, or where the calls have no end. `learning` has arms' names."""
        evaluation = plan.main_phase == "evaluation"
        baseline, *arms = (arm.label for arm in plan.compared_arms)
        last = {
            arm.label: plan.last_call or plan.size_of(arm, evaluation)[1]
            for arm in plan.compared_arms
        }
        if not (arms and all(last.values())):
            return None
        # Later calls are better ones, so arms that learn are compared over the same range.
        shortest = min((end for name, end in last.items() if name in learning), default=0)
        last = {name: shortest if name in learning else end for name, end in last.items()}
        measure = main_measure(plan)
        return MainComparison(
            measure.key, evaluation, baseline, tuple(arms), plan.first_call, last, measure
        )

    @property
    def in_words(self) -> str:
        ends = dict.fromkeys(self.last.values())
        each = listed(f"{end:,} in {name}" for name, end in self.last.items())
        last = each if len(ends) > 1 else f"{next(iter(ends)):,}"
        return (
            f"{self.measure.name} of {listed(self.arms)} against {self.baseline}, "
            f"over each learner's {'evaluation ' * self.evaluation}calls {self.first:,} to {last}"
        )


@dataclass(frozen=True)
class MainResult(Findings):
    stated: MainComparison
    # Of the analysis that was preregistered.
    locked_version: int
    is_closed: bool

    @property
    def is_over(self) -> bool:
        return self.is_final or self.is_closed

    @property
    def comparison(self) -> MainComparison:
        return self.stated

    @property
    def standing(self) -> str:
        if self.is_final:
            return "All the planned calls are in."
        lacks = (f"{counted(n, 'call')} in {name}" for name, n in self.lacking.items() if n)
        words = (
            f"The main comparison {'still ' * (not self.is_closed)}lacks {listed(lacks)}. So its "
            "interval is wider, to hold however often it is looked at and whenever the study stops."
        )
        if learning := [name for name in self.changing if self.lacking[name]]:
            words += (
                f" An arm that learns may yet change, so it also allows for any result in the "
                f"missing calls of {listed(learning)}."
            )
        return words


def main_comparison_of(study: Study) -> MainComparison | None:
    """A study that was opened without one has none. A draft's is the one that it would lock."""
    real = study.original or study
    if not (real.preregistered_at or real.state == Study.State.DRAFT):
        return None
    return planned_comparison(study)


def planned_comparison(study: Study) -> MainComparison | None:
    """The one that is locked must be the one that is analysed."""
    learning = study.arms.filter(learns=True).values_list("name", flat=True)
    return MainComparison.of(study.plan, set(learning))


def locked_version(study: Study) -> int:
    if not (text := (study.original or study).preregistration):
        return VERSION
    return int(named[1]) if (named := _LOCKED_VERSION.search(text)) else 1


def main_result(study: Study, calls: CallColumns) -> MainResult | None:
    if not (main := main_comparison_of(study)):
        return None
    return MainResult(main, calls, locked_version(study), study.state == Study.State.CLOSED)


def stopped_short(study: Study) -> int:
    """How many planned calls can no longer come: of the main comparison, or else of the quota."""
    main, plan = main_comparison_of(study), study.plan
    evaluation = main.evaluation if main else study.evaluating
    if not (study.state == Study.State.CLOSED or study.evaluating > evaluation):
        return 0
    learners = Learner.objects.filter(arm__study=study).select_related("arm")
    calls = Call.objects.filter(
        learner__in=learners, evaluation=evaluation, stage__in=COUNTED_STAGES
    ).filter(participant__excluded_for="", participant__withdrawn_at=None)
    made, lacking = dict(calls.order_by().values_list("learner").annotate(Count("pk"))), 0
    for learner in learners:
        quota = plan.evaluation_quota if evaluation else learner.arm.quota
        first, last = (main.first, main.last.get(learner.arm.name, 0)) if main else (1, quota)
        lacking += max(0, last - max(first - 1, made.get(learner.pk, 0)))
    return lacking
