"""Starting a call, or a wait for one."""

import random
from datetime import timedelta

from django.contrib.sessions.backends.base import SessionBase
from django.db.models import QuerySet
from django.utils import timezone

from dialogue import behaviour
from trial_site.calls import hold
from trial_site.calls.models import Call, EndReason, Stage
from trial_site.calls.steps import next_step
from trial_site.learning import versions
from trial_site.live import waiting_room
from trial_site.live.assignment import free_learners
from trial_site.live.capacity import has_room, load_of
from trial_site.live.current_task import current_task
from trial_site.live.endpoint_watch import endpoint_obstacle
from trial_site.live.seating import seat
from trial_site.operations.health import disk_is_nearly_full
from trial_site.scenarios.dealing import learner_for
from trial_site.store.database import one_at_a_time
from trial_site.studies.blocks import next_arm
from trial_site.studies.models import Learner, Participant, Study
from trial_site.studies.pinned import Pinned, Unavailable
from trial_site.studies.sessions import pseudonyms_in

_FAILING_CALLS, _BROKEN_CALLS, _TRY_AGAIN_AFTER = 5, 10, timedelta(minutes=15)


def obstacle(study: Study) -> str:
    """Why not even those with a place can call, in words for staff; or "" if they can."""
    if study.is_held:
        return hold.REASON
    if study.paused_because and study.state == Study.State.PAUSED:
        return study.paused_because
    # Paid workers may finish in a paused study. Open-ended ones would never stop.
    if study.state == Study.State.PAUSED and not study.plan.calls_per_worker:
        return "It is paused."
    if disk_is_nearly_full():
        return "The disk is nearly full."
    if _keeps_failing(study):
        return f"The last {_FAILING_CALLS} calls met a server error. Read the server's log."
    if reason := endpoint_obstacle(study) or _broken_arm(study):
        return reason
    try:
        Pinned(study).check()
    except Unavailable as error:
        return str(error)
    damage = versions.out_of_rotation(study)
    sound = Learner.objects.filter(arm__study=study).exclude(pk__in=damage)
    return "" if sound.exists() else next(iter(damage.values()), "")


def _keeps_failing(study: Study) -> bool:
    """A call that we lose is paid for, so a lasting fault would pay a crowd for nothing."""
    recent = Call.objects.filter(started_at__gte=timezone.now() - _TRY_AGAIN_AFTER)
    ended = recent.filter(participant__study=study, ended_at__isnull=False).order_by("-started_at")
    reasons = list(ended.values_list("end_reason", flat=True)[:_FAILING_CALLS])
    return reasons == [EndReason.SERVER_ERROR] * _FAILING_CALLS


def _broken_arm(study: Study) -> str:
    """Those calls are paid too. Unpaid ones go on, so that a rehearsal shows how often it fails."""
    if study.is_rehearsal or not study.plan.pay:
        return ""
    recent = Call.objects.filter(started_at__gte=timezone.now() - _TRY_AGAIN_AFTER)
    failed = recent.filter(stage=Stage.FAILED, participant__study=study).order_by()
    for arm, name in failed.values_list("learner__arm", "learner__arm__name").distinct():
        ended = recent.filter(learner__arm=arm, ended_at__isnull=False).order_by("-started_at")
        if (
            list(ended.values_list("stage", flat=True)[:_BROKEN_CALLS])
            == [Stage.FAILED] * _BROKEN_CALLS
        ):
            return f"The last {_BROKEN_CALLS} calls to '{name}' all failed."
    return ""


def open_call(participant: Participant) -> Call | None:
    return participant.calls.filter(stage=Stage.OPEN).first()


def admit(participant: Participant, typed: bool) -> Call | waiting_room.Waiting | None:
    """None if they have no call to make. A second click gets the call that is already open."""
    with one_at_a_time():
        participant = participant.locked()
        participant.study = study = Study.objects.get(pk=participant.study_id)
        if call := open_call(participant):
            return call
        if next_step(participant) != "call":
            return None
        load, (own, others) = load_of(participant, typed), waiting_room.ahead_of(participant)
        room = has_room(load * (1 + own + others))
        reason = obstacle(study) if room else ""
        if reason and not study.plan.calls_per_worker:
            raise Unavailable(reason)
        seat(participant)
        learners = free_learners(study, next_arm(participant)) if room and not reason else []
        if len(learners) <= (_rivals(participant, own) if study.plan.one_call_at_a_time else 0):
            place = 1 + own + (0 if room else others)
            return waiting_room.wait(participant, place, not room, paused=bool(reason))
        waiting_room.stop_waiting(participant)
        return _start(participant, learners, load)


def _rivals(participant: Participant, ahead: int) -> int:
    """Of those ahead in the study's queue, how many wait for the same learners."""
    if not (ahead and (arm := next_arm(participant))):
        return ahead
    others = waiting_room.queue().filter(study=participant.study).exclude(pk=participant.pk)
    first = others.select_related("study").order_by("waiting_since")[:ahead]
    return sum(next_arm(each) == arm for each in first)


def _start(participant: Participant, free: list[Learner], load: float) -> Call:
    study, task = participant.study, current_task(participant)
    learner = learner_for(task, free)
    if not (study.locked_at or study.is_rehearsal):
        Study.objects.filter(pk=study.pk).update(locked_at=timezone.now())
    if study.behaviour_version != behaviour.VERSION:
        Study.objects.filter(pk=study.pk).update(behaviour_version=behaviour.VERSION)
    version = versions.latest_version(versions.locked(learner))
    return participant.calls.create(
        task=task,
        learner=learner,
        policy_version=version.number,
        policy_calls=version.calls,
        behaviour_version=behaviour.VERSION,
        evaluation=study.evaluating,
        load=load,
        greeting=Pinned(study).greeting(),
        spot_check=study.evaluating or random.random() < study.plan.spot_check_rate,
    )


def own_calls(session: SessionBase) -> QuerySet[Call]:
    """The only calls that this browser may reach, by page or by socket."""
    own = Call.objects.filter(participant__pseudonym__in=pseudonyms_in(session))
    return own.select_related("participant__study")
