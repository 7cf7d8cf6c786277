"""Ending a call, at once or when nobody resumes it."""

from contextlib import suppress
from datetime import timedelta
from statistics import fmean
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from dialogue.errors import Outage, PartFailure
from trial_site.calls.models import FAULTS, Call, EndReason, Stage, Transcript
from trial_site.calls.scoring import score
from trial_site.celery import wake
from trial_site.studies.models import Outcome, Participant
from trial_site.studies.pinned import Unavailable
from trial_site.studies.presence import note_presence

_OUR_FAULTS = (EndReason.SERVER_ERROR, EndReason.OUTAGE, EndReason.UPGRADE)


@transaction.atomic
def end_call(call_id: UUID, reason: str = "", **only_if: Any) -> None:
    """End an open call that still meets `only_if`. With no reason, the one on its row stands."""
    found = Call.objects.filter(pk=call_id, stage=Stage.OPEN, **only_if)
    if not (call := found.select_related("participant__study").first()):
        return
    # Always the participant's lock before the call's, so that nothing deadlocks.
    participant = call.participant.locked()
    if not (call := found.select_for_update().first()):
        return
    # Whatever else happened, its caller had no way to resume it.
    call.end_reason = EndReason.UPGRADE if call.is_outdated else reason or call.end_reason
    call.ended_at, call.connection = timezone.now(), ""
    turns = list(call.turns.only("call", "system_turn", "unheard", "timings", "typed", "reply_cut"))
    exchanged = has_exchange(call)
    if call.end_reason == EndReason.ARM_FAILURE:
        call.stage, call.credited = Stage.FAILED, True
        score(call, participant.study, turns)
    elif exchanged and call.end_reason not in FAULTS:
        call.stage = Stage.ENDED
        score(call, participant.study, turns)
        wake("judge_call", str(call.pk))
    else:
        call.stage = Stage.UNUSED
    times = [turn.timings["reply"] for turn in turns if "reply" in turn.timings]
    call.turn_count, call.reply_secs = len(turns), fmean(times) if times else None
    call.typed_turns = sum(turn.typed for turn in turns)
    call.cut_replies = sum(bool(turn.reply_cut) for turn in turns)
    call.credited |= exchanged or call.end_reason in _OUR_FAULTS
    call.credit_number = participant.credited_calls + 1 if call.credited else None
    call.save()
    Transcript.refresh(call)
    if call.credited:
        _credit(participant)


@transaction.atomic
def fail_call(call_id: UUID, error: PartFailure | Outage, **only_if: Any) -> None:
    """The worker is credited. A part that broke counts against its arm, and an outage does not."""
    reason = EndReason.OUTAGE if isinstance(error, Outage) else EndReason.ARM_FAILURE
    summary = error.summary if isinstance(error, PartFailure) else str(error)
    end_call(call_id, reason, **only_if)
    failed = Call.objects.filter(pk=call_id, end_reason=reason, part_error="")
    failed.update(part_error=summary, part_error_detail=str(error).removeprefix(summary).strip())


def has_exchange(call: Call) -> bool:
    """A cough makes a turn, but no exchange."""
    return call.caller_spoke or call.turns.exclude(heard=[]).exists()


def _credit(participant: Participant) -> None:
    participant.credited_calls += 1
    wanted = participant.study.plan.calls_per_worker
    if 0 < wanted <= participant.credited_calls and not participant.outcome:
        note_presence(participant)
        participant.outcome = Outcome.FINISHED
    participant.save(update_fields=["credited_calls", "outcome"])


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
