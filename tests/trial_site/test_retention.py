"""Recordings and platform ids go when the consent said that they would, and pay is not lost."""

import io
import json
import shutil
import tarfile
import zipfile
from datetime import timedelta

import pytest
from django.conf import settings
from django.db.models import F
from django.test import Client
from django.utils import timezone

from tests.trial_site.calling import click, joined, process, spoken_call
from tests.trial_site.tabs import Tab
from trial_site.calls.models import Turn
from trial_site.participants.places import take_place
from trial_site.review import pay
from trial_site.review.expiry import expire
from trial_site.review.models import Notice
from trial_site.store.automatic_backups import backup_path, backups_folder
from trial_site.store.files import stored_under
from trial_site.studies.models import Participant
from trial_site.studies.sessions import return_token
from trial_site.upkeep.sweep import run_job

PAYMENTS, EDIT = "/staff/studies/paid/payments/", "/staff/studies/paid/edit/"


@pytest.fixture
def make(paid_study):
    yield lambda **plan: paid_study(starting_policy="empty", **plan)
    shutil.rmtree(backups_folder(), ignore_errors=True)


def last_seen(who, days_ago):
    Participant.objects.filter(pk=who.pk).update(last_seen_at=timezone.now() - timedelta(days_ago))


def a_day_of_notice():
    expire()
    Notice.objects.update(posted_at=F("posted_at") - timedelta(days=1))
    expire()


def held_anywhere(secret):
    files = (*backups_folder().iterdir(), *settings.CALLROOM_HOME.glob("*.sqlite3*"))
    return any(secret.encode() in path.read_bytes() for path in files)


def test_they_go_after_a_notice_from_every_copy_and_no_restore_brings_them_back(
    make, admin_client, command, tmp_path
):
    study = make(keep_recordings_days=30, keep_platform_ids_days=30, calls_per_worker=1)
    old, soon = (joined(study, platform_id=name) for name in ("zebediah", "ishmael"))
    (old_turn,), (soon_turn,) = (spoken_call(each).turns.all() for each in (old, soon))
    pay.mark_paid(study, [line.key for line in pay.due(study)], by="admin")
    for audio in (True, False):
        run_job(study.jobs.create(kind="export", arguments={"format": "csv", "audio": audio}).pk)
    command("backup", own := tmp_path / "own.tar")
    archive = shutil.copy(own, backup_path("tar"))
    with tarfile.open(own) as packed:
        packed.makefile(packed.getmember("callroom.sqlite3"), backup_path("sqlite3"))
    last_seen(old, 31), last_seen(soon, 29)
    (first,) = command("expire", "--json")
    assert first["erased"] == {"recordings": 0, "platform_ids": 0} and held_anywhere("zebediah")
    assert "Those of 2 participants will be erased" in admin_client.get("/staff/").text

    def check_erased():
        assert list(stored_under("audio")) == [soon_turn.audio]
        assert not held_anywhere("zebediah") and held_anywhere("ishmael")
        assert command("verify", "paid", "--json")[0]["recordings"] == 1

    a_day_of_notice()
    check_erased()
    assert old_turn.audio.encode() not in archive.read_bytes()
    assert [bool(job.file) for job in study.jobs.order_by("pk")] == [False, True]
    run_job(study.jobs.create(kind="export", arguments={"format": "dstc2", "audio": True}).pk)
    assert study.jobs.latest("pk").message == "2 calls, 1 recording"
    command("restore", own, "--replace")
    check_erased()
    assert Turn.objects.get(pk=old_turn.pk).said == "korean food" and not pay.due(study)


def test_an_id_is_kept_for_pay_that_is_due_until_an_admin_decides(make, admin_client):
    study = make(keep_platform_ids_days=7)
    done = joined(study, platform_id="done", outcome="finished")
    unlisted = joined(study, platform_id="unlisted", credited_calls=1)
    for each in (done, unlisted, study.participants.create(platform_id="visitor")):
        last_seen(each, 8)
    a_day_of_notice()
    assert set(study.participants.exclude(platform_id="")) == {done, unlisted}
    page = Tab(admin_client, PAYMENTS)
    assert "Pay is still due to 2 workers (£4.50 in all)" in page.text
    page.press("as paid").press("Confirm")
    expire()
    assert set(study.participants.exclude(platform_id="")) == {unlisted}
    question = page.press("Erase them unpaid")
    assert "1 worker (£1.50 in all)" in question.text
    after = question.press("Confirm")
    assert "bonus of £1.50. Their id has been erased" in after.text and "Bonuses: 0" in after.text
    expire()
    assert not Notice.objects.exists()


def test_a_period_is_confirmed_with_its_size_and_never_outgrows_a_promise(make, admin_client):
    study = make()
    last_seen(spoken_call(study).participant, 400)
    a_day_of_notice()
    assert len(list(stored_under("audio"))) == 1

    def save(days):
        return Tab(admin_client, EDIT).press("Save", keep_recordings_days=days)

    question = save("3")
    assert "recordings of 1 participant" in question.text
    question.press("Confirm")
    save("30").press("Confirm")
    study.refresh_from_db()
    take_place(study.participants.create())
    save("10").press("Confirm")
    for longer in ("31", ""):
        assert "promised 30 days" in save(longer).text
    assert "are saved" in save("30").press("Confirm").text


def test_a_worker_downloads_their_own_data_and_nobody_elses(make):
    study = make(arms=["subjective"])
    who = process(spoken_call(study, "zebediah"), rating=False).participant
    other = spoken_call(study, "ishmael").participant
    page = Client().get(f"/s/paid/return/{return_token(who)}/", follow=True)
    with pytest.warns(match="asynchronous"):
        content = b"".join(click(click(page, "Your private link"), "Download my data"))
    archive = zipfile.ZipFile(io.BytesIO(content))
    (call,) = json.loads(archive.read("my-data.json"))["calls"]
    assert call["turns"][0]["heard"] == "zebediah" and call["rating"]["success"] is False
    assert archive.read(call["turns"][0]["recording"]).startswith(b"RIFF")
    assert b"ishmael" not in content and b"subjective" not in content
    assert page.client.get(f"/s/paid/my-data.zip?participant={other}").status_code == 409
