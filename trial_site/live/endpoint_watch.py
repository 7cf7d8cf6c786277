"""Why a study whose arms use endpoints must draw no call just now."""

from datetime import timedelta
from itertools import takewhile
from typing import Any

from django.db.models import FloatField, Func, Sum
from django.utils import timezone

from trial_site.calls.model_use import is_over_budget
from trial_site.calls.models import Call, EndReason
from trial_site.studies.endpoints import endpoint_names, endpoint_trouble
from trial_site.studies.models import Study

# Each outage in a row doubles the wait, since every try is a call that is paid for.
FIRST_WAIT, _MOST_DOUBLINGS = timedelta(minutes=1), 4


def endpoint_obstacle(study: Study) -> str:
    if study.plan.streams and _agents_minutes(study) >= (minutes := study.plan.minutes_budget):
        return f"Its {minutes:,} minutes are spent. Raise minutes_budget to go on."
    if not any(endpoint_names(study.plan)):
        return ""
    if trouble := endpoint_trouble(study.plan, for_people=not study.is_rehearsal):
        return trouble
    if is_over_budget(study):
        return f"Its {study.plan.token_budget:,} tokens are spent. Raise token_budget to go on."
    recent = Call.objects.filter(started_at__gte=timezone.now() - timedelta(hours=2))
    lost = recent.filter(learner__arm__study=study, end_reason=EndReason.OUTAGE)
    for arm in set(lost.values_list("learner__arm", flat=True)):
        ended = recent.filter(learner__arm=arm, ended_at__isnull=False).order_by("-ended_at")
        outages = list(takewhile(lambda call: call.end_reason == EndReason.OUTAGE, ended[:100]))
        if outages and outages[0].ended_at:
            # Calls that were open together met one outage.
            tries = len({call.started_at.replace(second=0, microsecond=0) for call in outages})
            until = outages[0].ended_at + FIRST_WAIT * 2 ** min(tries - 1, _MOST_DOUBLINGS)
            if timezone.now() < until:
                why = outages[0].part_error or "An endpoint is down."
                return f"{why} It is tried again at {until:%H:%M:%S} UTC."
    return ""


def _agents_minutes(study: Study) -> float:
    """With those of the calls that are open."""
    calls = Call.objects.filter(learner__arm__study=study, learner__arm__parts__has_key="agent")
    spent = (
        some.aggregate(all=Sum(_Minutes(end) - _Minutes("started_at")))["all"] or 0.0
        for some, end in (
            (calls.exclude(ended_at=None), "ended_at"),
            (calls.filter(ended_at=None), "last_seen_at"),
        )
    )
    return round(sum(spent), 3)


class _Minutes(Func):
    """Since some moment. On SQLite, Django would subtract two times in Python, row by row."""

    template, output_field = "CAST(EXTRACT(EPOCH FROM %(expressions)s) / 60 AS float)", FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> Any:
        return self.as_sql(compiler, connection, template="julianday(%(expressions)s) * 1440")
