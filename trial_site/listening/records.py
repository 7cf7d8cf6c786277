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
    who, learner = "call__participant", "call__learner"
    about = (f"{who}__pseudonym", f"{who}__excluded_for", f"{learner}__arm__name")
    fields = ("pk", "call", *about, f"{learner}__number", "predictions", "chance", "wanted")
    calls = of.calls.filter(call__participant__withdrawn_at=None).order_by("place")
    for pk, call, name, why, arm, number, predictions, chance, wanted in calls.values_list(*fields):
        # A listener who was slow may have added one more than was wanted.
        own, lacking = given[pk][:wanted], 2 - len(given[pk][:wanted])
        listeners = [listener for listener, _ in own] + [None] * lacking
        for place in range(len(of.questions)):
            first, second = [ANSWERS[answers[place]] for _, answers in own] + [""] * lacking
            facts = (str(call), name, bool(why), arm, number)
            draw = (predictions and predictions[place], chance, wanted > 0)
            yield Labelled._make((of.number, place + 1, *facts, *draw, first, second, *listeners))
