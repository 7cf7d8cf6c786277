"""Judging a call and learning from it. Each takes effect once, however often it is tried."""

from random import SystemRandom

from django.db import transaction
from django.db.models import QuerySet

from reward import arm
from trial_site.calls.model_use import record_requests
from trial_site.calls.models import Call, Rating, Stage
from trial_site.celery import wake
from trial_site.learning import versions
from trial_site.learning.models import StoredVerdict, Update
from trial_site.learning.records import record_of
from trial_site.learning.sending import queue_reward
from trial_site.studies.models import Learner, Participant


class Overtaken(Exception):
    """Another worker, or a change to the log, got there first. Nothing has been stored."""


def judge(call: Call) -> None:
    version = versions.latest_version(call.learner)
    learner, record = versions.load(version), record_of(call)
    try:
        verdict = learner.judge(record).drawn(SystemRandom())
    finally:
        record_requests(call, None, record.requests)
    # In evaluation every call is rated as a spot check, and none trains.
    asked = bool(verdict.asked) and not call.evaluation
    spot_checks = 1.0 if call.evaluation else call.learner.arm.study.plan.spot_check_rate
    with transaction.atomic():
        stage = Stage.EVALUATED if call.evaluation else Stage.JUDGED
        if _at(call, Stage.ENDED).update(stage=stage, failures=0):
            StoredVerdict.objects.create(
                call=call,
                success=verdict.success,
                probability=verdict.probability,
                asked=asked,
                reason=verdict.reason[:200] if asked else "",
                rating_chance=1 - (1 - spot_checks) * (1 - verdict.chance),
                predicted_rating=verdict.prediction,
                read_words=learner.reads_words,
                judged_by_version=version.number,
            )
            if not asked or Rating.objects.filter(call=call).exists():
                wake("learn_calls", call.learner_id)


def learn(call: Call) -> None:
    """The new version and the call's mark commit together, after the file is safely written."""
    latest = versions.latest_version(call.learner)
    learner, record = versions.load(latest), record_of(call)
    verdict = arm.Verdict(call.verdict.asked, call.verdict.probability)
    if Learner.objects.get(pk=call.learner_id).rebuilt_as > call.verdict.judged_by_version:
        # The version that judged it may have held ratings that are now removed.
        verdict = arm.Verdict(verdict.asked, learner.judge_again(record, verdict.probability))
    rating = Rating.objects.filter(call=call).values_list("success", flat=True).first()
    withheld = _is_withheld(call)
    reward = None if withheld else learner.learn(record, verdict, rating)
    with versions.next_version(latest, learner.to_bytes()) as version, transaction.atomic():
        if not _at(call, Stage.JUDGED).update(stage=Stage.LEARNED):
            raise Overtaken
        if rating is None and verdict.asked and Rating.objects.filter(call=call).exists():
            raise Overtaken
        versions.locked(call.learner)
        if versions.latest_version(call.learner) != latest or _is_withheld(call) != withheld:
            raise Overtaken
        version.calls += reward is not None
        version.save()
        update = Update.objects.create(
            version=version,
            call=call,
            rating=rating if verdict.asked else None,
            probability=verdict.probability,
            reward=reward,
            withheld=withheld,
        )
        queue_reward(update)
    versions.prune(call.learner)


def _is_withheld(call: Call) -> bool:
    """A call that was set aside may be tried again after its policy has gone on trial."""
    excluded = Participant.objects.filter(pk=call.participant_id).exclude(excluded_for="")
    return excluded.exists() or call.learner.calls.filter(evaluation=True).exists()


def _at(call: Call, stage: Stage) -> QuerySet[Call]:
    return Call.objects.filter(pk=call.pk, stage=stage)
