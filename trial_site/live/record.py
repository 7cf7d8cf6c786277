"""Storing what happens in an open call, and reading it back to resume."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction

from dialogue import responder
from dialogue.responder import ModelRequest, Opening, ReplyGrew, ReplyHeard, TurnTaken
from dialogue.speech.audio import to_wav
from trial_site.calls.model_use import record_requests
from trial_site.calls.models import EndReason
from trial_site.calls.traces import trace_fields
from trial_site.live.capacity import is_aloud
from trial_site.live.lease import Lease
from trial_site.store.database import OUTAGES
from trial_site.studies.pinned import Pinned

_LOG = logging.getLogger(__name__)
Recorded = TurnTaken | ReplyGrew | ReplyHeard


class Record:
    def __init__(self, lease: Lease) -> None:
        self._lease, self._call = lease, lease.call
        self._streams = lease.call.participant.study.plan.streams
        self._unkept: Exception | None = None

    def opening(self, sample_rate: int | None) -> Opening:
        """Read it once the lease is held, so that no other socket adds a turn after it."""
        call, participant = self._call, self._call.participant
        return Opening(
            str(call.pk),
            call.greeting,
            sample_rate,
            is_aloud(participant, typed=sample_rate is None),
            tuple(turn.as_event() for turn in call.turns.all()),
            call.greeting_played,
            participant.voice_level,
            participant.room_level,
            call.noise_gate,
            self._streams,
            Pinned(participant.study).language(),
        )

    def keep(self, event: Recorded) -> None:
        """After a turn that could not be kept, nothing is, or its reply could yet be shown."""
        if self._unkept:
            raise self._unkept
        match event:
            case TurnTaken():
                try:
                    self._keep_turn(event)
                except Exception as error:
                    self._unkept = error
                    raise
            case ReplyGrew(turn, is_whole):
                with transaction.atomic():
                    self._lock(event)
                    self._call.turns.filter(number=turn.number).update(**_reply_fields(turn))
                    self._end_after(turn, is_whole)
            case ReplyHeard(0, share):
                self._lease.renew(greeting_played=share)
            case ReplyHeard(number, share, unheard):
                with transaction.atomic():
                    self._lease.renew()
                    own = self._call.turns.filter(number=number)
                    own.update(reply_played=share, unheard=list(unheard))

    def note(self, flag: str) -> None:
        if not getattr(self._call, flag):
            setattr(self._call, flag, True)
            self._lease.renew(**{flag: True})

    def bill(self, turn: int, requests: Sequence[ModelRequest]) -> None:
        """From a thread that the site does not own."""
        try:
            record_requests(self._call, turn, requests)
        except Exception:
            _LOG.exception("Could not record the requests of call %s", self._call.pk)
        finally:
            connection.close()

    def _keep_turn(self, event: TurnTaken) -> None:
        turn, audio, replaced = event.turn, "", []
        if event.samples is not None:
            # The first part keeps its recording until the joined turn has replaced it.
            stem = f"{turn.number:02}" + f"-{len(event.samples)}" * turn.cut_short
            name = f"{self._call.audio_folder(self._call.participant.study_id)}/{stem}.wav"
            audio = default_storage.save(name, ContentFile(to_wav(event.samples)))
        try:
            with transaction.atomic():
                self._lock(event)
                if turn.cut_short:
                    first_part = self._call.turns.filter(number=turn.number)
                    replaced = list(first_part.values_list("audio", flat=True))
                    first_part.delete()
                self._call.turns.create(audio=audio, **_caller_fields(turn), **_reply_fields(turn))
                self._end_after(turn, event.is_whole)
        except Exception as error:
            # No voice may stay that the record does not know of. In an outage it may know.
            if audio and not isinstance(error, OUTAGES):
                default_storage.delete(audio)
            raise
        for name in set(replaced) - {audio, ""}:
            default_storage.delete(name)

    def _lock(self, event: TurnTaken | ReplyGrew) -> None:
        if event.is_whole and event.turn.ends_call:
            # Always the participant's lock before the call's.
            self._call.participant.locked()
        self._lease.renew()

    def _end_after(self, turn: responder.Turn, is_whole: bool) -> None:
        """With its last turn, so that no kill comes between the two.

        A streamed call goes on until its last words have been played and recorded.
        """
        if is_whole and turn.ends_call and not self._streams:
            self._lease.end(EndReason.GOODBYE if turn.reply.ends_call else EndReason.TURN_LIMIT)


def _caller_fields(turn: responder.Turn) -> dict[str, Any]:
    names = ("number", "typed", "cut_short", "ran_to_limit", "voice_level", "room_level")
    return {name: getattr(turn, name) for name in names} | {"heard": list(map(asdict, turn.heard))}


def _reply_fields(turn: responder.Turn) -> dict[str, Any]:
    reply = turn.reply
    words = {"reply": reply.text, "speech": reply.speech, "reply_cut": reply.cut}
    return words | {"timings": dict(turn.timings)} | trace_fields(reply.trace)
