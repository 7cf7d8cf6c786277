"""Which call a listener gets next, and keeping their answers.

Calls go out in a random order and none can be skipped. So whenever the work stops, those that are
labelled are a random part of the sample.
"""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from trial_site.listening.models import Label, Listener, Round, RoundCall
from trial_site.listening.permitted import for_listeners
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Study

# After this, a call that has no answers goes to another listener as well.
_HELD = timedelta(minutes=30)


def _on_offer(study: Study) -> QuerySet[RoundCall]:
    drawn = RoundCall.objects.filter(round__study=study, wanted__gt=0)
    permitted = drawn.filter(call__participant__in=for_listeners(study))
    return permitted.filter(round__state=Round.State.LISTENING)


def _own(listener: Listener) -> QuerySet[Label]:
    labels = listener.labels.filter(subject__in=_on_offer(listener.study))
    return labels.select_related("subject__round", "subject__call__task")


def free_for(listener: Listener) -> QuerySet[RoundCall]:
    standing = Q(labels__given_at__isnull=False) | Q(labels__shown_at__gt=timezone.now() - _HELD)
    others = _on_offer(listener.study).exclude(pk__in=listener.labels.values("subject"))
    return others.alias(taken=Count("labels", filter=standing)).filter(taken__lt=F("wanted"))


def next_label(listener: Listener) -> Label | None:
    """A reload gives the same one."""
    with one_at_a_time():
        if in_hand := _own(listener).filter(given_at=None).first():
            return in_hand
        subject = free_for(listener).order_by("place").first()
        return listener.labels.create(subject=subject) if subject else None


def last_label(listener: Listener) -> Label | None:
    return _own(listener).exclude(given_at=None).order_by("given_at").last()


def reachable_label(listener: Listener, label_id: UUID) -> Label | None:
    """The one in hand, and the last, whose answers they may still change."""
    label = _own(listener).filter(pk=label_id).first()
    return label if label and (not label.given_at or label == last_label(listener)) else None


def keep_answers(label: Label, answers: Sequence[bool | None]) -> None:
    given_at = label.given_at or timezone.now()
    Label.objects.filter(pk=label.pk).update(answers=list(answers), given_at=given_at)
