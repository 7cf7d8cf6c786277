"""Who a browser is in a study, and which task they have."""

from dataclasses import asdict
from random import Random

from django.contrib.sessions.backends.base import SessionBase
from django.db import transaction
from django.db.models import QuerySet

from dialogue.goals import draw_goal
from dialogue.tasks import task_text
from trial_site.calls.models import COUNTED_STAGES, Call
from trial_site.studies.models import Participant, Study, Task
from trial_site.studies.pinned import Pinned

_SESSION_KEY = "participants"


def _pseudonyms(session: SessionBase) -> list[str]:
    return session.get(_SESSION_KEY, [])


def find_participant(study: Study, session: SessionBase) -> Participant | None:
    return study.participants.filter(pseudonym__in=_pseudonyms(session)).first()


def own_calls(session: SessionBase) -> QuerySet[Call]:
    """The only calls that this browser may reach, by page or by socket."""
    own = Call.objects.filter(participant__pseudonym__in=_pseudonyms(session))
    return own.select_related("participant__study")


def join(study: Study, session: SessionBase) -> Participant:
    participant = study.participants.create()
    session[_SESSION_KEY] = [*_pseudonyms(session), participant.pseudonym]
    return participant


def current_task(participant: Participant) -> Task:
    domain = Pinned(participant.study).domain()
    with transaction.atomic():
        last = participant.tasks.order_by("number").last()
        if last and not last.calls.filter(stage__in=COUNTED_STAGES).exists():
            return last
        number = last.number + 1 if last else 1
        goal = draw_goal(domain, Random(f"{participant.pseudonym}/{number}"))
        return participant.tasks.create(
            number=number, goal=asdict(goal), steps=task_text(domain, goal, Random())
        )
