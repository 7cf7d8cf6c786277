"""A site's record of decisions: who its staff are, how its studies stand, and who is owed what."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import DatabaseError
from django.db.models import Model, QuerySet

from trial_site.calls.models import Call, ModelUse, Stage, Turn
from trial_site.learning.models import ModelVersion
from trial_site.operations.models import UnconfirmedRestore
from trial_site.privacy.rows import Database, erased_passages
from trial_site.review.models import Expiry, Listing, Transfer
from trial_site.studies.models import (
    FormerWorkers,
    Learner,
    Participant,
    Payment,
    Study,
    StudyArm,
    Task,
)

_Row = TypeVar("_Row", bound=Model)
Sharing = Study.researchers.through


def recorded_rows() -> list[QuerySet[Any]]:
    """Every other row is data, and comes from the backup. A test makes each new table choose."""
    whole = (User, Session, Study, Sharing, StudyArm, Learner, ModelUse, FormerWorkers)
    pay = (Participant, Payment, Listing, Transfer, Expiry)
    return [
        *(model._base_manager.all() for model in (*whole, *pay, UnconfirmedRestore)),
        # For a study that the backup lacks.
        ModelVersion.objects.filter(number=0),
        # These have yet to be credited.
        Call.objects.filter(stage=Stage.OPEN),
        Task.objects.filter(calls__stage=Stage.OPEN),
    ]


@dataclass
class Decisions:
    rows: dict[type[Model], list[Any]] = field(default_factory=dict)
    # Each a call, a turn's number, and the passages that are erased in that call.
    redactions: list[tuple[UUID, int, set[str]]] = field(default_factory=list)
    # The names of tables that are damaged.
    unreadable: set[str] = field(default_factory=set)

    @staticmethod
    def read(alias: str = "default") -> "Decisions":
        """All that can be read."""
        record = Decisions()
        for query in recorded_rows():
            record.rows[query.model] = record._readable(query.using(alias))
        redacted = record._readable(Turn.objects.using(alias).filter(redacted=True))
        try:
            for turn in redacted:
                passages = erased_passages(Database(alias), turn.call_id)
                record.redactions.append((turn.call_id, turn.number, passages))
        except (DatabaseError, ValueError):
            record.unreadable.add("redactions")
        return record

    def _readable(self, query: QuerySet[_Row]) -> list[_Row]:
        found = []
        try:
            # One by one, so that those before the damage are kept.
            for row in query.order_by("pk").iterator(1):
                found.append(row)
        except (DatabaseError, ValueError):
            self.unreadable.add(str(query.model._meta.verbose_name_plural))
        return found

    def __getitem__(self, model: type[_Row]) -> list[_Row]:
        return self.rows[model]

    def lacks_some(self, model: type[Model]) -> bool:
        return str(model._meta.verbose_name_plural) in self.unreadable

    @property
    def last_activity(self) -> datetime | None:
        times = [each.created_at for each in self[Study]]
        times += (each.last_seen_at for each in self[Participant])
        times += (each.marked_at for each in self[Payment])
        return max(times, default=None)

    def follows(self, backup: "Decisions") -> bool:
        """Whether it is of the same site, and knows all the work, pay and sign-ins that that does.

        A home that was left behind when its site moved does not. Nor does one that is held.
        """
        shared = self._studies().keys() & backup._studies().keys()
        own, known = self._progress(shared), backup._progress(shared)
        has_all = all(key in own and own[key] >= value for key, value in known.items())
        logins = {each.date_joined: each.last_login for each in backup[User] if each.last_login}
        has_logins = all(
            each.last_login and each.last_login >= logins[each.date_joined]
            for each in self[User]
            if each.date_joined in logins
        )
        return bool(shared) and has_all and has_logins and not self[UnconfirmedRestore]

    def _studies(self) -> dict[datetime, int]:
        """A name may be given again, and another database has other keys."""
        return {each.created_at: each.pk for each in self[Study] if not each.is_rehearsal}

    def _progress(self, studies: Iterable[datetime]) -> dict[object, int]:
        keys = {self._studies()[each] for each in studies}
        workers = {e.pk: e for e in self[Participant] if e.study_id in keys and has_agreed(e)}
        paid = (each for each in self[Payment] if each.participant_id in workers)
        calls: dict[object, int] = {e.joined_at: e.credited_calls for e in workers.values()}
        return calls | {(each.kind, each.marked_at): 1 for each in paid}


def has_agreed(participant: Participant) -> bool:
    """Even if they have since taken their consent back."""
    return bool(participant.accepted_at) or participant.agreed_pay is not None


def own_fields(row: Model, but: Iterable[str] = ()) -> dict[str, Any]:
    """All but its key and its references, which another database numbers differently."""
    own = (each for each in row._meta.concrete_fields if not (each.primary_key or each.is_relation))
    return {each.name: getattr(row, each.name) for each in own if each.name not in but}
