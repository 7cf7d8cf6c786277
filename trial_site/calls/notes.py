"""A caller's note: what it asks for, how long it stays open, and keeping it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dialogue.acts import NAME
from dialogue.scoring.answers import is_yes_no
from trial_site.calls.models import RATED_STAGES, Call, Note, Stage
from trial_site.calls.scoring import score_note
from trial_site.studies.models import Study, Task
from trial_site.studies.pinned import Pinned


@dataclass(frozen=True)
class NoteField:
    key: str
    label: str
    is_yes_no: bool = False
    text: str = ""

    @property
    def name(self) -> str:
        return field_name(self.key)


def field_name(key: str) -> str:
    """In the form. A browser would not send a quote or a backslash in one as it is."""
    return "note-" + key.replace("\\", "%5C").replace('"', "%22")


def note_fields(study: Study, task: Task, call: Call | None = None) -> list[NoteField]:
    """With what has been written so far. There are none in a study that takes no notes."""
    if not _takes_note(study, task):
        return []
    entries = Note.objects.filter(call=call).values_list("entries", flat=True).first() or {}
    if task.goal is None:
        answers = Pinned(study).scenarios()[task.scenario].answers.items()
        language = Pinned(study).language()
        return [
            NoteField(key, key, is_yes_no(true, language), entries.get(key, ""))
            for key, true in answers
        ]
    domain = Pinned(study).domain()
    fields = [NoteField(NAME, f"Name of the {domain.nouns[0]}", text=entries.get(NAME, ""))]
    for slot in task.goal["requests"]:
        wording = domain.slots[slot]
        label = f"It {wording.yes_no.holds}" if wording.yes_no else wording.label
        label = label[:1].upper() + label[1:]
        fields.append(NoteField(slot, label, bool(wording.yes_no), entries.get(slot, "")))
    return fields


def _takes_note(study: Study, task: Task) -> bool:
    if task.scenario:
        return bool(Pinned(study).scenarios()[task.scenario].answers)
    return study.plan.scorer == "note" and task.goal is not None


def in_time_for_note() -> Q:
    """Calls that take a note, and are recent enough for it."""
    since = timezone.now() - timedelta(seconds=settings.NOTE_SECS)
    noted = Q(scorer__startswith="note/") | Q(scorer__startswith="scenario/")
    return noted & Q(stage__in=RATED_STAGES, ended_at__gte=since)


def note_is_open(call: Call) -> bool:
    """Until they finish it, rate the call or begin another."""
    if not _takes_note(call.participant.study, call.task):
        return False
    found = Call.objects.filter(Q(stage=Stage.OPEN) | in_time_for_note(), pk=call.pk, rating=None)
    later = call.participant.calls.filter(started_at__gt=call.started_at)
    return found.exclude(note__is_done=True).exists() and not later.exists()


@transaction.atomic
def keep_note(call: Call, entries: Mapping[str, str], is_done: bool = False) -> bool:
    """Whether these entries are the ones on record."""
    # Under their lock, so that none slips in behind an erasure or the call's end.
    if (participant := call.participant.locked()).withdrawn_at:
        return False
    call.refresh_from_db(fields=["stage", "end_reason"])
    if not note_is_open(call):
        return Note.objects.filter(call=call, entries=entries).exists()
    has_ended = call.stage != Stage.OPEN
    kept = {"entries": entries, "is_done": is_done and has_ended}
    Note.objects.update_or_create(call=call, defaults=kept)
    if has_ended:
        score_note(call, participant.study)
        call.save(update_fields=["objective_success", "scorer"])
    return True
