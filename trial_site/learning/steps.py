"""Judging a call and learning from it. Each takes effect once, however often it is tried."""

import numpy as np
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from reward import arm
from trial_site.calls.models import Call, Rating, Stage
from trial_site.celery import wake
from trial_site.learner import CallRecord
from trial_site.learning import versions
from trial_site.learning.models import Update, Verdict


def record_of(call: Call) -> CallRecord:
    turns = call.turns.values_list("policy_features", "action", "reward_features")
    policy_features, actions, reward_features = zip(*turns, strict=True)
    return CallRecord(
        np.array(policy_features),
        actions,
        np.array(reward_features),
        call.objective_success,
        call.participant.pseudonym,
    )


def judge(call: Call) -> None:
    version = versions.latest_version(call.learner)
    verdict = versions.load(version).judge(record_of(call))
    with transaction.atomic():
        if _at(call, Stage.ENDED).update(stage=Stage.JUDGED, failures=0):
            Verdict.objects.create(
                call=call,
                success=verdict.success,
                probability=verdict.probability,
                asked=verdict.asked,
                judged_by_version=version.number,
            )
            wake("learn_calls", call.learner_id)


def learn(call: Call) -> None:
    """The new version and the call's mark commit together, after the file is safely written."""
    latest = versions.latest_version(call.learner)
    learner, stored = versions.load(latest), call.verdict
    verdict = arm.Verdict(stored.asked, stored.probability)
    rating = Rating.objects.filter(call=call).values_list("success", flat=True).first()
    reward = learner.learn(record_of(call), verdict, rating)
    file = versions.write_file(call.learner, latest.number + 1, learner.to_bytes())
    try:
        with transaction.atomic():
            unchanged = versions.latest_version(call.learner) == latest
            if unchanged and _at(call, Stage.JUDGED).update(stage=Stage.LEARNED):
                version = call.learner.versions.create(number=latest.number + 1, file=file)
                trained_on = rating if verdict.asked else None
                Update.objects.create(version=version, call=call, rating=trained_on, reward=reward)
    finally:
        if not call.learner.versions.filter(number=latest.number + 1, file=file).exists():
            default_storage.delete(file)
    versions.prune(call.learner)


def _at(call: Call, stage: Stage) -> QuerySet[Call]:
    return Call.objects.filter(pk=call.pk, stage=stage)
