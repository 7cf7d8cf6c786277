"""Ending a call, at once or when nobody resumes it."""

from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from pydantic import TypeAdapter

from dialogue.full_acts import SystemTurn
from dialogue.goals import Goal, objective_success
from trial_site.calls.models import FAULTS, Call, Stage
from trial_site.celery import wake
from trial_site.studies.pinned import Pinned, Unavailable

_GOAL, _SYSTEM_TURNS = TypeAdapter(Goal), TypeAdapter(list[SystemTurn])


@transaction.atomic
def end_call(call_id: UUID, reason: str = "", **only_if: Any) -> None:
    """End an open call that still meets `only_if`. With no reason, the one on its row stands."""
    call = Call.objects.select_for_update().filter(pk=call_id, stage=Stage.OPEN, **only_if).first()
    if call is None:
        return
    call.end_reason, call.ended_at, call.connection = reason or call.end_reason, timezone.now(), ""
    turns = _SYSTEM_TURNS.validate_python(list(call.turns.values_list("system_turn", flat=True)))
    # A cough makes a turn, but no exchange.
    if call.turns.exclude(heard=[]).exists() and call.end_reason not in FAULTS:
        domain = Pinned(call.participant.study).domain()
        goal = _GOAL.validate_python(call.task.goal)
        call.stage, call.objective_success = Stage.ENDED, objective_success(domain, goal, turns)
        wake("judge_call", str(call.pk))
    else:
        call.stage = Stage.UNUSED
    call.save()


def suspend_call(call_id: UUID, reason: str, **only_if: Any) -> None:
    """Note why the caller has gone. The call ends for that reason unless it is resumed."""
    calls = Call.objects.filter(pk=call_id, stage=Stage.OPEN, **only_if)
    calls.update(connection="", end_reason=reason, last_seen_at=timezone.now())


def end_abandoned_calls() -> None:
    deadline = timezone.now() - timedelta(seconds=settings.RESUME_SECS)
    abandoned = Call.objects.filter(stage=Stage.OPEN, last_seen_at__lt=deadline)
    for call_id in list(abandoned.values_list("pk", flat=True)):
        # A study that has lost its domain must not hold up the others.
        with suppress(Unavailable):
            end_call(call_id, last_seen_at__lt=deadline)
