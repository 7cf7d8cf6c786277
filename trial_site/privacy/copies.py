"""Following an erasure into every copy. What cannot be done now is tried again."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from trial_site.calls.models import Call, Turn
from trial_site.learning.models import Erasure
from trial_site.privacy import backups, marks, rows
from trial_site.privacy.retention import Kept
from trial_site.store.automatic_backups import backups_folder
from trial_site.store.database import OUTAGES, forget_deleted_rows
from trial_site.store.files import delete_under, stored_under
from trial_site.store.unfinished import clear_abandoned
from trial_site.studies.models import Participant, Study
from trial_site.studies.pinned import Unavailable

_LOG = logging.getLogger(__name__)


@contextmanager
def or_later() -> Iterator[None]:
    try:
        yield
    except (OSError, Unavailable, *OUTAGES) as error:
        _LOG.warning("An erasure must wait: %s", error)


def erase_copies(erasure: Erasure) -> None:
    """The row is deleted once none remains."""
    participant, pending = erasure.participant, Erasure.objects.filter(pk=erasure.pk)
    if not erasure.backups_done:
        if erasure.turn:
            follow_redaction(erasure.turn, erasure.since)
        else:
            marks.mark_withdrawal(participant)
            backups.withdraw_from_backups(participant, erasure.since)
        pending.update(backups_done=True)
    # A visitor who never consented is in no unfinished work.
    if _clear_leftovers(in_unfinished_work=bool(participant.accepted_at)):
        with transaction.atomic():
            if not erasure.turn:
                Participant.objects.filter(pk=participant.pk).update(erased_at=timezone.now())
            pending.delete()


def follow_redaction(turn: Turn, since: datetime | None) -> None:
    stored = set(stored_under(turn.call.audio_folder(turn.call.participant.study_id)))
    for name in stored - rows.recordings(rows.SITE, turn.call_id):
        default_storage.delete(name)
    passages = rows.erased_passages(rows.SITE, turn.call_id)
    marks.mark_redaction(turn.call_id, turn.number, passages)
    backups.redact_in_backups(turn, passages, since)


def erase_expired_copies(kept: Kept, participants: Sequence[Participant], by: datetime) -> bool:
    """Of what `retention.erase_rows` took from one study. False if some must be tried again."""
    with or_later():
        if kept == Kept.RECORDINGS:
            calls = Call.objects.filter(participant__in=participants, ended_at__lte=by)
            for call in list(calls.only("pk")):
                delete_under(call.audio_folder(participants[0].study_id))
        backups.expire_from_backups(kept, participants, by)
        return _clear_leftovers()
    return False


def erase_hashes_from_backups(study: Study) -> bool:
    """Those of its former workers. False if that must be tried again."""
    with or_later():
        backups.forget_former_workers(study)
        return _clear_leftovers()
    return False


def _clear_leftovers(in_unfinished_work: bool = True) -> bool:
    places = (settings.CALLROOM_HOME, backups_folder()) if in_unfinished_work else ()
    return all([clear_abandoned(*places), forget_deleted_rows()])
