"""Which scenario a worker gets next, so that every arm has the same ones equally often."""

from collections import Counter
from random import Random

from django.db.models import Count, Q

from dialogue.worlds.scenarios import Scenario
from trial_site.calls.models import COUNTED_STAGES, Call, Stage
from trial_site.studies.blocks import next_arm
from trial_site.studies.models import Learner, Participant, Study, Task
from trial_site.studies.pinned import Pinned, Unavailable
from trial_site.studies.presence import places_lapsed_before

# By arm and scenario. The arm is None for a task whose call may go to any.
_Uses = Counter[tuple[str | None, str]]


def next_scenario(participant: Participant) -> Scenario:
    """The one that their arm has had least, and of those the one that other arms have had most.

    It goes by the calls that count, so a scenario that was lost with its worker is dealt again.
    """
    study, arm = participant.study, next_arm(participant)
    met = set(participant.tasks.values_list("scenario", flat=True))
    scenarios = list(Pinned(study).scenarios().values())
    Random(study.created_at.timestamp()).shuffle(scenarios)
    if not (unmet := [each for each in scenarios if each.id not in met]):
        raise Unavailable("This worker has met every scenario.")
    uses, in_all = _made(study) + _in_hand(study), Counter[str]()
    for (_, scenario), count in uses.items():
        in_all[scenario] += count
    if arm:
        return min(unmet, key=lambda each: (uses[arm, each.id], -in_all[each.id]))
    # Each goes round all the arms before the next is begun.
    arms = len(study.plan.arms)
    return min(unmet, key=lambda each: (in_all[each.id] // arms, -in_all[each.id]))


def learner_for(task: Task, free: list[Learner]) -> Learner:
    """Where any arm may take the call, the one whose calls this scenario has the least share of."""
    if not task.scenario or len({each.arm_id for each in free}) == 1:
        return free[0]
    uses, sizes = _made(task.participant.study), Counter[str | None]()
    for (arm, _), count in uses.items():
        sizes[arm] += count
    return min(free, key=lambda e: uses[e.arm.name, task.scenario] / (sizes[e.arm.name] or 1))


def _made(study: Study) -> _Uses:
    calls = Call.objects.filter(
        participant__study=study,
        participant__excluded_for="",
        evaluation=study.evaluating,
        stage__in=(Stage.OPEN, *COUNTED_STAGES),
    )
    rows = calls.order_by().values_list("learner__arm__name", "task__scenario")
    return Counter({(arm, scenario): count for arm, scenario, count in rows.annotate(n=Count("*"))})


def _in_hand(study: Study) -> _Uses:
    """Cards that workers are still reading."""
    at_work = study.participants.filter(outcome="", last_seen_at__gte=places_lapsed_before())
    used = Call.objects.filter(Q(credited=True) | Q(stage=Stage.OPEN), participant__in=at_work)
    tasks = Task.objects.filter(participant__in=at_work).exclude(pk__in=used.values("task"))
    found = _Uses()
    for task in tasks.select_related("participant"):
        task.participant.study = study
        found[next_arm(task.participant), task.scenario] += 1
    return found
