"""An empty file for each erasure, which outlasts the database and so any restore of it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from uuid import UUID

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from trial_site.privacy.rows import PassageKey
from trial_site.store.files import stored_under
from trial_site.studies.models import Participant

WITHDRAWN = "withdrawn"
_TURNS, _PASSAGES = f"{WITHDRAWN}/turns", f"{WITHDRAWN}/passages"


def mark_withdrawal(participant: Participant) -> None:
    _mark(f"{WITHDRAWN}/{participant.pseudonym}")


def is_marked(participant: Participant) -> bool:
    return default_storage.exists(f"{WITHDRAWN}/{participant.pseudonym}")


def marked_participants() -> QuerySet[Participant]:
    marks = [PurePosixPath(name).name for name in stored_under(WITHDRAWN)]
    return Participant.objects.filter(pseudonym__in=marks)


def mark_redaction(call: UUID, number: int, passages: Iterable[PassageKey]) -> None:
    for key in passages:
        _mark(f"{_PASSAGES}/{call}.{key}")
    _mark(f"{_TURNS}/{call}.{number}")


def marked_turns() -> list[tuple[UUID, int]]:
    """The call and the number of each."""
    return [(call, int(number)) for call, number in _marks_in(_TURNS) if number.isdecimal()]


def marked_passages() -> dict[UUID, set[PassageKey]]:
    by_call = defaultdict(set)
    for call, key in _marks_in(_PASSAGES):
        by_call[call].add(key)
    return by_call


def _marks_in(folder: str) -> list[tuple[UUID, str]]:
    marks = (PurePosixPath(name).name.partition(".") for name in stored_under(folder))
    return [(UUID(call), rest) for call, _, rest in marks if call]


def _mark(name: str) -> None:
    if not default_storage.exists(name):
        default_storage.save(name, ContentFile(b""))
