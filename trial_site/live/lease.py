"""One socket's hold on an open call. Only its holder may add to the call or end it."""

import secrets
import time
from typing import Any, ClassVar

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from dialogue.errors import Outage, PartFailure, Unresponsive
from trial_site.calls.ending import end_call, fail_call, suspend_call
from trial_site.calls.models import Call, EndReason, Stage

_NOTE_PRESENCE_SECS, _SHARED_SECS = 8, 0.5


class Displaced(Exception):
    """The call has ended, or another socket holds it."""


class Lease:
    # When this process last read which leases are held, and their names.
    _seen: ClassVar[tuple[float, frozenset[str]]] = (0.0, frozenset())

    def __init__(self, call: Call) -> None:
        self.call, self._name, self._noted_at = call, secrets.token_hex(8), time.monotonic()

    @property
    def call_is_open(self) -> bool:
        return self._open().exists()

    def check(self) -> None:
        """That the call can go on, before anything is loaded for it."""
        if self.call.is_outdated:
            end_call(self.call.pk)
        if not self.call_is_open:
            raise Displaced

    def take(self, load: float) -> None:
        """From any other socket."""
        held = {"connection": self._name, "end_reason": EndReason.CONNECTION, "load": load}
        if not self._open().update(last_seen_at=timezone.now(), **held):
            raise Displaced
        self._noted_at = time.monotonic()

    def renew(self, **changes: Any) -> None:
        """In a transaction, this also keeps the call from being taken until that ends."""
        if not self._held().update(last_seen_at=timezone.now(), **changes):
            raise Displaced
        self._noted_at = time.monotonic()

    @property
    def is_fresh(self) -> bool:
        """Whether `keep_alive` has nothing to do, as another call's has just seen this one held."""
        seen_at, names = Lease._seen
        return (
            time.monotonic() - seen_at < _SHARED_SECS and self._name in names and not self._is_due
        )

    def keep_alive(self) -> None:
        """Most checks only read, since every open call makes one every two seconds."""
        if self._is_due:
            return self.renew()
        now, held = time.monotonic(), Call.objects.filter(stage=Stage.OPEN).order_by()
        Lease._seen = _, names = now, frozenset(held.values_list("connection", flat=True))
        if self._name not in names:
            raise Displaced
        return None

    @property
    def _is_due(self) -> bool:
        secs = min(_NOTE_PRESENCE_SECS, settings.RESUME_SECS / 4)
        return time.monotonic() - self._noted_at > secs

    def end(self, reason: str) -> None:
        end_call(self.call.pk, reason, connection=self._name)

    def fail(self, error: Exception) -> None:
        """Also before it is taken; but a displaced socket must not end its successor's call."""
        ours = (self._name, "")
        if isinstance(error, PartFailure | Outage) and not isinstance(error, Unresponsive):
            fail_call(self.call.pk, error, connection__in=ours)
        else:
            end_call(self.call.pk, EndReason.SERVER_ERROR, connection__in=ours)

    def suspend(self, reason: str) -> None:
        suspend_call(self.call.pk, reason, connection=self._name)

    def _open(self) -> QuerySet[Call]:
        return Call.objects.filter(pk=self.call.pk, stage=Stage.OPEN)

    def _held(self) -> QuerySet[Call]:
        return self._open().filter(connection=self._name)
