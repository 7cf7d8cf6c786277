"""The task that a participant has, which stands until a call of it counts."""

from dataclasses import asdict
from random import Random

from django.db import transaction
from django.db.models import F

from dialogue.domains.goals import VARIED_SHARE, draw_goal
from dialogue.domains.tasks import own_goal_text, task_text
from trial_site.calls.models import COUNTED_STAGES
from trial_site.live.seating import seat
from trial_site.scenarios.dealing import deal
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Participant, Task
from trial_site.studies.pinned import Pinned, Unavailable


def current_task(participant: Participant) -> Task:
    if participant.study.plan.has_scenarios:
        return _next_scenario(participant)
    domain = Pinned(participant.study).domain()
    seat(participant)
    with transaction.atomic():
        participant.locked()
        last = participant.tasks.order_by("number").last()
        if last and not last.calls.filter(stage__in=COUNTED_STAGES).exists():
            return last
        number = last.number + 1 if last else 1
        if not participant.study.plan.tasks:
            return participant.tasks.create(number=number, goal=None, steps=own_goal_text(domain))
        shared = f"{participant.study.created_at.timestamp()}/{participant.task_list}"
        source = participant.pseudonym if participant.task_list is None else shared
        rng = Random(f"{source}/{number}")
        goal = draw_goal(domain, rng, VARIED_SHARE * participant.study.plan.varied_wishes)
        steps = task_text(domain, goal, rng)
        return participant.tasks.create(number=number, goal=asdict(goal), steps=steps)


def _next_scenario(participant: Participant) -> Task:
    """Even a call that was lost spends one, since its worker may now know the answer."""
    seat(participant)
    due = participant.tasks.filter(number=F("participant__credited_calls") + 1)
    if task := due.first():
        return task
    with one_at_a_time():
        deal(participant.locked())
    if not (task := due.first()):
        raise Unavailable("This worker has met every scenario.")
    return task
