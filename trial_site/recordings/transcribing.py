"""The job that transcribes and measures a recording. Its row is the work item."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

import numpy as np
import soundfile
from celery import shared_task
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from callroom.parts.registry import registered
from dialogue.errors import Outage
from dialogue.speech.audio import SAMPLE_RATE, resample
from dialogue.speech.recogniser import Recogniser
from dialogue.two_channels import measures
from dialogue.two_channels.exchanges import exchanges_in
from dialogue.two_channels.timeline import Timeline, timeline_of
from trial_site.calls.models import Stage
from trial_site.celery import wake
from trial_site.recordings.models import Recording
from trial_site.recordings.turns import store_turns
from trial_site.store.database import OUTAGES
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned, Unavailable
from trial_site.studies.pinned_arm import PinnedArm
from trial_site.web.priorities import give_way

_LOG = logging.getLogger(__name__)
_MOST_ATTEMPTS = 3
# A recorder that has not closed by then, after its call's end, was killed.
_LAST_WRITE = timedelta(seconds=5)
# After so long, the sweep takes a worker for dead, or tries again what had to wait.
_LEASE, _RETRY = timedelta(minutes=5), timedelta(seconds=30)
# Live calls go first, or this work would add to the delays that it measures.
_BACKGROUND = ThreadPoolExecutor(1, "transcribing", give_way)


def wake_transcription() -> None:
    if _due().exists():
        wake("transcribe_recordings")


@shared_task(name="transcribe_recordings")
def transcribe_recordings() -> None:
    """One at a time, so that other jobs get their turn. A verdict waits for a voice agent's."""
    with suppress(*OUTAGES):
        due = _due().select_related("call__participant__study")
        if row := due.order_by("-call__caller_spoke", "created_at").first():
            taken = {"due_at": timezone.now() + _LEASE, "attempts": F("attempts") + 1}
            if _due().filter(pk=row.pk).update(**taken):
                _attempt(row)
            wake_transcription()


def _due() -> QuerySet[Recording]:
    now = timezone.now()
    is_closed = Q(due_at__lte=now) | Q(due_at=None, call__ended_at__lt=now - _LAST_WRITE)
    waiting = Recording.objects.filter(is_closed, state=Recording.State.WAITING)
    return waiting.exclude(call__stage=Stage.OPEN)


def _attempt(row: Recording) -> None:
    waiting = Recording.objects.filter(pk=row.pk, state=Recording.State.WAITING)
    try:
        if row.audio and row.attempts < _MOST_ATTEMPTS:
            _transcribe(row)
        # Its sound was erased first, or it has failed too often.
        waiting.update(state=Recording.State.FAILED)
        wake("judge_call", str(row.pk))
    except OUTAGES:
        raise
    except (Unavailable, Outage) as error:
        _LOG.warning("The %s must wait: %s", row, error)
        waiting.update(due_at=timezone.now() + _RETRY, attempts=row.attempts)
    except Exception:
        if waiting.update(due_at=timezone.now() + _RETRY):
            _LOG.exception("Could not transcribe the %s", row)


def _transcribe(row: Recording) -> None:
    Pinned(study := row.call.participant.study).check()
    name, recogniser = _recogniser_of(study)
    with default_storage.open(row.audio) as file:
        sound, rate = soundfile.read(file, dtype="int16")
    caller, system = (resample(side / np.float32(2**15), rate) for side in sound.T)
    language = Pinned(study).language()
    timeline = _BACKGROUND.submit(
        timeline_of, caller, system, recogniser, row.gaps, language
    ).result()
    _store(row, timeline, caller, f"{name}/{measures.VERSION}")


@transaction.atomic
def _store(row: Recording, timeline: Timeline, caller: np.ndarray, method: str) -> None:
    """Under the lock that erasures take. After one, nothing of what was heard is kept."""
    unerased = Recording.objects.filter(pk=row.pk, state=Recording.State.WAITING).exclude(audio="")
    if row.call.participant.locked().withdrawn_at or not unerased.select_for_update().first():
        return
    exchanges = exchanges_in(timeline)
    turns = {own: each.number for each in exchanges for own in each.said + each.reply + each.asides}
    unerased.update(
        state=Recording.State.DONE,
        method=method,
        secs=round(len(caller) / SAMPLE_RATE, 3),
        stretches=[
            {"speaker": each.speaker, "start_secs": each.start, "end_secs": each.end}
            | {"kind": each.kind, "turn": turns[each]}
            for each in timeline.stretches
        ],
        words=[each.text for each in timeline.stretches],
        turn_count=len(exchanges) - 1,
        **asdict(measures.measure(timeline)),
    )
    if row.call.caller_spoke:
        store_turns(row, exchanges, caller)


def _recogniser_of(study: Study) -> tuple[str, Recogniser]:
    """The study's own if any arm has it, or else the first arm's. It hears every arm's calls."""
    arms = study.arms.order_by("pk")
    arm = min(arms, key=lambda each: each.choices["recogniser"].name != study.recogniser)
    if registered("recogniser", name := arm.choices["recogniser"].name).is_outside:
        return name, PinnedArm(arm).part("recogniser")
    # Its threads take their priority from the one that loads it.
    return name, _BACKGROUND.submit(Pinned(study).recogniser, name, "recordings").result()
