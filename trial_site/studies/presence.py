"""Counting the time that a participant works, and when they count as gone."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from trial_site.studies.models import Participant

# A longer gap between two pages is a break, not work.
_LONGEST_STEP_SECS = 600


def places_lapsed_before() -> datetime:
    """Someone who was last seen before this holds no place."""
    return timezone.now() - timedelta(seconds=settings.PLACE_SECS)


def note_presence(participant: Participant, answering: bool = False) -> None:
    """A questionnaire is work, even after the last call."""
    now = timezone.now()
    gap = (now - participant.last_seen_at).total_seconds()
    worked = gap if gap < _LONGEST_STEP_SECS and (answering or not participant.outcome) else 0
    unchanged = Participant.objects.filter(pk=participant.pk, last_seen_at=participant.last_seen_at)
    participant.last_seen_at, participant.active_secs = now, participant.active_secs + worked
    unchanged.update(last_seen_at=now, active_secs=participant.active_secs)
