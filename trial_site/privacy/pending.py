"""Erasures that are yet to be finished, or that a restore has undone."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from trial_site.calls.models import Call, Transcript, Turn
from trial_site.learning.models import Erasure
from trial_site.privacy import marks, rows
from trial_site.privacy.copies import erase_copies, follow_redaction, or_later
from trial_site.privacy.redaction import erase_turn, erase_words
from trial_site.privacy.repeats import repeating
from trial_site.privacy.withdrawal import erase_calls, note_withdrawal, stored_since
from trial_site.store.unfinished import clear_abandoned
from trial_site.studies.models import Participant


def finish_erasures() -> None:
    """Those that a crash, a full disk or a long reader cut short."""
    clear_abandoned()
    for participant in marks.marked_participants().filter(withdrawn_at=None):
        note_withdrawal(participant)
    unerased = Participant.objects.filter(withdrawn_at__isnull=False, erased_at=None)
    begun = Erasure.objects.filter(turn=None).values("participant")
    for participant in unerased.exclude(pk__in=begun):
        with or_later():
            erase_calls(participant, stored_since(participant))
    for erasure in Erasure.objects.select_related("participant__study", "turn__call"):
        with or_later():
            if erasure.turn and not erasure.backups_done:
                _erase_reply(erasure.turn)
            erase_copies(erasure)


@transaction.atomic
def _erase_reply(turn: Turn) -> None:
    """A redaction by 0.2.0 left it."""
    if not turn.call.participant.locked().withdrawn_at:
        erase_words(turn, repeating(turn))


def erase_again() -> None:
    """After a restore. The automatic backups lost these the first time, so none is deleted now."""
    marks.marked_participants().filter(withdrawn_at=None).update(withdrawn_at=timezone.now())
    for participant in Participant.objects.filter(withdrawn_at__isnull=False, erased_at=None):
        erase_calls(participant, since=None)
    chosen = marks.marked_passages()
    for call, number in marks.marked_turns():
        if not (turn := Turn.objects.filter(call=call, number=number).first()):
            _erase_uncut_turn(call, number, chosen.get(call, set()))
        elif turn.redacted:
            # A redaction in a backup leaves the call's words for searching blank.
            Transcript.refresh(turn.call)
        else:
            # Releases up to 0.3.0 marked no passages.
            erase_turn(turn, chosen.get(call) or repeating(turn), since=None)


def _erase_uncut_turn(call_id: UUID, number: int, passages: set[rows.PassageKey]) -> None:
    """The backup may have its sound, from before the turn was stored or cut from the recording."""
    if call := Call.objects.filter(pk=call_id).exclude(recording=None).first():
        if rows.erase_turn(rows.SITE, call_id, number, passages) - {Transcript._meta.db_table}:
            follow_redaction(Turn(call=call, number=number), since=None)
        Transcript.refresh(call)
