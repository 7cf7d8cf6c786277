"""Whether a caller is asked to rate a call, and taking their answer."""

import time
from datetime import timedelta

from django.conf import settings
from django.db import transaction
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
    await_verdict(call)
    return question_stands(call)


@transaction.atomic
def take_rating(call: Call, success: bool) -> None:
    """The first answer to a standing question counts, and no other."""
    if question_stands(call):
        Rating.objects.create(call=call, success=success)
        wake("learn_calls", call.learner_id)
