"""Storing, loading and pruning the versions of a learner."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import OuterRef, Q

from callroom import learner as learning
from callroom.parts.saved_policies import SavedPolicy
from dialogue.arrays import part
from dialogue.pipeline.loop import Policy
from policy.shared_gp import is_retired
from trial_site.calls.models import Call, Stage
from trial_site.learning.models import ModelVersion
from trial_site.store.files import read_stored
from trial_site.studies.models import Learner, Study, StudyArm
from trial_site.studies.pinned import Pinned, Unavailable
from trial_site.studies.pinned_arm import PinnedArm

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


def replace_file(version: ModelVersion, content: bytes) -> None:
    """Unless it has been pruned or replaced meanwhile."""
    file = write_file(version.learner, version.number, content)
    with transaction.atomic():
        locked(version.learner)
        replaced = ModelVersion.objects.filter(pk=version.pk, file=version.file).update(file=file)
    if spare := version.file if replaced else file:
        transaction.on_commit(lambda: default_storage.delete(spare))


def from_content(learner: Learner, content: bytes) -> learning.LearnerParts:
    return PinnedArm(learner.arm).fresh_learner().restored(content)


def load(version: ModelVersion) -> learning.LearnerParts:
    """A private copy, free to learn."""
    # Read first: an arm can take seconds to load, and by then the file may have been pruned.
    content = read_version(version)
    return from_content(version.learner, content)


def read_version(version: ModelVersion) -> bytes:
    return _read(version.file)


@lru_cache(maxsize=1024)
def holds_retired_design(file: str) -> bool:
    return is_retired(part("policy", learning.stored_arrays(_read(file))))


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


def policy_of(call: Call) -> Policy:
    """Shared between calls, so it must not learn."""
    file = ModelVersion.objects.get(learner=call.learner_id, number=call.policy_version).file
    return _policy(call.learner.arm, file, not call.evaluation)


@lru_cache(maxsize=16)
def _policy(arm: StudyArm, file: str, explores: bool) -> Policy:
    return PinnedArm(arm).live_policy(part("policy", learning.stored_arrays(_read(file))), explores)


def saved_policy_of(learner: Learner) -> SavedPolicy:
    if Learner.stale().filter(pk=learner.pk).exists():
        raise Unavailable(f"{learner} still holds calls that were removed. Run `rebuild` first.")
    arm, policy = learner.arm, load(latest_version(learner)).policy
    if not policy:
        raise Unavailable(f"{arm} is an agent, and has no policy.")
    return SavedPolicy.of(arm.choices["policy"], Pinned(arm.study).domain(), policy)


def _read(file: str) -> bytes:
    if damage := damage_to(file):
        raise Unavailable(damage)
    try:
        return read_stored(file)
    except FileNotFoundError as error:
        raise Unavailable(_advice(file, "missing")) from error


def damage_to(file: str) -> str:
    """What is wrong with a version's file, in words for staff; or "" if it is whole."""
    try:
        if file:
            stamp = default_storage.size(file), default_storage.get_modified_time(file)
            return "" if _is_whole(file, stamp) else _advice(file, "damaged")
    except FileNotFoundError:
        pass
    except OSError:
        return _advice(file, "unreadable")
    return _advice(file, "missing")


@lru_cache(maxsize=1024)
def _is_whole(file: str, stamp: object) -> bool:
    """Every admission asks, so a file is read again only when its stamp changes."""
    content = read_stored(file)
    try:
        learning.stored_arrays(content)
    except MemoryError:
        raise
    except Exception:  # A wrong byte in a header makes zipfile and NumPy raise many kinds.
        return False
    return True


def _advice(file: str, fault: str) -> str:
    return f"A learner's file, {file}, is {fault}. Run `rebuild` on its study."


def out_of_rotation(study: Study) -> dict[int, str]:
    """The damage to each learner whose latest version cannot be used, by the learner's id."""
    newest = ModelVersion.objects.filter(learner=OuterRef("pk")).order_by("-number")
    learners = Learner.objects.filter(arm__study=study).annotate(file=newest.values("file")[:1])
    return {
        learner.pk: damage
        for learner in learners
        # A rebuild may have replaced it since it was listed.
        if (damage := damage_to(learner.file)) and latest_version(learner).file == learner.file
    }


def damaged_versions(learner: Learner) -> dict[ModelVersion, str]:
    """Of those that it still needs, in order. A rebuild that is due replaces all but the first."""
    with transaction.atomic():
        # Locked, since pruning deletes a file before its name.
        now, needed = locked(learner), Q(number=0)
        if now.rebuilds_done == now.rebuilds_wanted:
            needed |= Q(number__gte=now.rebuilt_as) & ~Q(file="")
            needed |= Q(pk=latest_version(learner).pk)
        kept = learner.versions.filter(needed).order_by("number")
        return {version: damage for version in kept if (damage := damage_to(version.file))}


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
