"""Which scenarios a worker gets, so that every arm has the same ones equally often."""

from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np
from django.db.models import Count, Q

from trial_site.calls.models import COUNTED_STAGES, Call, Stage
from trial_site.studies.blocks import arm_after
from trial_site.studies.models import Learner, Participant, Study, Task
from trial_site.studies.pinned import Pinned
from trial_site.studies.presence import places_lapsed_before

# By arm and scenario. The arm is None for a task whose call may go to any.
_Uses = Counter[tuple[str | None, str]]


def deal(participant: Participant) -> None:
    """All their tasks at once, since one at a time could leave only the wrong ones for the end.

    It goes by the calls that count and the tasks of those at work, so whatever was lost with a
    worker is dealt again.
    """
    study, scenarios = participant.study, Pinned(participant.study).scenarios()
    # After a restore, they may have only some.
    held = dict(participant.tasks.values_list("number", "scenario"))
    to_come = range(participant.credited_calls + 1, study.plan.calls_per_worker + 1)
    if not (numbers := [each for each in to_come if each not in held]):
        return
    ids = [each for each in scenarios if each not in held.values()]
    Random(study.created_at.timestamp()).shuffle(ids)
    arms = [arm_after(number - 1, participant.arm_order, study.plan) for number in numbers]
    chosen = choose(arms, ids, _made(study) + _in_hand(study), len(study.plan.arms))
    Task.objects.bulk_create(
        Task(
            participant=participant, number=number, scenario=each, steps=scenarios[each].paragraphs
        )
        for number, each in zip(numbers, chosen, strict=True)
    )


def choose(arms: Sequence[str | None], ids: list[str], uses: _Uses, arm_count: int) -> list[str]:
    """For each call, one that its arm has had least, and of those one that others have had most."""
    from scipy.optimize import linear_sum_assignment

    totals = Counter[str]()
    for (_, scenario), count in uses.items():
        totals[scenario] += count
    in_all = np.array([totals[each] for each in ids])
    own = {arm: np.array([uses[arm, each] for each in ids]) for arm in set(arms)}
    # With no arm yet, each goes round all the arms before the next is begun.
    own[None] = in_all // arm_count
    # Equals come in one order, so that a scenario has the same place in each arm.
    order = np.outer(range(len(arms), 0, -1), range(len(ids))) / (len(arms) ** 2 * len(ids))
    weight = len(arms) * (np.ptp(in_all) + 1) + 1
    costs = weight * np.array([own[arm] for arm in arms]) - in_all + order
    return [ids[place] for place in linear_sum_assignment(costs)[1]]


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
    at_work = study.participants.filter(outcome="", last_seen_at__gte=places_lapsed_before())
    used = Call.objects.filter(Q(credited=True) | Q(stage=Stage.OPEN), participant__in=at_work)
    tasks = Task.objects.filter(participant__in=at_work).exclude(pk__in=used.values("task"))
    rows = tasks.values_list("participant__arm_order", "number", "scenario")
    return Counter((arm_after(number - 1, order, study.plan), each) for order, number, each in rows)
