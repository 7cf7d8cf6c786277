"""The task that a participant has, which stands until a call of it counts."""

from dataclasses import asdict
from random import Random

from django.db import transaction

from dialogue.domains.goals import VARIED_SHARE, draw_goal
from dialogue.domains.tasks import own_goal_text, task_text
from trial_site.calls.models import COUNTED_STAGES
from trial_site.live.seating import seat
from trial_site.scenarios.dealing import next_scenario
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Participant, Task
from trial_site.studies.pinned import Pinned


def current_task(participant: Participant) -> Task:
    if participant.study.plan.has_scenarios:
        seat(participant)
        return _unspent(participant) or _deal(participant)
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


def _unspent(participant: Participant) -> Task | None:
    """Even a call that was lost spends a scenario, since its worker may now know the answer."""
    last = participant.tasks.order_by("number").last()
    return last if last and not last.calls.filter(credited=True).exists() else None


def _deal(participant: Participant) -> Task:
    with one_at_a_time():
        participant = participant.locked()
        if task := _unspent(participant):
            return task
        scenario, number = next_scenario(participant), participant.tasks.count() + 1
        return participant.tasks.create(
            number=number, scenario=scenario.id, steps=scenario.paragraphs
        )
