"""Exclusion, withdrawal and redaction, and `verify` as their witness."""

import errno
import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import OperationalError, connection

from dialogue.errors import InputError
from tests.trial_site.calling import joined, process, spoken_call, typed_call
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, Transcript, Turn
from trial_site.calls.question import take_rating
from trial_site.design.lifecycle import act
from trial_site.learning import versions
from trial_site.learning.models import Erasure, StoredVerdict, Update
from trial_site.learning.rebuilding import set_exclusion
from trial_site.learning.replaying import are_alike
from trial_site.learning.steps import record_of
from trial_site.learning.tasks import judge_call, learn_calls, wake_learners
from trial_site.live.assignment import fills
from trial_site.operations.models import Job
from trial_site.privacy.pending import finish_erasures
from trial_site.privacy.redaction import redact
from trial_site.privacy.withdrawal import withdraw
from trial_site.store.files import stored_under
from trial_site.studies.models import Learner, Participant
from trial_site.upkeep.sweep import run_job

SECRET = "my name is zebediah quill"


def latest():
    return versions.load(versions.latest_version(Learner.objects.get()))


def database_files():
    return b"".join(path.read_bytes() for path in settings.CALLROOM_HOME.glob("test.sql*"))


def test_exclusion_takes_calls_out_of_the_learner_and_can_be_undone(make_study, command):
    study = make_study(starting_policy="empty")
    process(typed_call(study), rating=True)
    alone = latest().policy.to_arrays()["return_sums"].copy()
    odd = process(typed_call(study, "thai"), rating=False).participant
    both = latest().policy.to_arrays()["return_sums"].copy()

    set_exclusion(odd, "Odd")
    learn_calls(Learner.objects.get().pk)
    np.testing.assert_allclose(latest().policy.to_arrays()["return_sums"], alone)
    assert len(latest().arm.classifier.labels) == 1 and Call.objects.count() == 2
    command("verify", "trial")

    set_exclusion(odd, "")
    learn_calls(Learner.objects.get().pk)
    np.testing.assert_allclose(latest().policy.to_arrays()["return_sums"], both)
    assert command("verify", "trial", "--json")[0]["updates"] == 2


def test_an_excluded_participants_later_call_waits_in_the_log(make_study, command):
    odd = joined(make_study(arms=["objective"]), excluded_for="Odd")
    learner = process(typed_call(odd)).learner
    assert versions.latest_version(learner).calls == 0
    set_exclusion(odd, "")
    learn_calls(learner.pk)
    assert versions.latest_version(learner).calls == 1
    command("verify", "trial")


def test_withdrawal_erases_a_participant_from_everything_on_the_server(make_study, client, command):
    study = make_study(starting_policy="empty")
    client.get("/s/trial/")
    leaver = study.participants.get()
    process(spoken_call(leaver, SECRET, "korean food"), rating=False)
    client.post("/s/trial/problem/", {"text": SECRET})
    stayer = process(spoken_call(study), rating=True)
    busy = typed_call(study, end=None)
    run_job(study.jobs.create(kind="export", arguments={"format": "jsonl", "audio": True}).pk)
    assert len(list(stored_under("exports"))) == 1

    assert "You have withdrawn" in client.post("/s/trial/withdraw/", follow=True).text
    learn_calls(stayer.learner_id)
    # Another caller's policy holds the erased call, until that call is over.
    assert len(list(stored_under("learners"))) == 3
    end_call(busy.pk, "connection")
    wake_learners()

    assert not (leaver.calls.exists() or leaver.reports.exists())
    assert list(stored_under("audio")) == [stayer.turns.get().audio]
    assert (list(stored_under("exports")), Job.objects.get().file) == ([], "")
    kept = [versions.load(each) for each in stayer.learner.versions.exclude(file="")]
    assert sorted(each.arm.classifier.labels.tolist() for each in kept) == [[], [1.0]]
    assert len(list(stored_under("learners"))) == 2
    if connection.vendor == "sqlite":
        assert b"korean food" in database_files() and b"zebediah" not in database_files()
    command("verify", "trial")


def test_an_erasure_that_was_cut_short_is_finished_by_the_sweep(make_study, monkeypatch):
    who = spoken_call(make_study()).participant
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("trial_site.privacy.withdrawal.delete_calls", None)
        withdraw(who)
    finish_erasures()
    assert Participant.objects.get().erased_at and not list(stored_under("audio"))


def test_redaction_erases_a_turns_words_and_voice(make_study, command):
    call = process(spoken_call(make_study(), SECRET, "korean food"), rating=True)
    redact(call.turns.first())
    assert [turn.said for turn in Turn.objects.all()] == ["", "korean food"]
    assert "zebediah" not in Call.objects.get().transcript.text
    learn_calls(call.learner_id)
    assert command("verify", "trial", "--json")[0]["recordings"] == 1


@pytest.mark.parametrize("remove", [withdraw, lambda who: set_exclusion(who, "Lied")])
def test_a_removed_liar_shapes_no_reward_of_the_calls_that_remain(make_study, command, remove):
    study = make_study(starting_policy="empty")
    liar = joined(study)
    for _ in range(3):
        process(typed_call(liar), rating=False)
    honest = process(typed_call(study), rating=True)
    waiting = process(typed_call(study))
    given = list(StoredVerdict.objects.filter(call__in=[honest, waiting]).values())

    remove(liar)
    take_rating(waiting, True)
    learn_calls(honest.learner_id)
    never_lied_to = versions.load(honest.learner.versions.get(number=0))
    for call in (honest, waiting):
        verdict = never_lied_to.judge(record_of(call))
        reward = never_lied_to.learn(record_of(call), verdict, True)
        assert Update.objects.get(call=call).reward == pytest.approx(reward)
        assert verdict.probability != pytest.approx(call.verdict.probability)
    assert are_alike(latest(), never_lied_to)
    assert list(StoredVerdict.objects.filter(call__in=[honest, waiting]).values()) == given
    assert command("verify", "trial", "--json")[0]["updates"] == 2


def test_a_rebuild_judges_each_call_by_what_was_known_when_it_was_judged(make_study):
    study = make_study()
    together = [process(typed_call(study)) for _ in range(3)]
    for call in together:
        process(call, rating=True)
    before = list(Update.objects.order_by("pk").values_list("probability", "reward"))
    for reason in ("Odd", ""):
        set_exclusion(together[0].participant, reason)
        learn_calls(call.learner_id)
    assert list(Update.objects.order_by("pk").values_list("probability", "reward")) == before


def test_only_a_withdrawal_of_its_own_calls_changes_a_frozen_policy(make_study, command):
    study = make_study(arms=["objective"])
    odd, leaver = (process(typed_call(study)).participant for _ in range(2))
    late = typed_call(study)
    judge_call(late.pk)
    Call.objects.filter(pk=late.pk).update(stage="set_aside")
    act(study, "evaluate")
    rater = process(typed_call(study)).participant
    with pytest.raises(InputError, match="Close the study first"):
        set_exclusion(odd, "Odd")
    frozen = latest().to_bytes()

    act(study, "close")
    set_exclusion(odd, "Odd")
    Call.objects.filter(pk=late.pk).update(stage="judged")
    process(late)
    act(study, "open")
    withdraw(rater)
    command("rebuild", "trial")
    assert latest().to_bytes() == frozen and Participant.objects.get(pk=odd.pk).excluded_for

    withdraw(leaver)
    learn_calls(late.learner_id)
    assert Update.objects.get(withheld=False).call.participant == odd
    assert command("verify", "trial", "--json")[0]["updates"] == 1


def test_excluded_calls_do_not_fill_the_quota(paid_study):
    study = paid_study(quota=2, arms=["objective"])
    odd = joined(study)
    process(typed_call(odd)), process(typed_call(odd))
    for reason, counted in (("Odd", 0), ("", 2)):
        set_exclusion(odd, reason)
        assert [each.counted for each in fills(study)] == [counted]


def exported(study):
    job = study.jobs.create(kind="export", arguments={"format": "jsonl"})
    run_job(job.pk)
    return Job.objects.get(pk=job.pk).file


def test_an_export_that_cannot_hold_the_person_stays(make_study):
    study = make_study()
    typed_call(study)
    earlier = exported(study)
    leaver = typed_call(study).participant
    later = exported(study)
    withdraw(study.participants.create())
    assert set(stored_under("exports")) == {earlier, later}
    withdraw(leaver)
    assert list(stored_under("exports")) == [Job.objects.get(state="done").file] == [earlier]


def test_a_redacted_figure_is_in_no_reply_act_or_belief(make_study, command, tmp_path):
    study = make_study(domain="laptops", starting_policy="empty")
    call = typed_call(study, "hello", "under 4817 dollars", "how many are there", "say that again")
    assert call.turns.filter(number__gt=2, reply__regex="4,?817").exists()
    greeting = call.turns.first().reply
    redact(call.turns.get(number=2))
    fields = ("heard", "caller_acts", "system_turn", "reply", "speech", "state")
    stored = json.dumps([*Turn.objects.values_list(*fields), Transcript.objects.get().text])
    assert not re.search(r"(?<![\d.])4,?817", stored)
    assert [turn.reply for turn in call.turns.all()][:2] == [greeting, "(redacted)"]
    for each in ("jsonl", "dstc2", "convlab"):
        command("export", "trial", "--format", each, "--out", tmp_path / each)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite has these files.")
def test_words_redacted_during_an_export_leave_sqlites_files_when_it_ends(make_study):
    study = make_study()
    turn = typed_call(study, SECRET).turns.get()
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM calls_turn").fetchall()
        redact(turn)
        finish_erasures()
        assert b"zebediah" in database_files()
    finish_erasures()
    study.refresh_from_db()
    # Each count makes a running export start again.
    assert b"zebediah" not in database_files() and study.erasures == 1


def test_a_withdrawal_on_a_full_disk_is_taken_and_finished_later(make_study, client, monkeypatch):
    study = make_study()
    client.get("/s/trial/")
    spoken_call(study.participants.get())

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert "You have withdrawn" in client.post("/s/trial/withdraw/", follow=True).text
    assert not (Call.objects.exists() or list(stored_under("audio")))
    finish_erasures()
    assert Participant.objects.get().erased_at and not Erasure.objects.exists()


def test_a_withdrawal_that_the_database_has_no_room_for_is_not_forgotten(
    make_study, client, monkeypatch
):
    study = make_study()
    client.get("/s/trial/")
    spoken_call(study.participants.get())

    def no_room(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    def full(execute, sql, *rest):
        if not sql.startswith("SELECT"):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    with connection.execute_wrapper(full):
        with monkeypatch.context() as patch:
            patch.setattr(default_storage, "save", no_room)
            assert "cannot store the withdrawal" in client.post("/s/trial/withdraw/").text
        assert "Your withdrawal is noted" in client.post("/s/trial/withdraw/").text
    assert not list(stored_under("audio"))
    finish_erasures()
    assert Participant.objects.get().erased_at and not Call.objects.exists()


def test_verify_notices_a_lost_recording_and_a_learner_that_departs_from_the_log(
    make_study, command
):
    call = process(spoken_call(make_study(arms=["objective"])))
    default_storage.delete(call.turns.get().audio)
    call.turns.update(action="pardon")
    with pytest.raises(CommandError, match=r"(?s)return_sums differs.*01\.wav is missing"):
        command("verify", "trial")
