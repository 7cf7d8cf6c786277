"""Making a learner's version 0, which no log can give."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from django.db.models import Q

from callroom.learner import LearnerParts, stored_arrays
from callroom.parts import catalogue
from callroom.parts.registry import Choice
from callroom.parts.saved_policies import SavedPolicy
from dialogue.acts import Action
from dialogue.arrays import Arrays, part
from dialogue.guard import Guard
from policy.choice_features import NAMES
from policy.gp_sarsa import GPSarsa
from policy.learning import LearningPolicy
from policy.shared_gp import SharedGP, as_retired, is_retired
from policy.training import SHIPPED_START, pretrain
from reward.arms.active_gp import ActiveGP
from trial_site.calls.models import Turn
from trial_site.learning import versions
from trial_site.learning.models import ModelVersion
from trial_site.learning.replaying import TOLERANCE, are_alike, replay, updates_in
from trial_site.studies.models import Learner, StudyArm
from trial_site.studies.pinned import Pinned, Unavailable
from trial_site.studies.pinned_arm import PinnedArm

_TURNS_COMPARED = 200


def first_learner(arm: StudyArm, policy: Arrays | None = None) -> LearnerParts:
    pinned = PinnedArm(arm)
    learner = pinned.fresh_learner()
    if isinstance(learner.policy, LearningPolicy):
        if arrays := policy or _stored_start(arm):
            learner.policy.restore(arrays)
        else:
            _pretrain_if_planned(learner.policy, pinned)
    return learner


def _pretrain_if_planned(policy: LearningPolicy, pinned: PinnedArm) -> None:
    if _start_of(pinned.arm) == "simulated":
        training = (policy, pinned.assembler.domain, pinned.assembler.resources.tracker(), 0)
        Guard(f"The policy '{pinned.arm.choices['policy'].name}'").run(pretrain, *training)


def _start_of(arm: StudyArm) -> str:
    plan = arm.study.plan
    own = (each.starting_policy for each in plan.arms if each.label == arm.name)
    return next(own, None) or plan.starting_policy


def _stored_start(arm: StudyArm) -> Arrays | None:
    if saved := Pinned(arm.study).starting_policy(arm):
        return saved.arrays
    domain = arm.study.domain
    is_shipped = not (catalogue.own_folder(domain) / "domain.toml").exists()
    if is_shipped and (_start_of(arm), domain) == ("simulated", catalogue.DEFAULT_DOMAIN):
        if arm.choices["policy"] == Choice("shared_gp"):
            return SavedPolicy.read(SHIPPED_START).arrays
        if arm.choices["policy"] == Choice("gp_sarsa"):
            return GPSarsa.from_bytes(catalogue.SHIPPED_POLICY.read_bytes()).to_arrays()
    return None


def recover_first_version(learner: Learner) -> bytes:
    """A copy from a learner that began alike; or a new one, if it behaves as the record says."""
    study = learner.arm.study
    alike = Q(learner__arm__study=study) | Q(learner__arm__study__original=study)
    alike |= Q(learner__arm__study__rehearsal=study)
    firsts = ModelVersion.objects.filter(alike, number=0).exclude(learner=learner)
    retired = _began_retired(learner)
    for twin in firsts.filter(learner__arm__name=learner.arm.name):
        with suppress(Unavailable):
            if retired in (None, versions.holds_retired_design(twin.file)):
                return versions.read_version(twin)
    never_read_words = learner.calls.filter(verdict__read_words=False).exists()
    for start in _possible_starts(learner.arm, list(firsts), retired):
        if never_read_words and isinstance(start.arm, ActiveGP):
            start.arm.begin_without_words(learner.arm.method)
        content = start.to_bytes()
        if _gives_logged_values(learner, start) and _leads_to_latest(learner, content):
            return content
    raise Unavailable(
        f"Version 0 of {learner} is lost, and this release would begin it differently. "
        f"Copy files/{learner.versions.get(number=0).file} from a backup."
    )


def _was_mended(learner: Learner) -> bool:
    return learner.versions.filter(mended_at__isnull=False).exists()


def _began_retired(learner: Learner) -> bool | None:
    """Whether it has `shared_gp`'s retired design, or None if nothing tells."""
    if _was_mended(learner):
        return False
    with suppress(Unavailable):
        return versions.holds_retired_design(versions.latest_version(learner).file)
    choice = learner.arm.choices.get("policy")
    if choice and choice.name == "shared_gp" and choice.options.get("prior", True):
        turns = Turn.objects.filter(call__learner=learner).order_by("pk")
        if features := turns.values_list("policy_features", flat=True).first():
            # Only that design stored no more than these.
            return len(features) == len(NAMES) or None
    return None


def _possible_starts(
    arm: StudyArm, others: list[ModelVersion], retired: bool | None
) -> Iterator[LearnerParts]:
    """Making a policy anew may take a minute, so that comes last."""
    for version in others:
        other = version.learner.arm
        same_policy = other.parts.get("policy") == arm.parts.get("policy")
        if same_policy and _start_of(other) == _start_of(arm):
            with suppress(Unavailable):
                arrays = part("policy", stored_arrays(versions.read_version(version)))
                if retired in (None, is_retired(arrays)):
                    yield first_learner(arm, arrays)
    if retired and not Pinned(arm.study).starting_policy(arm):
        fresh = (pinned := PinnedArm(arm)).fresh_learner()
        assert isinstance(fresh.policy, SharedGP)
        policy = as_retired(fresh.policy, arm.choices["policy"].options)
        _pretrain_if_planned(policy, pinned)
        yield replace(fresh, policy=policy)
    else:
        yield first_learner(arm)


def _gives_logged_values(learner: Learner, start: LearnerParts) -> bool:
    if not isinstance(policy := start.policy, GPSarsa | SharedGP) or _was_mended(learner):
        return True
    turns = Turn.objects.filter(call__learner=learner, call__policy_version=0, q_mean__isnull=False)
    for turn in turns[:_TURNS_COMPARED]:
        mean = policy.value(np.array(turn.policy_features), Action.parse(turn.action))
        if abs(mean - (turn.q_mean or 0.0)) > TOLERANCE:
            return False
    return True


def _leads_to_latest(learner: Learner, content: bytes) -> bool:
    """True also where there is no latest version to go by."""
    latest = versions.latest_version(learner)
    if Learner.stale().filter(pk=learner.pk).exists() or versions.damage_to(latest.file):
        return True
    start = versions.from_content(learner, content)
    updates = updates_in(learner).filter(version__number__lte=latest.number)
    return are_alike(versions.load(latest), replay(start, updates).learner)
