"""Whether a caller is asked to rate a call, and taking their answer."""

import time
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from trial_site.calls.models import COUNTED_STAGES, Call, Rating, Stage, questions_expired_before
from trial_site.celery import wake

_POLL_SECS = 0.04


def await_verdict(call: Call) -> None:
    """Wait until the call is judged. If that takes too long, the question is put anyway."""
    unjudged = Call.objects.filter(pk=call.pk, stage=Stage.ENDED)
    if call.ended_at is None:
        return
    deadline = call.ended_at + timedelta(seconds=settings.VERDICT_WAIT_SECS)
    while unjudged.exists():
        if timezone.now() >= deadline:
            unjudged.filter(ended_at__gte=questions_expired_before()).update(timed_out=True)
            return
        # With PostgreSQL, a crowd that hangs up together must not hold the whole pool.
        if connection.vendor == "postgresql" and not connection.in_atomic_block:
            connection.close()
        time.sleep(_POLL_SECS)


def question_stands(call: Call) -> bool:
    put = Q(verdict__asked=True) | Q(spot_check=True) | Q(timed_out=True)
    return Call.objects.filter(
        put,
        pk=call.pk,
        stage__in=COUNTED_STAGES,
        rating=None,
        ended_at__gte=questions_expired_before(),
    ).exists()


def may_be_asked(call: Call) -> bool:
    """Whether to show the question now, once the verdict has had its time."""
    if not call.spot_check:
        await_verdict(call)
    return question_stands(call)


@transaction.atomic
def take_rating(
    call: Call, success: bool, quality: int | None = None, answers: dict[str, str] | None = None
) -> None:
    """The first answer to a standing question counts, and no other."""
    if Call.objects.select_for_update().filter(pk=call.pk).first() and question_stands(call):
        Rating.objects.create(call=call, success=success, quality=quality, answers=answers or {})
        wake("learn_calls", call.learner_id)
