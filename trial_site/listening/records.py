"""A study's labels as plain rows, for its figures and its exports."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trial_site.listening.models import Label, Round
from trial_site.listening.rates import Labelled
from trial_site.studies.models import Study

ANSWERS = {True: "yes", False: "no", None: "cannot_tell"}


def labelled_in(study: Study) -> Iterator[Labelled]:
    """Withdrawn workers' go before they are erased."""
    for each in study.rounds.all():
        yield from _of_round(each)


def _of_round(of: Round) -> Iterator[Labelled]:
    given = defaultdict[int, list[tuple[int, Any]]](list)
    labels = Label.objects.filter(subject__round=of).exclude(given_at=None).order_by("given_at")
    for subject, listener, answers in labels.values_list("subject", "listener__number", "answers"):
        given[subject].append((listener, answers))
    about = ("participant__pseudonym", "participant__excluded_for", "learner__arm__name")
    of_call = (f"call__{each}" for each in (*about, "learner__number", "task__scenario"))
    calls = of.calls.filter(call__participant__withdrawn_at=None).order_by("place")
    rows = calls.values_list("pk", "predictions", "chance", "wanted", "call", *of_call)
    for pk, predictions, chance, wanted, call, name, why, *system in rows:
        # A listener who was slow may have added one more than was wanted.
        own, lacking = given[pk][:wanted], 2 - len(given[pk][:wanted])
        listeners = [listener for listener, _ in own] + [None] * lacking
        for place in range(len(of.questions)):
            first, second = [ANSWERS[answers[place]] for _, answers in own] + [""] * lacking
            facts = (str(call), name, bool(why), *system)
            draw = (predictions and predictions[place], chance, wanted > 0)
            yield Labelled._make((of.number, place + 1, *facts, *draw, first, second, *listeners))
