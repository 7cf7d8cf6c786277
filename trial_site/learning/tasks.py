"""The Celery tasks that judge and learn. Each looks in the database for what is left to do."""

import errno
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from celery import shared_task
from django.db.models import F

from callroom.parts.registry import Choice
from dialogue.errors import InputError, Outage, PartFailure
from trial_site.calls.model_use import is_over_budget
from trial_site.calls.models import Call, Stage, ready_to_learn
from trial_site.celery import wake
from trial_site.learning import rebuilding, sending, steps, versions
from trial_site.learning.models import ModelVersion
from trial_site.recordings.models import AWAITS_TURNS
from trial_site.store.database import OUTAGES
from trial_site.studies.models import Learner
from trial_site.studies.pinned import Unavailable

_LOG = logging.getLogger(__name__)
_MAX_FAILURES = 3
# One learner's backlog yields to the others after this many calls.
_BATCH = 20
# The sweep asks every two seconds, which an endpoint in trouble should not have to bear.
_QUIET_SECS, _QUIET_UNTIL = 30, dict[int, float]()
_UNSENT_UNTIL = dict[int, float]()
_CALLS = Call.objects.select_related("participant", "learner__arm__study")


@shared_task(name="judge_call")
def judge_call(call_id: str) -> None:
    with suppress(*OUTAGES):
        if call := _CALLS.filter(~AWAITS_TURNS, pk=call_id, stage=Stage.ENDED).first():
            if "endpoint" in call.learner.arm.choices.get("reward", Choice("")).options:
                wake("judge_at_endpoint", call_id)
            else:
                _attempt(steps.judge, call)


@shared_task(name="judge_at_endpoint")
def judge_at_endpoint(call_id: str) -> None:
    with suppress(*OUTAGES):
        call = _CALLS.filter(pk=call_id, stage=Stage.ENDED).first()
        if not call or is_over_budget(call.learner.arm.study):
            return
        if time.monotonic() >= _QUIET_UNTIL.get(arm := call.learner.arm_id, 0) and not _attempt(
            steps.judge, call
        ):
            _QUIET_UNTIL[arm] = time.monotonic() + _QUIET_SECS


@shared_task(name="learn_calls")
def learn_calls(learner_id: int) -> None:
    """A worker that is overtaken leaves the learner to the other, so calls stay in order."""
    with suppress(steps.Overtaken, *OUTAGES):
        if stale := Learner.stale().filter(pk=learner_id).first():
            try:
                rebuilding.rebuild(stale)
            except (InputError, OSError) as error:
                _LOG.warning("The rebuild of %s must wait: %s", stale, error)
                return
        ready = _CALLS.filter(ready_to_learn(), stage=Stage.JUDGED).select_related("verdict")
        calls = list(
            ready.filter(learner=learner_id, evaluation=False).order_by("ended_at")[:_BATCH]
        )
        learned = [_attempt(steps.learn, call) for call in calls]
        if sum(learned) == _BATCH:
            wake("learn_calls", learner_id)


@shared_task(name="send_rewards")
def send_rewards(learner_id: int) -> None:
    with suppress(*OUTAGES):
        is_quiet = time.monotonic() < _UNSENT_UNTIL.get(learner_id, 0)
        if not (is_quiet or sending.send_due(learner_id)):
            _UNSENT_UNTIL[learner_id] = time.monotonic() + _QUIET_SECS


def wake_learners() -> None:
    for learner_id in sending.sendable().values_list("learner", flat=True).distinct():
        wake("send_rewards", learner_id)
    unjudged = Call.objects.filter(~AWAITS_TURNS, stage=Stage.ENDED).order_by("-ended_at")
    for call_id in unjudged.values_list("pk", flat=True)[: 5 * _BATCH]:
        wake("judge_call", str(call_id))
    ready = Call.objects.filter(ready_to_learn()).order_by().values_list("learner", flat=True)
    for learner_id in {*ready.distinct(), *Learner.stale().values_list("pk", flat=True)}:
        wake("learn_calls", learner_id)
    # Versions from before a rebuild stay only until the calls that use them end.
    kept = ModelVersion.objects.exclude(file="").filter(number__gt=0)
    for learner in {each.learner for each in kept.filter(number__lt=F("learner__rebuilt_as"))}:
        versions.prune(learner)


def _attempt(step: Callable[[Call], None], call: Call) -> bool:
    """A call that keeps failing is set aside. Trouble that is not its own only delays it."""
    try:
        step(call)
    except (steps.Overtaken, *OUTAGES):
        raise
    except Exception as error:
        disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        if disk_full or isinstance(error, Unavailable | Outage):
            _LOG.warning("Call %s must wait: %s", call.pk, error)
            return False
        _LOG.exception("Could not %s call %s", step.__name__, call.pk)
        cause = error.summary if isinstance(error, PartFailure) else repr(error)
        failed = Call.objects.filter(pk=call.pk, stage=call.stage)
        failed.update(failures=F("failures") + 1, last_error=cause)
        failed.filter(failures__gte=_MAX_FAILURES).update(stage=Stage.SET_ASIDE)
        return False
    return True
