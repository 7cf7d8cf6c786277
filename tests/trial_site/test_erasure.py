"""Exclusion, withdrawal and redaction, and `verify` as their witness."""

import numpy as np
import pytest
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection

from tests.trial_site.calling import joined, process, spoken_call, typed_call
from trial_site.calls.corrections import redact
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, Turn
from trial_site.learning import versions
from trial_site.learning.rebuilding import set_exclusion
from trial_site.learning.tasks import learn_calls, wake_learners
from trial_site.operations.models import Job
from trial_site.operations.tasks import run_job
from trial_site.storage import stored_under
from trial_site.studies.models import Learner, Participant
from trial_site.studies.withdrawal import finish_erasures, withdraw

SECRET = "my name is zebediah quill"


def latest():
    return versions.load(versions.latest_version(Learner.objects.get()))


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
    backup = settings.CALLROOM_HOME / "backups" / "callroom-1.sqlite3"
    backup.parent.mkdir(exist_ok=True)
    backup.write_text(SECRET)

    assert "You have withdrawn" in client.post("/s/trial/withdraw/", follow=True).text
    learn_calls(stayer.learner_id)
    # Another caller's policy holds the erased call, until that call is over.
    assert len(list(stored_under("learners"))) == 3
    end_call(busy.pk, "connection")
    wake_learners()

    assert not (leaver.calls.exists() or leaver.reports.exists() or backup.exists())
    assert list(stored_under("audio")) == [stayer.turns.get().audio]
    assert (list(stored_under("exports")), Job.objects.get().file) == ([], "")
    kept = [versions.load(each) for each in stayer.learner.versions.exclude(file="")]
    assert sorted(each.arm.classifier.labels.tolist() for each in kept) == [[], [1.0]]
    assert len(list(stored_under("learners"))) == 2
    if connection.vendor == "sqlite":
        on_disk = b"".join(path.read_bytes() for path in settings.CALLROOM_HOME.glob("test.sql*"))
        assert b"korean food" in on_disk and b"zebediah" not in on_disk
    command("verify", "trial")


def test_an_erasure_that_was_cut_short_is_finished_by_the_sweep(make_study, monkeypatch):
    who = spoken_call(make_study()).participant
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("trial_site.studies.withdrawal.delete_calls", None)
        withdraw(who)
    finish_erasures()
    assert Participant.objects.get().erased_at and not list(stored_under("audio"))


def test_redaction_erases_a_turns_words_and_voice_and_changes_no_learner(make_study, command):
    call = process(spoken_call(make_study(), SECRET, "korean food"), rating=True)
    redact(call.turns.first())
    assert [turn.said for turn in Turn.objects.all()] == ["", "korean food"]
    assert "zebediah" not in Call.objects.get().transcript.text
    assert command("verify", "trial", "--json")[0]["recordings"] == 1


def test_verify_notices_a_lost_recording_and_a_learner_that_departs_from_the_log(
    make_study, command
):
    call = process(spoken_call(make_study(arms=["objective"])))
    default_storage.delete(call.turns.get().audio)
    call.turns.update(action="pardon")
    with pytest.raises(CommandError, match=r"(?s)return_sums differs.*01\.wav is missing"):
        command("verify", "trial")
