"""A study's labels as plain rows, for its figures and its exports."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from django.db.models import Value
from orjson import loads

from trial_site.calls.models import Call
from trial_site.listening.models import Label, Round
from trial_site.listening.rates import Labelled
from trial_site.store.database import stored_rows, uuid_text
from trial_site.studies.models import Learner, Study

ANSWERS = {True: "yes", False: "no", None: "cannot_tell"}
_OF_A_WORKER, _UNLABELLED = ("pk", "pseudonym", "excluded_for"), ("", "", None, None)


def labelled_in(study: Study) -> Iterator[Labelled]:
    """Withdrawn workers' go before they are erased."""
    for each in study.rounds.all():
        yield from _of_round(each)


def _of_round(of: Round) -> Iterator[Labelled]:
    given = defaultdict[int, list[tuple[int, Any]]](list)
    labels = Label.objects.filter(subject__round=of).exclude(given_at=None).order_by("given_at")
    for subject, listener, answers in labels.values_list("subject", "listener__number", "answers"):
        given[subject].append((listener, answers))
    people = of.study.participants.filter(withdrawn_at=None)
    workers = {pk: (name, bool(why)) for pk, name, why in people.values_list(*_OF_A_WORKER)}
    learners = Learner.objects.filter(arm__study=of.study)
    systems = {pk: system for pk, *system in learners.values_list("pk", "arm__name", "number")}
    # Calls are read in the order in which they are stored, which is much quicker than a join.
    scenario = "task__scenario" if of.study.plan.has_scenarios else Value("")
    calls = Call.objects.filter(learner__in=systems).order_by()
    about = {
        call: (uuid_text(call), *workers[who], *systems[learner], scenario)
        for call, who, learner, scenario in stored_rows(
            calls.values_list("pk", "participant", "learner", scenario)
        )
        if who in workers
    }
    fields = ("place", "pk", "predictions", "chance", "wanted", "call")
    unasked, rows = [None] * len(of.questions), stored_rows(of.calls.values_list(*fields))
    for _, pk, predictions, chance, wanted, call in sorted(rows, key=itemgetter(0)):
        if not (facts := about.get(call)):
            continue
        # A listener who was slow may have added one more than was wanted.
        own = given[pk][:wanted] if wanted else ()
        for place, predicted in enumerate(loads(predictions or "null") or unasked):
            labelled = _labels(own, place) if own else _UNLABELLED
            draw = (predicted, chance, wanted > 0)
            yield Labelled._make((of.number, place + 1, *facts, *draw, *labelled))


def _labels(given: Sequence[tuple[int, Any]], place: int) -> tuple[object, ...]:
    """Both labels for one question, and then both listeners."""
    lacking = 2 - len(given)
    labels = [ANSWERS[answers[place]] for _, answers in given] + [""] * lacking
    return (*labels, *(listener for listener, _ in given), *[None] * lacking)
