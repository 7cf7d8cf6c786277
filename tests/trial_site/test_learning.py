"""The tasks, called directly so that each test decides what runs when."""

import errno
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.db import IntegrityError, connection
from django.utils import timezone

from reward.arm import Verdict
from reward.arms import ARMS
from tests.conftest import eventually
from tests.trial_site.calling import joined, process, take_turn, typed_call
from trial_site.calls.models import Call, Rating
from trial_site.calls.question import await_verdict, question_stands, take_rating
from trial_site.dashboard.status import study_status
from trial_site.learning import steps, versions
from trial_site.learning.models import Update
from trial_site.live.admission import admit
from trial_site.upkeep.workers import workers


def age(call, secs):
    Call.objects.filter(pk=call.pk).update(ended_at=timezone.now() - timedelta(seconds=secs))
    call.refresh_from_db()


def stored_files(learner):
    return {name.partition("-")[0] for name in default_storage.listdir(f"learners/{learner.pk}")[1]}


def test_a_redelivered_call_is_learned_once(make_study):
    call = typed_call(make_study(arms=("objective",)))

    def deliver(_):
        process(call)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(deliver, range(8)))
    assert [update.version.number for update in Update.objects.all()] == [1]
    assert len(default_storage.listdir(f"learners/{call.learner_id}")[1]) == 2
    assert Call.objects.get().failures == 0


def test_a_waiting_call_blocks_no_other(make_study):
    study = make_study()
    waiting, answered = process(typed_call(study)), process(typed_call(study))
    take_rating(answered, False)
    take_rating(answered, True)
    assert (process(waiting).stage, process(answered).stage) == ("judged", "learned")
    update = Update.objects.get()
    assert update.rating is False and update.reward < update.probability
    status = study_status(study)
    assert [status[key] for key in ("calls", "asked", "learned", "pending", "waiting")] == [
        2,
        2,
        1,
        0,
        1,
    ]


def test_an_expired_question_leaves_no_rating_and_the_prediction_is_used(make_study):
    call = process(typed_call(make_study()))
    age(call, 121)
    take_rating(call, False)
    update = process(call).update
    assert not Rating.objects.exists()
    assert (update.rating, update.reward_success) == (None, call.verdict.success)


@pytest.mark.parametrize("arm", ["active_gp", "objective"])
def test_a_late_verdict_asks_anyway_and_the_rating_trains_only_if_the_arm_asked(make_study, arm):
    call = typed_call(make_study(arms=(arm,)))
    assert not question_stands(call)
    age(call, 3)
    await_verdict(call)
    take_rating(call, True)
    call = process(call)
    assert call.timed_out and call.rating.success
    assert call.update.rating is (True if arm == "active_gp" else None)


def test_a_spot_check_is_asked_but_does_not_train(make_study):
    call = process(typed_call(make_study(arms=("objective",), spot_check_rate=1.0), "hello"))
    take_rating(call, True)
    assert (call.verdict.asked, call.rating.success, call.update.reward_success) == (
        False,
        True,
        False,
    )


@pytest.mark.parametrize("arm", ARMS)
def test_every_arm_learns_on_the_site_and_is_rebuilt_from_the_log(make_study, arm):
    study = make_study(arms=(arm,), starting_policy="empty")
    for number in range(9):
        call = process(
            typed_call(study, *["thai food", "what is the address", "no"][: 1 + number % 3])
        )
        take_rating(call, number % 3 == 1)
        learner = process(call).learner
    rebuilt = versions.load(learner.versions.get(number=0))
    for update in Update.objects.order_by("version__number"):
        given = update.call.verdict
        verdict = Verdict(given.asked, given.probability)
        rebuilt.learn(steps.record_of(update.call), verdict, update.rating)
    assert Update.objects.count() == 9
    stored = versions.load(versions.latest_version(learner))
    for part in ("policy", "arm"):
        for name, array in getattr(stored, part).to_arrays().items():
            np.testing.assert_array_equal(array, getattr(rebuilt, part).to_arrays()[name])


def test_an_open_call_keeps_its_version_while_others_are_pruned(make_study):
    study = make_study(arms=("objective",))
    process(typed_call(study))
    slow = typed_call(study, end=None)
    for _ in range(6):
        process(typed_call(study))
    assert slow.policy_version == 1
    assert stored_files(slow.learner) == {f"{number:06}" for number in (0, 1, 5, 6, 7)}


def test_a_call_that_keeps_failing_is_set_aside_and_shown(make_study, admin_client):
    study = make_study(arms=("objective",))
    broken = typed_call(study)
    broken.turns.update(action="no such action")
    for _ in range(3):
        process(broken)
    assert (process(broken).stage, process(typed_call(study)).stage) == ("set_aside", "learned")
    assert "could not be learned from" in admin_client.get("/staff/studies/trial/").text
    broken.turns.update(action="inform")
    admin_client.post("/admin/calls/call/", {"action": "try_again", "_selected_action": broken.pk})
    assert process(broken).stage == "learned"


def test_a_full_disk_only_delays_a_call(make_study, monkeypatch):
    call = typed_call(make_study(arms=("objective",)))

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert {process(call).stage for _ in range(4)} == {"judged"}
    assert stored_files(call.learner) == {"000000"}
    assert process(call).stage == "learned"


def test_the_sweep_finds_a_call_whose_message_was_lost(make_study, monkeypatch):
    monkeypatch.setattr("trial_site.calls.ending.wake", lambda *message: None)
    typed_call(make_study(arms=("objective",)))
    with workers():
        assert eventually(Update.objects.exists)


def test_the_database_refuses_to_count_a_fault(make_study):
    call = typed_call(make_study(), end="connection")
    assert (process(call).stage, call.objective_success) == ("unused", None)
    with pytest.raises(IntegrityError):
        Call.objects.update(stage="ended")


def test_the_goal_never_reaches_the_active_gp(make_study):
    call = typed_call(make_study())
    learner = versions.load(versions.latest_version(call.learner))
    seen = []
    learner.arm.judge = seen.append
    learner.judge(steps.record_of(call))
    assert call.objective_success is not None and seen[0].objective is None


def test_an_arm_without_a_prediction_skips_a_call_whose_question_expired(make_study):
    call = process(typed_call(make_study(arms=("subjective",))))
    age(call, 121)
    call = process(call)
    assert (call.stage, call.verdict.success, call.update.reward) == ("learned", None, None)
    before, after = (
        versions.load(call.learner.versions.get(number=n)).policy.to_arrays() for n in (0, 1)
    )
    np.testing.assert_array_equal(before["return_sums"], after["return_sums"])


def test_a_call_of_nothing_but_noise_does_not_count(make_study):
    take_turn(admit(joined(make_study()), typed=True), "", np.zeros(1600)).end("hung_up")
    assert Call.objects.get().stage == "unused"
