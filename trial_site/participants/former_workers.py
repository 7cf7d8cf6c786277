"""Knowing a worker whose platform id has been erased, so that nobody takes part twice."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from trial_site.privacy.retention import Kept
from trial_site.studies.consent import KEYED_HASH_SENTENCE
from trial_site.studies.models import FormerWorkers, Outcome, Participant, Study

_PROMISE_TO_ERASE = "We erase your platform id"


def _hash_of(study: Study, platform_id: str) -> str:
    """It needs the site's secret key, and is another in each study."""
    salt = f"callroom.former-workers.{study.created_at.timestamp()}"
    return salted_hmac(salt, platform_id, algorithm="sha256").hexdigest()[:32]


def _allows_a_hash(consent: str) -> bool:
    return KEYED_HASH_SENTENCE in consent or _PROMISE_TO_ERASE not in consent


def before_erasing_ids(study: Study, participants: Iterable[Participant]) -> None:
    """In the transaction that erases them. Whoever had not finished could no longer be paid."""
    agreed = study.participants.filter(pk__in=[e.pk for e in participants]).exclude(
        accepted_at=None
    )
    agreed.filter(outcome="", withdrawn_at=None).update(outcome=Outcome.PART_PAID)
    named = agreed.exclude(platform_id="").values_list(
        "platform_id", "consent_text", "promises_in_english"
    )
    new = {_hash_of(study, name) for name, *texts in named if _allows_a_hash(" ".join(texts))}
    if new and Study.objects.filter(pk=study.pk).exclude(state=Study.State.CLOSED).exists():
        kept = FormerWorkers.objects.select_for_update().get_or_create(study=study)[0]
        kept.hashes = sorted(new.union(kept.hashes))
        kept.save()


def has_taken_part(study: Study, platform_id: str) -> bool:
    kept = FormerWorkers.objects.filter(study=study).first()
    return bool(kept and _hash_of(study, platform_id) in kept.hashes)


def forget(study: Study) -> None:
    """The emptied row is the work item for the copies in backups."""
    FormerWorkers.objects.filter(study=study).update(hashes=[])


def without_ids(study: Study) -> QuerySet[Participant]:
    """Those who took part, and whose id has since been erased."""
    return study.participants.filter(expiries__kept=Kept.PLATFORM_IDS).exclude(accepted_at=None)


def has_lost_id(participant: Participant) -> bool:
    """Then no more work of theirs could be paid."""
    return (
        not participant.platform_id and participant.expiries.filter(kept=Kept.PLATFORM_IDS).exists()
    )
