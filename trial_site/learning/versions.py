"""Storing, loading and pruning the versions of a learner."""

import secrets
from functools import lru_cache

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from policy.gp_sarsa import GPSarsa
from reward.arms import make_arm
from trial_site import learner as learning
from trial_site.calls.models import Stage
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
    fresh_arm = make_arm(arm.name, Pinned(arm.study).trained_models())
    return learning.Learner.from_bytes(_read(version.file), fresh_arm)


def policy_at(learner_id: int, number: int) -> GPSarsa:
    """Shared between calls, so it must not learn."""
    return _policy(ModelVersion.objects.get(learner=learner_id, number=number).file)


@lru_cache(maxsize=16)
def _policy(file: str) -> GPSarsa:
    return learning.read_policy(_read(file))


def _read(file: str) -> bytes:
    _require(file)
    return read_stored(file)


def _require(file: str) -> None:
    if not default_storage.exists(file):
        raise Unavailable(f"A learner's file, {file}, is missing. Restore it.")


def check_latest(study: Study) -> None:
    for learner in Learner.objects.filter(arm__study=study):
        _require(latest_version(learner).file)


def prune(learner: Learner) -> None:
    """Keep the first version, the latest few, a few checkpoints, and those of open calls."""
    with transaction.atomic():
        latest = latest_version(learner).number
        checkpoints = range(0, latest + 1, _CHECKPOINT_EVERY)
        in_use = learner.calls.filter(stage=Stage.OPEN).values_list("policy_version", flat=True)
        spare = (
            learner.versions.filter(number__lte=latest - _RECENT)
            .exclude(number__in=[0, *checkpoints[-_CHECKPOINTS:], *in_use])
            .exclude(file="")
        )
        files = list(spare.values_list("file", flat=True))
        spare.update(file="")
    for file in files:
        default_storage.delete(file)
