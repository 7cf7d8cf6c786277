"""How far a round has come."""

from dataclasses import dataclass

from django.db.models import Count, Q

from trial_site.listening.models import Round
from trial_site.listening.rounds import calls_set_aside


@dataclass(frozen=True)
class Standing:
    calls: int
    sent_to_model: int
    labels_wanted: int
    labels_given: int
    # Calls that have one label, and wait for another listener's.
    second_labels_wanted: int


def standing_of(of: Round) -> Standing:
    calls = of.calls.exclude(call__in=calls_set_aside(of))
    given = Count("labels", filter=Q(labels__given_at__isnull=False))
    drawn = list(calls.filter(wanted__gt=0).values_list("pk", "wanted").annotate(given=given))
    return Standing(
        calls.count(),
        calls.filter(predictions__isnull=False).count(),
        sum(wanted for _, wanted, _ in drawn),
        sum(min(wanted, given) for _, wanted, given in drawn),
        sum((wanted, given) == (2, 1) for _, wanted, given in drawn),
    )
