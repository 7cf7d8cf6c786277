"""Who holds a place in a study's quota, and taking one."""

import math
from datetime import timedelta

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from trial_site.calls.models import Stage
from trial_site.live.assignment import in_rotation
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Outcome, Participant, Study
from trial_site.studies.presence import places_lapsed_before

_PRESENT, _WORKERS_PER_LEARNER = timedelta(minutes=5), 1.5


def holders(study: Study) -> QuerySet[Participant]:
    """Those who are at work. Someone who has left stops counting against the quota."""
    return study.participants.filter(
        accepted_at__isnull=False,
        outcome="",
        withdrawn_at=None,
        last_seen_at__gte=places_lapsed_before(),
    )


def is_full(study: Study) -> bool:
    learners = in_rotation(study)
    if study.is_rehearsal or not (learners and all(each.quota for each in learners)):
        return False
    wanted = sum(max(0, each.quota - each.counted) for each in learners)
    done = holders(study).filter(excluded_for="").values_list("credited_calls", flat=True)
    return wanted <= sum(max(0, study.plan.calls_per_worker - each) for each in done)


def most_at_once(study: Study) -> int | None:
    """More workers than the learners can take would only wait, and be paid for no calls."""
    if study.is_rehearsal or not (study.plan.one_call_at_a_time and study.plan.calls_per_worker):
        return None
    return math.ceil(_WORKERS_PER_LEARNER * max(1, len(in_rotation(study))))


def _is_crowded(study: Study) -> bool:
    present = holders(study).filter(last_seen_at__gte=timezone.now() - _PRESENT)
    return (most := most_at_once(study)) is not None and present.count() >= most


def is_present(participant: Participant) -> bool:
    seen = participant.last_seen_at >= timezone.now() - _PRESENT
    return seen or participant.calls.filter(stage=Stage.OPEN).exists()


def free_place(participant: Participant) -> None:
    """For someone who has left the platform's study. What they have earned becomes due."""
    at_work = Participant.objects.filter(pk=participant.pk, outcome="", withdrawn_at=None)
    at_work.exclude(accepted_at=None).update(outcome=Outcome.PART_PAID, waiting_since=None)


def turned_away(study: Study) -> str:
    """Why a newcomer gets no place: the study's state, "full" or "busy"; or "" if they do."""
    if (state := study.effective_state) != Study.State.OPEN:
        return state
    return "full" if is_full(study) else "busy" if _is_crowded(study) else ""


def take_place(participant: Participant, publish_voice: bool = False) -> None:
    """With consent to the study's text, if it has one. A second click changes nothing.

    Someone who consents for a second time keeps their first terms, which their pages still show.
    """
    plan = participant.study.plan
    with one_at_a_time():
        if not turned_away(participant.study):
            newcomer = Participant.objects.filter(pk=participant.pk, accepted_at=None)
            newcomer.update(
                accepted_at=timezone.now(),
                consent_text=plan.consent_in_full,
                promises_in_english=plan.promises_in_english,
                agreed_pay=Coalesce("agreed_pay", Value(plan.pay)),
                agreed_minutes=Coalesce("agreed_minutes", plan.minutes),
                voice_may_be_published=publish_voice,
                outcome="",
            )
    participant.refresh_from_db()
