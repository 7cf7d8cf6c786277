"""A recording of both sides: its turns and figures, its exports, and its erasure."""

import csv
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from datetime import timedelta
from io import BytesIO
from unittest.mock import patch

import pytest
import soundfile
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from tests.trial_site.recorded_calls import DELAY_SECS, STREAMED, recorded_call, sound_of
from trial_site.analysis.call_columns import load_columns
from trial_site.calls.models import Call, Turn
from trial_site.exports.selection import FORMATS, Selection
from trial_site.exports.writing import export
from trial_site.learning.tasks import judge_call
from trial_site.privacy.download import own_data
from trial_site.privacy.redaction import redact
from trial_site.privacy.retention import Kept, erase_rows
from trial_site.privacy.withdrawal import withdraw
from trial_site.recordings import transcribing
from trial_site.recordings.models import Recording
from trial_site.store.automatic_backups import backup_path, backups_folder
from trial_site.store.files import stored_under
from trial_site.studies.plan import Mistakes, parse_plan
from trial_site.upkeep.backups import back_up
from trial_site.upkeep.verification import verify


@pytest.fixture(scope="module")
def sound(voice):
    return sound_of(voice)


@pytest.fixture
def study(make_study):
    yield make_study(arms=["subjective"], starting_policy="empty", **STREAMED)
    shutil.rmtree(backups_folder(), ignore_errors=True)


@pytest.fixture(scope="module", autouse=True)
def _hear_once():
    """The sound is always the same."""
    real, heard = transcribing.timeline_of, []

    def once(*given):
        heard.append(heard[0] if heard else real(*given))
        return heard[0]

    with patch.object(transcribing, "timeline_of", once):
        yield


def exported(study, out, **selection):
    export(study, Selection(**{"format": "jsonl"} | selection), out, lambda share: None)
    return out


def test_a_voice_agents_call_gets_its_turns_from_the_sound(study, sound):
    call = recorded_call(study, sound)
    assert call.greeting.lower() == "hello there"
    assert [(turn.said.lower(), turn.reply.lower()) for turn in call.turns.all()] == [
        ("my name is jessica", "welcome jessica"),
        ("korean food", "no problem"),
    ]
    assert "jessica" in call.transcript.text
    assert not verify(study).problems


def test_a_voice_agents_call_is_judged_only_once_it_has_its_turns(study, sound):
    call = recorded_call(study, sound, transcribed=False)
    judge_call(call.pk)
    assert Call.objects.get().stage == "ended"
    transcribing.transcribe_recordings()
    judge_call(call.pk)
    assert Call.objects.get().stage == "judged"


def test_every_arm_is_counted_and_timed_by_the_sound(study, sound):
    for as_voice_agent in (True, False):
        recorded_call(study, sound, as_voice_agent)
    calls = load_columns(study)
    assert calls["turns"].tolist() == [2, 2]
    assert calls["reply_time"] == pytest.approx([DELAY_SECS] * 2, abs=0.04)
    assert calls["response_rate"].tolist() == [1, 1]
    assert calls["cut_in_rate"].tolist() == [0, 0]
    assert calls.count("yield_rate") == 0


def test_a_call_that_waits_to_be_transcribed_is_in_no_figure_of_turns(study, sound):
    recorded_call(study, sound, as_voice_agent=False, transcribed=False)
    calls = load_columns(study)
    assert [calls.count(key) for key in ("objective", "turns", "reply_time")] == [1, 0, 0]


def test_turn_taking_is_no_main_outcome_without_a_recording():
    with pytest.raises(Mistakes, match="Record continuously"):
        parse_plan({"name": "a", "title": "A", "main_outcome": "yield_time"})


def test_the_recording_of_a_killed_server_or_worker_is_found_again(study, sound):
    recorded_call(study, sound, transcribed=False)
    Recording.objects.update(due_at=None)
    transcribing.transcribe_recordings()
    assert Recording.objects.get().state == "waiting"
    Call.objects.update(ended_at=timezone.now() - timedelta(seconds=10))
    transcribing.transcribe_recordings()
    assert Recording.objects.get().state == "done"


def test_a_recording_that_keeps_failing_holds_up_its_call_no_longer(study, sound):
    call = recorded_call(study, sound, transcribed=False)
    (settings.MEDIA_ROOT / call.recording.audio).write_bytes(b"damaged")
    for _ in range(4):
        Recording.objects.update(due_at=timezone.now())
        transcribing.transcribe_recordings()
    assert Recording.objects.get().state == "failed"
    assert verify(study).problems


def test_the_calls_page_has_the_timeline_and_serves_the_sound(study, sound, admin_client):
    call = recorded_call(study, sound)
    assert "Answered in 0." in admin_client.get(f"/staff/calls/{call.pk}/").text
    served = admin_client.get(f"/staff/calls/{call.pk}/audio.wav")
    assert soundfile.info(BytesIO(served.content)).channels == 2


@pytest.mark.parametrize("layout", FORMATS)
def test_every_export_has_the_stereo_file_with_its_timed_turns(study, sound, tmp_path, layout):
    recorded_call(study, sound)
    out = exported(study, tmp_path / "out", format=layout, audio=True)
    listed = json.loads((out / "stereo/metadata.jsonl").read_text())
    assert soundfile.info(out / "stereo" / listed["file_name"]).frames == len(sound[0])
    assert [(each["speaker"][0], each["turn"]) for each in listed["speech"]] == list(
        zip("scscs", (0, 1, 1, 2, 2), strict=True)
    )


def test_only_a_caller_who_agreed_has_their_recording_published(study, sound, tmp_path):
    recorded_call(study, sound)
    agreed = recorded_call(study, sound, voice_may_be_published=True)
    out = exported(study, tmp_path / "out", format="csv", audio=True, for_publication=True)
    assert {path.name[:36] for path in out.rglob("*.wav")} == {str(agreed.pk)}
    with (out / "calls.csv").open(encoding="utf-8-sig") as file:
        assert [bool(row["stereo_file"]) for row in csv.DictReader(file)] == [False, True]


def test_a_report_on_turn_taking_is_recomputed_from_an_export(make_study, sound, tmp_path):
    plan = {"arms": ["subjective", "objective"], "quota": 2, "main_outcome": "response_rate"}
    study = make_study(starting_policy="empty", **STREAMED | plan)
    for place in range(4):
        recorded_call(study, sound, as_voice_agent=place < 2, transcribed=place < 3)
    call_command("report", study.slug, "--out", packed := tmp_path / "report.zip")
    shutil.unpack_archive(packed, tmp_path / "report")
    [script] = (tmp_path / "report").rglob("recompute.py")
    out = exported(study, tmp_path / "out", format="csv", include_uncounted=True)
    run = [sys.executable, script, out]
    assert "values agree" in subprocess.run(run, capture_output=True, text=True).stdout
    assert '"measure": "cut_in_rate"' in script.with_name("figures.json").read_text()


def test_a_workers_download_has_both_sides(study, sound):
    call = recorded_call(study, sound)
    with zipfile.ZipFile(BytesIO(), "w") as archive:
        both = own_data(call.participant, archive)["calls"][0]["both_sides"]
        assert soundfile.info(BytesIO(archive.read(both["recording"]))).channels == 2
    assert len(both["transcript"]) == 5


def test_a_redaction_says_that_it_deletes_the_whole_recording(study, sound, admin_client):
    turn = recorded_call(study, sound).turns.first()
    assert (
        "deletes the whole recording" in admin_client.get(f"/staff/turns/{turn.pk}/redaction/").text
    )


@pytest.mark.parametrize("as_voice_agent", [True, False])
def test_a_redaction_deletes_all_sound_and_keeps_the_measures(study, sound, as_voice_agent):
    call = recorded_call(study, sound, as_voice_agent)
    spoken = {"parameters": {}, "tool_calls": [], "tokens_in": 0, "tokens_out": 0, "cost": 0}
    call.requests.create(turn=1 + as_voice_agent, answer="Welcome, Jessica.", secs=0, **spoken)
    redact(call.turns.first(), passages=())
    assert not list(stored_under("audio"))
    assert not call.turns.exclude(audio="")
    assert call.requests.get().answer == ""
    assert Recording.objects.values_list("words", "responses").get() == ([], 2)


@pytest.mark.parametrize("erasure", ["withdrawal", "expiry"])
def test_a_running_job_brings_nothing_erased_back(study, sound, monkeypatch, erasure):
    call, hear = recorded_call(study, sound, transcribed=False), transcribing.timeline_of

    def overtaken(*given):
        if erasure == "withdrawal":
            withdraw(call.participant)
        else:
            erase_rows(Kept.RECORDINGS, [call.participant], timezone.now())
        return hear(*given)

    monkeypatch.setattr(transcribing, "timeline_of", overtaken)
    transcribing.transcribe_recordings()
    assert not Turn.objects.exists()
    assert not Recording.objects.exclude(words=[]).exists()
    # An expiry deletes the file itself in a later step.
    assert not [name for name in stored_under("audio") if not name.endswith("both.wav")]


def test_a_backup_from_before_the_transcription_brings_no_redacted_sound_back(
    study, sound, command, tmp_path
):
    call = recorded_call(study, sound, transcribed=False)
    backups_folder().mkdir(exist_ok=True)
    for path in (tmp_path / "backup.tar", automatic := backup_path("tar")):
        back_up(path)
    transcribing.transcribe_recordings()
    redact(call.turns.first())
    with tarfile.open(automatic) as archive:
        assert not [name for name in archive.getnames() if name.endswith(".wav")]
    command("restore", tmp_path / "backup.tar", "--replace")
    transcribing.transcribe_recordings()
    assert not list(stored_under("audio"))
    assert not Turn.objects.exists()
