"""Erasing recordings and platform ids on time, after a notice, and with no pay lost unasked."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from celery import shared_task
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from trial_site.calls.models import Stage
from trial_site.celery import wake
from trial_site.design.confirmations import people
from trial_site.participants import former_workers
from trial_site.participants.earnings import earned
from trial_site.privacy.copies import erase_expired_copies, erase_hashes_from_backups
from trial_site.privacy.held_exports import delete_exports_with_recordings
from trial_site.privacy.retention import Kept, erase_rows, expiring
from trial_site.review import pay
from trial_site.review.models import Expiry, Notice, Transfer
from trial_site.store.database import one_at_a_time
from trial_site.studies.costs import counted
from trial_site.studies.models import FormerWorkers, Participant, Study

_LOG = logging.getLogger(__name__)
USUAL_NOTICE, LEAST_NOTICE = timedelta(days=7), timedelta(days=1)
# Each erasure rewrites the automatic backups, so those due within this go together.
_EARLY = timedelta(hours=1)
# A larger transaction would hold up live calls.
_BATCH, _EVERY_SECS = 100, 60
_woken_at = -float("inf")


def wake_expiry() -> None:
    global _woken_at
    if time.monotonic() - _woken_at > _EVERY_SECS:
        _woken_at = time.monotonic()
        wake("expire")


@shared_task(name="expire")
def expire() -> None:
    """A rehearsal holds only bots and staff, and is discarded whole."""
    for study in Study.objects.filter(original=None):
        for kept in Kept:
            if (notice := _post_notice(study, kept)) and _erase_due(notice):
                _post_notice(study, kept)
        _erase_ids_of_visitors(study)
    erase_copies()
    for emptied in FormerWorkers.objects.filter(hashes=[]):
        if erase_hashes_from_backups(emptied.study):
            FormerWorkers.objects.filter(pk=emptied.pk, hashes=[]).delete()


def _erase_ids_of_visitors(study: Study) -> None:
    """Of those who asked for it, and have neither a consent nor pay on record."""
    asked = study.participants.filter(withdrawn_at__isnull=False, accepted_at=None, payments=None)
    if (asked := asked.exclude(platform_id="")).exists():
        with one_at_a_time():
            erase(Kept.PLATFORM_IDS, [each for each in asked if not earned(each)])


def _expiring(study: Study, kept: Kept, days: int, by: datetime) -> QuerySet[Participant]:
    found = expiring(study, kept, days, by)
    if kept == Kept.PLATFORM_IDS:
        return found
    # This spares a search through all their turns.
    done = Expiry.objects.filter(participant=OuterRef("pk"), kept=kept)
    return found.exclude(Exists(done.filter(erased_at__gt=OuterRef("last_seen_at"))))


def unpaid(participants: QuerySet[Participant]) -> dict[Participant, Decimal]:
    """What each has yet to get, even if it is on no list yet, or on its way."""
    pending = Transfer.objects.filter(state__in=Transfer.PENDING)
    on_its_way = set(pending.values_list("payment", flat=True))
    owed = {}
    for each in pay.with_payments(participants.filter(pay_refused_for="")):
        listed = sum((line.amount for line in pay.due_to(each)), Decimal(0))
        sending = sum(e.amount for e in pay.payments_to(each) if e.pk in on_its_way)
        if amount := max(listed, earned(each) - pay.paid(each)) + sending:
            owed[each] = amount
    return owed


def held_for_pay(study: Study) -> dict[Participant, Decimal]:
    """Those whose platform id is past its time, and is still needed to pay them."""
    days = Kept.PLATFORM_IDS.days(study.plan)
    return unpaid(expiring(study, Kept.PLATFORM_IDS, days, timezone.now())) if days else {}


def _post_notice(study: Study, kept: Kept) -> Notice | None:
    days, now, standing = kept.days(study.plan), timezone.now(), study.notices.filter(kept=kept)
    soon = _expiring(study, kept, days, now + USUAL_NOTICE) if days else None
    visits = sorted(soon.values_list("last_seen_at", flat=True)) if soon is not None else []
    notice = standing.first()
    if notice and not (visits and notice.days == days):
        standing.delete()
        notice = None
    if soon is None or not (days and visits):
        return None
    posted_at = notice.posted_at if notice else now
    first = max(visits[0] + timedelta(days=days), posted_at + LEAST_NOTICE)
    when = f"from {first.day} {first:%b %Y, %H:%M} UTC" if first > now else "as their time comes"
    text = (
        f"'{study}' keeps {kept.label} for {counted(days, 'day')}. Those of "
        f"{counted(len(visits), 'participant')} will be erased for good within a week, {when}."
    )
    if kept == Kept.PLATFORM_IDS and (owed := unpaid(soon)):
        text += (
            f" Pay is still due to {people(study, list(owed.values()))}. Their ids outlast the "
            "promise until an admin pays them, or erases the ids on the Payments page."
        )
    if not notice:
        _LOG.warning("%s", text)
    if not notice or notice.text != text:
        fields = {"days": days, "text": text, "posted_at": posted_at}
        notice = study.notices.update_or_create(kept=kept, defaults=fields)[0]
    return notice


def _erase_due(notice: Notice) -> bool:
    study, kept, now = notice.study, Kept(notice.kept), timezone.now()

    def due(by: datetime, **among: object) -> list[Participant]:
        found = _expiring(study, kept, notice.days, by).filter(**among)
        found = found.exclude(calls__stage=Stage.OPEN)
        held = unpaid(found) if kept == Kept.PLATFORM_IDS else {}
        return [each for each in found if each not in held]

    if notice.posted_at > now - LEAST_NOTICE or not due(now):
        return False
    keys = [each.pk for each in due(now + _EARLY)]
    for start in range(0, len(keys), _BATCH):
        with one_at_a_time():
            study.refresh_from_db()
            if kept.days(study.plan) == notice.days:
                erase(kept, due(now + _EARLY, pk__in=keys[start : start + _BATCH]))
    return True


def erase(kept: Kept, participants: Sequence[Participant]) -> None:
    """Of one study, in a transaction. `erase_copies` does the rest."""
    if participants:
        _erase_rows(kept, participants, now := timezone.now())
        Expiry.objects.bulk_create(
            Expiry(participant=each, kept=kept, erased_at=now) for each in participants
        )
        if kept == Kept.RECORDINGS:
            delete_exports_with_recordings(participants[0].study)


def _erase_rows(kept: Kept, participants: Sequence[Participant], made_by: datetime) -> None:
    if kept == Kept.PLATFORM_IDS:
        former_workers.before_erasing_ids(participants[0].study, participants)
    erase_rows(kept, participants, made_by)


def erase_copies() -> None:
    groups = defaultdict(list)
    for each in Expiry.objects.filter(copies_remain=True).select_related("participant"):
        groups[each.participant.study_id, Kept(each.kept)].append(each)
    for (_, kept), expiries in groups.items():
        # Whoever has been back since may have new recordings, which another's date must not take.
        by_date = defaultdict(list)
        latest = max(each.erased_at for each in expiries)
        for each in expiries:
            is_back = each.participant.last_seen_at > each.erased_at
            by_date[each.erased_at if is_back else latest].append(each)
        for by, own in by_date.items():
            if erase_expired_copies(kept, [each.participant for each in own], by):
                Expiry.objects.filter(pk__in=[each.pk for each in own]).update(copies_remain=False)


def expire_again(expiries: Iterable[tuple[str, str, datetime]]) -> None:
    """After a restore: each is a pseudonym, what was erased, and when."""
    # The backup's notices are old, and its staff may never have seen them.
    Notice.objects.all().delete()
    for pseudonym, kept, erased_at in expiries:
        if participant := Participant.objects.filter(pseudonym=pseudonym).first():
            _erase_rows(Kept(kept), [participant], erased_at)
            participant.expiries.get_or_create(kept=kept, erased_at=erased_at)
