"""Erasing a participant's calls and answers, wherever the server holds them. Pay stays."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext

from dialogue.errors import InputError
from trial_site.calls.ending import end_call
from trial_site.calls.models import EndReason, Stage
from trial_site.learning.models import Erasure, Update
from trial_site.learning.rebuilding import want_rebuild
from trial_site.privacy import marks, rows
from trial_site.privacy.copies import erase_copies, or_later
from trial_site.privacy.held_exports import delete_exports_since, delete_reports
from trial_site.store.database import one_at_a_time
from trial_site.store.files import delete_under
from trial_site.studies.models import Participant


def withdraw(participant: Participant) -> bool:
    """False if the database could not take it yet, as on a full disk. The sweep then will."""
    with or_later():
        marks.mark_withdrawal(participant)
    with or_later():
        note_withdrawal(participant)
    withdrawn = Participant.objects.filter(pk=participant.pk).exclude(withdrawn_at=None).first()
    with or_later():
        if withdrawn:
            erase_copies(erase_calls(withdrawn, stored_since(withdrawn)))
        else:
            # This much needs no database, and makes room for it.
            _delete_recordings(participant)
            marks.mark_withdrawal(participant)
    if not (withdrawn or marks.is_marked(participant)):
        raise InputError(
            gettext("The server cannot store the withdrawal just now. Try again shortly.")
        )
    return withdrawn is not None


def note_withdrawal(participant: Participant) -> None:
    with one_at_a_time():
        staying = Participant.objects.filter(pk=participant.pk, withdrawn_at=None)
        staying.update(withdrawn_at=timezone.now(), waiting_since=None)


def stored_since(participant: Participant) -> datetime | None:
    """A report may come before consent."""
    times = (participant.accepted_at, *participant.reports.values_list("created_at", flat=True))
    return min(filter(None, times), default=None)


def erase_calls(participant: Participant, since: datetime | None) -> Erasure:
    """From the database and the storage. What it returns stands for the copies that remain."""
    for call in participant.calls.filter(stage=Stage.OPEN):
        end_call(call.pk, EndReason.HUNG_UP)
    with transaction.atomic():
        participant.locked()
        # Locked, so that no worker adds a verdict or an update while the rows go.
        if calls := list(participant.calls.select_for_update()):
            learned = Update.objects.filter(call__participant=participant)
            want_rebuild(set(learned.values_list("call__learner", flat=True)))
            delete_exports_since(participant.study, min(call.started_at for call in calls))
        if first := participant.answer_sets.order_by("created_at").first():
            delete_exports_since(participant.study, first.created_at)
        delete_reports(participant.study)
        delete_calls(participant)
        return Erasure.objects.create(participant=participant, since=since)


def delete_calls(participant: Participant) -> None:
    """Recordings go first: once the rows have gone, nothing says where they are."""
    _delete_recordings(participant)
    rows.erase_participant(rows.SITE, participant.pk)


def _delete_recordings(participant: Participant) -> None:
    for call in participant.calls.all():
        delete_under(call.audio_folder(participant.study_id))
