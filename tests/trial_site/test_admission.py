"""Spreading calls over learners, the waiting room, and the evaluation phase."""

from collections import Counter
from datetime import timedelta

import numpy as np
from django.utils import timezone

from tests.trial_site.calling import joined, process, typed_call
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call
from trial_site.design.lifecycle import act
from trial_site.learning import versions
from trial_site.learning.versions import policy_of
from trial_site.live.admission import admit, obstacle
from trial_site.live.capacity import CALLS_PER_CORE
from trial_site.participants.places import turned_away
from trial_site.review import pay
from trial_site.studies.models import Participant


def test_each_worker_meets_the_learners_in_an_order_of_their_own(make_study):
    study = make_study(arms=["objective", "subjective"], learners=2)
    workers = [joined(study) for _ in range(6)]
    orders = [tuple(typed_call(who, "thai").learner_id for _ in range(4)) for who in workers]
    assert {len(set(order)) for order in orders} == {4} and len(set(orders)) > 1


def test_arms_with_different_quotas_fill_together(make_study):
    arms = [{"method": "objective", "quota": 4}, {"method": "subjective", "quota": 8}]
    study = make_study(arms=arms)
    calls = Counter(typed_call(study, "thai").learner.arm.name for _ in range(6))
    assert calls == {"objective": 2, "subjective": 4}


def test_one_call_at_a_time_gives_each_call_a_policy_that_has_learned_the_last(make_study):
    study = make_study(arms=["objective"], one_call_at_a_time=True)
    first, second = typed_call(study), joined(study)
    assert admit(second, typed=True).place == 1
    process(first)
    assert (first.policy_calls, admit(second, typed=True).policy_calls) == (0, 1)


def test_past_capacity_workers_wait_in_order(paid_study, settings):
    settings.CORES = 2.5 / CALLS_PER_CORE["pocketsphinx"]
    study = paid_study(recogniser="pocketsphinx")
    workers = [joined(study) for _ in range(5)]
    first, second, *waits = (admit(who, typed=False) for who in workers)
    assert isinstance(second, Call) and [wait.place for wait in waits] == [1, 2, 3]
    end_call(first.pk, "hung_up")
    assert admit(workers[3], typed=False).place == 2
    assert isinstance(admit(workers[2], typed=False), Call)
    assert admit(workers[4], typed=False).place == 2


def test_the_wait_is_paid_and_ends_with_the_code(paid_study, settings):
    settings.CORES = 0.01
    study = paid_study(max_wait_minutes=0.3)
    admit(joined(study), typed=True)
    waiting, outcomes = joined(study), []
    for _ in range(3):
        admit(waiting, typed=True)
        outcomes.append(Participant.objects.get(pk=waiting.pk).outcome)
        Participant.objects.update(last_seen_at=timezone.now() - timedelta(seconds=10))
    assert outcomes == ["", "", "released"]
    assert [(line.kind, round(float(line.amount), 1)) for line in pay.due(study)] == [
        ("approval", 3.0),
        ("bonus", 0.1),
    ]


def test_evaluation_freezes_the_policy_stops_exploring_and_rates_every_call(make_study, client):
    study = make_study(arms=["objective"])
    last_of_training = typed_call(study)
    act(study, "evaluate")
    client.get("/s/trial/")
    who = study.participants.last()
    assert admit(who, typed=True).place == 1
    learner = process(last_of_training).learner
    frozen = versions.latest_version(learner)

    call = typed_call(who, end=None)
    assert policy_of(call).settings.exploration == 0
    end_call(call.pk, "hung_up")
    assert client.get(f"/calls/{call.pk}/").text.count('name="quality"') == 6
    client.post(f"/calls/{call.pk}/rating/", {"answer": "no", "quality": "4"})
    call = process(call)
    assert (call.stage, call.rating.quality, call.policy_calls) == ("evaluated", 4, 1)
    assert versions.latest_version(learner) == frozen


def test_a_study_without_tasks_has_no_objective_success(make_study):
    call = process(typed_call(make_study(tasks=False)), rating=True)
    assert (call.objective_success, call.task.goal, call.stage) == (None, None, "learned")
    assert np.isfinite(call.update.reward)


def test_learning_that_is_held_up_does_not_hold_up_calls(make_study):
    study = make_study(arms=["objective"], one_call_at_a_time=True)
    typed_call(study)
    Call.objects.update(ended_at=timezone.now() - timedelta(minutes=1))
    assert isinstance(admit(joined(study), typed=True), Call)


def test_a_crowd_is_not_let_in_to_wait_for_few_learners(paid_study):
    study = paid_study(arms=["objective"], learners=2, one_call_at_a_time=True, quota=100)
    reasons = []
    for _ in range(3):
        joined(study)
        reasons.append(turned_away(study))
    assert reasons == ["", "", "busy"]


def test_a_lasting_server_error_stops_calls_that_would_all_be_paid(paid_study):
    study = paid_study(quota=100)
    for _ in range(5):
        typed_call(study, end="server_error")
    assert "server error" in obstacle(study)
    assert not isinstance(admit(joined(study), typed=True), Call)
