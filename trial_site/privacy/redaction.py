"""Erasing one turn's words and recording, with its reply and the passages that repeat it."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction

from dialogue.errors import InputError
from trial_site.calls.models import Stage, Transcript, Turn
from trial_site.learning.models import Erasure
from trial_site.learning.rebuilding import may_have_learned_words, want_rebuild
from trial_site.privacy import rows
from trial_site.privacy.copies import erase_copies, or_later
from trial_site.privacy.held_exports import delete_exports_since
from trial_site.privacy.repeats import repeating

_Passages = Collection[rows.PassageKey]


def redact(turn: Turn, passages: _Passages | None = None) -> None:
    """Unless they are given, the passages are those that repeat its words."""
    if turn.call.stage == Stage.OPEN:
        raise InputError("Wait until the call has ended.")
    erase_turn(turn, repeating(turn) if passages is None else passages, stored_since(turn))


def stored_since(turn: Turn) -> datetime:
    """What goes with it. A recording of both sides goes whole, and began with the call."""
    is_whole = rows.is_recorded_whole(rows.SITE, turn.call_id)
    return turn.call.started_at if is_whole else turn.created_at


def erase_turn(turn: Turn, passages: _Passages, since: datetime | None) -> None:
    with transaction.atomic():
        participant = turn.call.participant.locked()
        erasure = Erasure.objects.create(participant=participant, turn=turn, since=since)
        erase_words(turn, passages)
    with or_later():
        erase_copies(erasure)


def erase_words(turn: Turn, passages: _Passages) -> None:
    """From the database. Call it with the participant locked."""
    changed = rows.erase_turn(rows.SITE, turn.call_id, turn.number, passages)
    Transcript.refresh(turn.call)
    if changed - {Transcript._meta.db_table}:
        if may_have_learned_words(turn.call):
            want_rebuild([turn.call.learner_id])
        delete_exports_since(turn.call.participant.study, stored_since(turn))
