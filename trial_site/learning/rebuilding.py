"""Rebuilding a learner from its log, to take calls out or put them back."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F

from callroom import learner as learning
from dialogue.errors import InputError
from trial_site.calls.models import Call
from trial_site.celery import wake
from trial_site.learning import versions
from trial_site.learning.first_version import recover_first_version
from trial_site.learning.models import StoredVerdict, Update
from trial_site.learning.replaying import replay, updates_in
from trial_site.learning.sending import queue_changes
from trial_site.learning.steps import Overtaken
from trial_site.store.database import one_at_a_time, snapshot
from trial_site.store.files import stored_under
from trial_site.studies.models import Learner, Participant, Study

_BATCH = 500


def want_rebuild(learner_ids: Iterable[int]) -> None:
    for pk in sorted(learner_ids):
        Learner.objects.filter(pk=pk).update(rebuilds_wanted=F("rebuilds_wanted") + 1)
        wake("learn_calls", pk)


def may_have_learned_words(call: Call) -> bool:
    """A shipped reward keeps only calls that it asked about. A lab's own part may keep any."""
    arm, read = call.learner.arm, StoredVerdict.objects.filter(call=call, read_words=True)
    if arm.has_outside_code:
        return arm.learns or read.exists()
    return read.filter(asked=True).exists()


def set_exclusion(participant: Participant, reason: str) -> None:
    with one_at_a_time():
        if Study.objects.get(pk=participant.study_id).is_frozen:
            raise InputError("Close the study first. Its evaluation is running.")
        apply_exclusion(participant, reason)


def apply_exclusion(participant: Participant, reason: str) -> None:
    """An empty reason puts their calls back. Policies that evaluation froze stay as they are."""
    with one_at_a_time():
        study = Study.objects.get(pk=participant.study_id)
        changes = bool(participant.locked().excluded_for) != bool(reason)
        Participant.objects.filter(pk=participant.pk).update(excluded_for=reason)
        if changes and not study.evaluating:
            # This locks the learners, so that no update is added behind the next line's back.
            want_rebuild(set(participant.calls.values_list("learner", flat=True)))
            Update.objects.filter(call__participant=participant).update(withheld=bool(reason))


def load_start(learner: Learner) -> learning.LearnerParts:
    """Version 0, which is made again if it is damaged: no erasure should have to wait for that."""
    first = learner.versions.get(number=0)
    if versions.damage_to(first.file):
        versions.replace_file(first, recover_first_version(learner))
    return versions.load(learner.versions.get(number=0))


def rebuild(learner: Learner) -> None:
    start = load_start(learner)
    with snapshot():
        latest = versions.latest_version(learner)
        rebuilt = replay(start, updates_in(learner), rework=True)
    with versions.next_version(latest, rebuilt.learner.to_bytes()) as version, transaction.atomic():
        now = versions.locked(learner)
        if (now.rebuilds_wanted, versions.latest_version(learner)) != (
            learner.rebuilds_wanted,
            latest,
        ):
            raise Overtaken
        version.calls = rebuilt.calls
        version.save()
        Update.objects.bulk_update(rebuilt.updates, ["probability", "reward"], _BATCH)
        queue_changes(now, rebuilt.updates)
        now.rebuilds_done, now.rebuilt_as = now.rebuilds_wanted, version.number
        now.save()
    versions.prune(learner)
    # A worker that was killed while writing leaves a file that no version names.
    named = set(learner.versions.exclude(file="").values_list("file", flat=True))
    for file in set(stored_under(f"learners/{learner.pk}")) - named:
        number = PurePosixPath(file).name.partition("-")[0]
        if not number.isdigit() or int(number) <= version.number:
            default_storage.delete(file)
