"""Where each worker stands. The dashboard, the report and the exports all count by this."""

from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When

from trial_site.calls.models import Call
from trial_site.studies.models import Outcome, Participant
from trial_site.studies.presence import places_lapsed_before

STANDINGS = {
    "undecided": "Did not answer the consent page",
    "declined": "Did not consent",
    "no_device": "Had no usable device",
    "screened_out": "Were screened out",
    "withdrew": "Withdrew",
    "left": "Left before finishing",
    "at_work": "Are still at work",
    "let_go": "Were let go early",
    "finished": "Finished",
}


def with_standing(workers: QuerySet[Participant]) -> QuerySet[Any]:
    """Each gets a `standing`: the first of these that holds."""
    has_called = Exists(Call.objects.filter(participant=OuterRef("pk")))
    rules = (
        ("withdrew", Q(withdrawn_at__isnull=False)),
        ("finished", Q(outcome=Outcome.FINISHED)),
        ("let_go", Q(outcome=Outcome.RELEASED)),
        ("screened_out", Q(outcome=Outcome.SCREENED_OUT)),
        ("no_device", Q(outcome=Outcome.NO_DEVICE)),
        # Their calls stay, under the consent that they had given.
        ("left", Q(has_called, outcome=Outcome.DECLINED)),
        ("declined", Q(outcome=Outcome.DECLINED)),
        ("undecided", Q(accepted_at=None)),
        ("at_work", Q(outcome="", last_seen_at__gte=places_lapsed_before())),
    )
    cases = (When(holds, Value(standing)) for standing, holds in rules)
    return workers.annotate(standing=Case(*cases, default=Value("left")))


def count_standings(workers: QuerySet[Participant]) -> dict[str, int]:
    found = list(with_standing(workers).values_list("standing", flat=True))
    return {standing: found.count(standing) for standing in STANDINGS}
