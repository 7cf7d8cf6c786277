"""Whether a caller is asked to rate a call, and taking their answer."""

import time
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from trial_site.calls.models import (
    RATED_STAGES,
    Call,
    LateAnswer,
    Rating,
    Stage,
    question_is_over,
    questions_expired_before,
)
from trial_site.calls.notes import in_time_for_note
from trial_site.celery import wake
from trial_site.web.priorities import out_of_turn

_POLL_SECS = 0.04
_PUT = Q(verdict__asked=True) | Q(spot_check=True) | Q(timed_out=True)


def await_verdict(call: Call) -> None:
    """Wait until the call is judged. If that takes too long, the question is put anyway."""
    unjudged = Call.objects.filter(pk=call.pk, stage=Stage.ENDED)
    if call.ended_at is None or not unjudged.exists():
        return
    deadline = call.ended_at + timedelta(seconds=settings.VERDICT_WAIT_SECS)
    with out_of_turn():
        while unjudged.exists():
            if timezone.now() >= deadline:
                unjudged.filter(ended_at__gte=questions_expired_before()).update(timed_out=True)
                return
            # With PostgreSQL, a crowd that hangs up together must not hold the whole pool.
            if connection.vendor == "postgresql" and not connection.in_atomic_block:
                connection.close()
            time.sleep(_POLL_SECS)


def question_stands(call: Call) -> bool:
    unrated = Call.objects.filter(_PUT, pk=call.pk, stage__in=RATED_STAGES, rating=None)
    return unrated.exclude(question_is_over()).exists()


def may_be_asked(call: Call) -> bool:
    """Whether to show the question now, once the note is done and the verdict has had its time."""
    if not call.spot_check:
        await_verdict(call)
    if call.scorer.startswith(("note/", "scenario/")):
        unshown = Call.objects.filter(in_time_for_note(), pk=call.pk, question_shown_at=None)
        unshown.update(question_shown_at=timezone.now())
    return question_stands(call)


@transaction.atomic
def take_rating(
    call: Call, success: bool, quality: int | None = None, answers: dict[str, str] | None = None
) -> bool:
    """Whether this answer is the one on record. Only the first is kept, and a late one apart."""
    given = {"success": success, "quality": quality, "answers": answers or {}}
    found = Call.objects.filter(pk=call.pk, stage__in=RATED_STAGES)
    if not (found.select_for_update().first() and found.filter(_PUT).exists()):
        return False
    first = Rating.objects.filter(call=call).values(*given).first()
    if kept := first or LateAnswer.objects.filter(call=call).values(*given).first():
        return kept == given
    if question_stands(call):
        Rating.objects.create(call=call, **given)
        wake("learn_calls", call.learner_id)
    else:
        LateAnswer.objects.create(call=call, **given)
    return True
