"""The rows behind a report. They hold no words and no voice."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from trial_site.analysis.call_facts import why_left_out
from trial_site.analysis.standings import with_standing
from trial_site.calls.models import Call
from trial_site.exports.selection import status_of
from trial_site.report.recompute import NUMBERS, WORDS
from trial_site.store.database import uuid_text
from trial_site.studies.models import Learner, Study

# Under the names that they have in an export's `calls.csv`.
CALL_COLUMNS = (
    *("call", "participant", "participant_status", "arm", "learner", "number", "left_out"),
    *WORDS,
    *NUMBERS,
)


class Worker(NamedTuple):
    # Whoever withdrew has no pseudonym.
    participant: str
    standing: str
    excluded: bool
    arms: list[str]


def call_rows(study: Study, facts: dict[str, Sequence[Any]]) -> Iterator[tuple[object, ...]]:
    """A call that does not count has no number."""
    people = study.participants.only("pseudonym", "outcome", "excluded_for", "study")
    callers = {each.pk: (each.pseudonym, status_of(each)) for each in people}
    learners = Learner.objects.filter(arm__study=study).select_related("arm").in_bulk()
    names = ("call", "caller", "learner", "evaluation", "counted", "excluded", "end_reason")
    numbers = Counter[tuple[int, bool]]()
    for row in zip(*(facts[name] for name in (*names, *WORDS, *NUMBERS)), strict=True):
        call, caller, learner, evaluation, counted, excluded, reason, *plain = row
        numbers[learner, evaluation] += counted
        place = (learners[learner].arm.name, learners[learner].number)
        number = numbers[learner, evaluation] if counted else None
        left_out = why_left_out(counted, reason, excluded)
        yield (uuid_text(call), *callers[caller], *place, number, left_out, *plain)


def worker_rows(study: Study) -> list[Worker]:
    met = defaultdict(set)
    calls = Call.objects.filter(learner__arm__study=study).order_by()
    for worker, arm in calls.values_list("participant", "learner__arm__name").distinct():
        met[worker].add(arm)
    fields = ("pk", "pseudonym", "standing", "excluded_for", "arm_order")
    people = with_standing(study.participants.all()).values_list(*fields)
    return sorted(
        Worker(name * (standing != "withdrew"), standing, bool(why), arms or sorted(met[pk]))
        for pk, name, standing, why, order in people
        # An order of pairs names each arm many times.
        for arms in [[] if study.plan.asks_preference else order]
    )
