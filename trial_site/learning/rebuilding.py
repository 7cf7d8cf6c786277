"""Rebuilding a learner from its log, to take calls out or put them back."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, Q, QuerySet

from trial_site import learner as learning
from trial_site.celery import wake
from trial_site.learning import versions
from trial_site.learning.models import Update
from trial_site.learning.steps import Overtaken, record_of, verdict_of
from trial_site.storage import stored_under
from trial_site.studies.models import Learner, Participant

_EXCLUDED = ~Q(call__participant__excluded_for="")


def want_rebuild(learner_ids: Iterable[int]) -> None:
    for pk in sorted(learner_ids):
        Learner.objects.filter(pk=pk).update(rebuilds_wanted=F("rebuilds_wanted") + 1)
        wake("learn_calls", pk)


@transaction.atomic
def set_exclusion(participant: Participant, reason: str) -> None:
    """An empty reason puts their calls back."""
    changes = bool(participant.locked().excluded_for) != bool(reason)
    Participant.objects.filter(pk=participant.pk).update(excluded_for=reason)
    if changes:
        want_rebuild(set(participant.calls.values_list("learner", flat=True)))


def replay(learner: Learner, updates: QuerySet[Update]) -> tuple[learning.Learner, int]:
    """The learner after these updates, and how many its policy learned. It never asks again."""
    rebuilt, calls = versions.load(learner.versions.get(number=0)), 0
    ordered = updates.order_by("version__number").select_related(
        "call__verdict", "call__participant"
    )
    for update in list(ordered):
        reward = rebuilt.learn(record_of(update.call), verdict_of(update.call), update.rating)
        calls += reward is not None
    return rebuilt, calls


def rebuild(learner: Learner) -> None:
    latest, updates = (
        versions.latest_version(learner),
        Update.objects.filter(version__learner=learner),
    )
    rebuilt, calls = replay(learner, updates.exclude(_EXCLUDED))
    with versions.next_version(latest, rebuilt.to_bytes()) as version, transaction.atomic():
        now = versions.locked(learner)
        if (now.rebuilds_wanted, versions.latest_version(learner)) != (
            learner.rebuilds_wanted,
            latest,
        ):
            raise Overtaken
        version.calls = calls
        version.save()
        updates.filter(withheld=True).exclude(_EXCLUDED).update(withheld=False)
        updates.filter(_EXCLUDED).update(withheld=True)
        now.rebuilds_done, now.rebuilt_as = now.rebuilds_wanted, version.number
        now.save()
    versions.prune(learner)
    # A worker that was killed while writing leaves a file that no version names.
    named = set(learner.versions.exclude(file="").values_list("file", flat=True))
    for file in set(stored_under(f"learners/{learner.pk}")) - named:
        number = PurePosixPath(file).name.partition("-")[0]
        if not number.isdigit() or int(number) <= version.number:
            default_storage.delete(file)
