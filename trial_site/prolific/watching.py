"""Keeping up with Prolific in the background: reading, paying, pausing and resuming."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from celery import shared_task
from django.utils import timezone

from dialogue.errors import InputError
from trial_site.celery import wake
from trial_site.live.admission import obstacle
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.prolific import terms, transfers
from trial_site.prolific.api import NotNow, Prolific, is_mock, is_set_up, without_ids
from trial_site.prolific.syncing import read
from trial_site.review.models import Listing, Transfer
from trial_site.review.submissions import AT_WORK, AWAITING_REVIEW
from trial_site.studies.models import Study

# Then a process that died with a listing in hand is taken over. No payment relies on this.
_LEASE = timedelta(minutes=2)
_MOCK_SECS, _BUSY_SECS, _QUIET_SECS = 5, 60, 900


@contextmanager
def lease(listing: Listing) -> Iterator[bool]:
    """Whether no other process is at work on it."""
    row, now = Listing.objects.filter(pk=listing.pk), timezone.now()
    taken = bool(row.filter(busy_until__lte=now).update(busy_until=now + _LEASE))
    try:
        yield taken
    finally:
        row.filter(busy_until=now + _LEASE).update(busy_until=now)


def watch_soon(listing: Listing) -> None:
    Listing.objects.filter(pk=listing.pk).update(due_at=timezone.now())
    wake("watch_listing", listing.pk)


def wake_listings() -> None:
    if is_set_up():
        now = timezone.now()
        reopened = Listing.current().filter(due_at=None).exclude(study__state=Study.State.CLOSED)
        if reopened.exists():
            reopened.update(due_at=now)
        due = Listing.current().filter(due_at__lte=now, busy_until__lte=now)
        for pk in due.values_list("pk", flat=True):
            wake("watch_listing", pk)


@shared_task(name="watch_listing")
def watch_listing(listing_id: int) -> None:
    listing = Listing.current().filter(pk=listing_id, due_at__lte=timezone.now()).first()
    if not (listing and is_set_up()) or unconfirmed_restore():
        return
    with lease(listing) as taken, Prolific() as api:
        if not taken:
            return
        row, wait_secs = Listing.objects.filter(pk=listing.pk), 0
        try:
            _catch_up(api, listing)
        except InputError as error:
            row.update(problem=without_ids(error))
            wait_secs = error.wait_secs if isinstance(error, NotNow) else 0
        # Unless a confirmation has asked for another round meanwhile.
        row.filter(due_at=listing.due_at).update(due_at=_next_reading(listing, wait_secs))


def _catch_up(api: Prolific, listing: Listing) -> None:
    account = read(api, listing)
    had_work = listing.transfers.filter(state=Transfer.State.QUEUED).exists()
    try:
        moved = _follow_the_study(api, listing)
    finally:
        transfers.read_back(api, listing, account)
        transfers.send_bonuses(api, listing, account)
        transfers.send_approvals(api, listing, account)
    if moved or had_work:
        read(api, listing)


def _follow_the_study(api: Prolific, listing: Listing) -> bool:
    """Pause while newcomers would be turned away, and resume after. True if it did either."""
    is_open = listing.study.effective_state == Study.State.OPEN
    if listing.state != "paused":
        pauses = listing.state == "active" and not is_open
        # Before the request, whose answer may be lost.
        Listing.objects.filter(pk=listing.pk).update(paused_by_site=pauses)
        listing.paused_by_site = pauses
        if pauses:
            api.move_study(listing.prolific_id, "PAUSE")
        return pauses
    resumes = listing.paused_by_site and is_open
    if not resumes or obstacle(listing.study) or terms.screening_is_used_up(listing):
        return False
    api.move_study(listing.prolific_id, "START")
    Listing.objects.filter(pk=listing.pk).update(paused_by_site=False)
    return True


def _next_reading(listing: Listing, wait_secs: int) -> datetime | None:
    closed = listing.study.state == Study.State.CLOSED
    busy = (
        listing.state in ("active", "publishing")
        or (listing.paused_by_site and not closed)
        or listing.transfers.filter(state__in=Transfer.PENDING).exists()
        or any(map(listing.states.get, AT_WORK))
    )
    is_over = closed and listing.state == "completed" and not listing.states.get(AWAITING_REVIEW)
    if is_over and not busy:
        return None
    secs = _MOCK_SECS if is_mock() else _BUSY_SECS if busy else _QUIET_SECS
    return timezone.now() + timedelta(seconds=max(secs, wait_secs))
