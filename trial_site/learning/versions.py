"""Storing, loading and pruning the versions of a learner."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import OuterRef

from policy.gp_sarsa import GPSarsa
from reward.arms import make_arm
from trial_site import learner as learning
from trial_site.calls.models import Call, Stage
from trial_site.learning.models import ModelVersion
from trial_site.storage import read_stored
from trial_site.studies.models import Learner, Study
from trial_site.studies.pinned import Pinned, Unavailable

# A judge may still be reading the version before the latest.
_RECENT = 3
_CHECKPOINT_EVERY, _CHECKPOINTS = 100, 5


def latest_version(learner: Learner) -> ModelVersion:
    return learner.versions.latest("number")


def write_file(learner: Learner, number: int, content: bytes) -> str:
    # The random part keeps two workers that race for one number from sharing a file.
    name = f"learners/{learner.pk}/{number:06}-{secrets.token_hex(4)}.npz"
    return default_storage.save(name, ContentFile(content))


def store_first_version(learner: Learner, content: bytes) -> None:
    learner.versions.create(number=0, file=write_file(learner, 0, content))


def load(version: ModelVersion) -> learning.Learner:
    """A private copy, free to learn."""
    arm = version.learner.arm
    fresh_arm = make_arm(arm.method, Pinned(arm.study).trained_models(arm))
    return learning.Learner.from_bytes(read_version(version), fresh_arm)


def read_version(version: ModelVersion) -> bytes:
    return _read(version.file)


def locked(learner: Learner) -> Learner:
    """A fresh copy, held until the transaction ends. Its versions change only under this lock."""
    return Learner.objects.select_for_update(no_key=True).get(pk=learner.pk)


@contextmanager
def next_version(latest: ModelVersion, content: bytes) -> Iterator[ModelVersion]:
    """An unsaved version whose file is safely written. Unless it gets saved, the file goes."""
    learner, number = latest.learner, latest.number + 1
    file = write_file(learner, number, content)
    try:
        yield ModelVersion(learner=learner, number=number, file=file, calls=latest.calls)
    finally:
        if not learner.versions.filter(number=number, file=file).exists():
            default_storage.delete(file)


def policy_at(learner_id: int, number: int) -> GPSarsa:
    """Shared between calls, so it must not learn."""
    return _policy(ModelVersion.objects.get(learner=learner_id, number=number).file)


@lru_cache(maxsize=16)
def _policy(file: str) -> GPSarsa:
    return learning.read_policy(_read(file))


def _read(file: str) -> bytes:
    try:
        if file:
            return read_stored(file)
    except FileNotFoundError:
        pass
    raise _missing(file)


def _missing(file: str) -> Unavailable:
    return Unavailable(f"A learner's file, {file}, is missing. Restore it.")


def check_latest(study: Study) -> None:
    newest = ModelVersion.objects.filter(learner=OuterRef("pk")).order_by("-number")
    learners = Learner.objects.filter(arm__study=study).annotate(file=newest.values("file")[:1])
    for learner in learners:
        # A rebuild may have replaced it since it was listed.
        gone = not (learner.file and default_storage.exists(learner.file))
        if gone and latest_version(learner).file == learner.file:
            raise _missing(learner.file)


def prune(learner: Learner) -> None:
    """Keep the first version and those of open calls; and of those since the last rebuild, the
    latest few and a few checkpoints."""
    with transaction.atomic():
        clean_from, latest = locked(learner).rebuilt_as, latest_version(learner).number
        checkpoints = range(0, latest + 1, _CHECKPOINT_EVERY)[-_CHECKPOINTS:]
        recent = range(latest - _RECENT + 1, latest + 1)
        in_use = Call.objects.filter(stage=Stage.OPEN).values_list("learner", "policy_version")
        kept = {0, *(number for owner, number in in_use if owner == learner.pk)}
        kept |= {number for number in (*checkpoints, *recent) if number >= clean_from}
        stored = ModelVersion.objects.filter(learner=learner).exclude(file="")
        spare = {v.pk: v.file for v in stored if v.number not in kept}
        # Files first, so that a crash between the two leaves none behind unrecorded.
        for file in spare.values():
            default_storage.delete(file)
        ModelVersion.objects.filter(pk__in=spare).update(file="")
