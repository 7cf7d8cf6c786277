"""The Celery tasks. Each looks in the database for what is left to do."""

import errno
import logging
from collections.abc import Callable

from celery import shared_task
from django.db import OperationalError
from django.db.models import F

from trial_site.calls.ending import end_abandoned_calls
from trial_site.calls.models import Call, Stage, ready_to_learn
from trial_site.celery import wake
from trial_site.learning import steps
from trial_site.studies.pinned import Unavailable

_LOG = logging.getLogger(__name__)
_MAX_FAILURES = 3
# One learner's backlog yields to the others after this many calls.
_BATCH = 20


@shared_task(name="judge_call")
def judge_call(call_id: str) -> None:
    if call := Call.objects.filter(pk=call_id, stage=Stage.ENDED).first():
        _attempt(steps.judge, call)


@shared_task(name="learn_calls")
def learn_calls(learner_id: int) -> None:
    ready = Call.objects.filter(ready_to_learn(), learner=learner_id).order_by("ended_at")
    for call in ready[:_BATCH]:
        _attempt(steps.learn, call)


@shared_task(name="sweep")
def sweep() -> None:
    """Find what no message announces: abandoned calls, expired questions, and lost messages."""
    end_abandoned_calls()
    for call_id in Call.objects.filter(stage=Stage.ENDED).values_list("pk", flat=True)[:_BATCH]:
        wake("judge_call", str(call_id))
    ready = Call.objects.filter(ready_to_learn()).order_by()
    for learner_id in ready.values_list("learner", flat=True).distinct():
        wake("learn_calls", learner_id)


def _attempt(step: Callable[[Call], None], call: Call) -> None:
    """A call that keeps failing is set aside. Trouble that is not its own only delays it."""
    try:
        step(call)
    except Exception as error:
        disk_full = isinstance(error, OSError) and error.errno == errno.ENOSPC
        if disk_full or isinstance(error, Unavailable | OperationalError):
            _LOG.warning("Call %s must wait: %s", call.pk, error)
            return
        _LOG.exception("Could not %s call %s", step.__name__, call.pk)
        failed = Call.objects.filter(pk=call.pk, stage=call.stage)
        failed.update(failures=F("failures") + 1, last_error=repr(error))
        failed.filter(failures__gte=_MAX_FAILURES).update(stage=Stage.SET_ASIDE)
