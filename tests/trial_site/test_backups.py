"""Backups: what a restore keeps and refuses, and what an erasure does to them."""

import gc
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.test import Client
from django.utils import timezone

from tests.trial_site.calling import joined, process, spoken_call, submit, typed_call
from trial_site.calls.models import Call, Turn
from trial_site.learning.rebuilding import set_exclusion
from trial_site.privacy.pending import finish_erasures
from trial_site.privacy.redaction import redact
from trial_site.privacy.withdrawal import withdraw
from trial_site.review import pay
from trial_site.store.automatic_backups import (
    automatic_backups,
    backup_path,
    backups_folder,
    rename_earlier_backups,
)
from trial_site.studies.models import Participant, Payment, Study


@pytest.fixture(autouse=True)
def _own_backups_folder():
    backups_folder().mkdir(exist_ok=True)
    yield
    shutil.rmtree(backups_folder())


def contents():
    return {path.name: path.read_bytes() for path in backups_folder().iterdir()}


def test_an_erasure_takes_one_person_out_of_the_sites_own_backups(make_study, command):
    study = make_study(starting_policy="empty")
    leaver = process(spoken_call(study, "zebediah"), rating=False).participant
    stayer = process(spoken_call(study, "ishmael here", "korean food"), rating=True)
    own = backups_folder() / "callroom-20270101-120000.tar"
    command("backup", own)
    archive = shutil.copy(own, backup_path("tar"))
    with closing(sqlite3.connect(database := backup_path("sqlite3"))) as copy:
        connection.connection.backup(copy)
    early, late = backup_path("dump", study.created_at.replace(year=2020)), backup_path("dump")
    early.touch(), late.touch()
    before = contents()

    withdraw(study.participants.create())
    assert contents() == before
    withdraw(leaver)
    redact(stayer.turns.first())
    after = contents()
    assert after.keys() == before.keys() - {late.name} and after[own.name] == before[own.name]
    for content in (after[archive.name], after[database.name]):
        assert b"korean food" in content and not (b"zebediah" in content or b"ishmael" in content)
    with tarfile.open(archive) as packed:
        names = packed.getnames()
    assert [sum(f"/{each}/" in name for name in names) for each in ("audio", "learners")] == [1, 1]

    shutil.rmtree(settings.MEDIA_ROOT / "withdrawn")
    command("restore", archive, "--replace")
    verified = command("verify", "trial", "--json")[0]
    assert (verified["updates"], verified["recordings"]) == (1, 1)


def test_a_dump_goes_if_it_may_hold_a_report_from_before_consent(make_study):
    study = make_study()
    visitor = study.participants.create()
    study.reports.create(participant=visitor, text="zebediah")
    backup_path("dump").touch()
    withdraw(visitor)
    assert not contents()


def test_a_backup_that_an_earlier_release_named_is_known_as_automatic():
    (backups_folder() / "callroom-20260101-120000.sqlite3").touch()
    (backups_folder() / "callroom-20260101-120000.tar").touch()
    rename_earlier_backups()
    assert [path.suffix for path in automatic_backups()] == [".sqlite3"]


def test_what_a_killed_backup_left_is_deleted_wherever_it_is(make_study, tmp_path):
    leaver = typed_call(make_study()).participant
    killed = f"""
import os, pathlib
from django.conf import settings
settings.configure(CALLROOM_HOME=pathlib.Path({str(settings.CALLROOM_HOME)!r}))
from trial_site.store.unfinished import unfinished_folder
with unfinished_folder(pathlib.Path({str(tmp_path)!r})) as folder:
    (folder / "backup.tar").write_text("zebediah")
    print(flush=True)
    input()
"""
    (backups_folder() / ".unfinished-earlier").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", killed], **pipes) as backup:
        backup.stdout.readline()
        withdraw(leaver)
        assert len(list(tmp_path.iterdir())) == 1
        backup.kill()
    finish_erasures()
    assert not (list(tmp_path.iterdir()) or contents()) and Participant.objects.get().erased_at


def worked(study, name, calls=2):
    worker = joined(study, platform_id=name)
    for _ in range(calls):
        process(typed_call(worker))
    return Participant.objects.get(pk=worker.pk)


def pay_all(study):
    for worker in study.participants.filter(outcome="finished"):
        worker.payments.get_or_create(kind="approval", undone_at=None, defaults={"amount": 3})


def pay_records():
    def rows(model, *key):
        own = [f.name for f in model._meta.fields if not (f.primary_key or f.is_relation)]
        return list(model.objects.order_by(*key).values(key[0], *own))

    return rows(Participant, "study__title", "pseudonym"), rows(
        Payment, "participant__pseudonym", "marked_at"
    )


def test_a_restore_keeps_all_later_pay_records_and_refuses_a_cut_backup(
    paid_study, command, tmp_path
):
    old = paid_study(arms=["objective"])
    worked(old, "marked twice")
    pay_all(old)
    worked(old, "paid later")
    command("backup", backup := tmp_path / "backup.tar")
    Payment.objects.update(undone_at=timezone.now(), undone_by="admin")
    worked(old, "came later")
    Study.objects.update(definition=old.definition | {"pay": "2.50"})
    new = paid_study("new", title="Made later", arms=["objective"])
    worked(new, "paid")
    pay_all(old), pay_all(new)
    worked(new, "owed")
    Participant.objects.filter(pk=worked(new, "refused").pk).update(pay_refused_for="Silent")
    before = pay_records()

    with tarfile.open(backup) as archive:
        last = archive.getmembers()[-1]
    for size in (last.offset, last.offset + 100, last.offset_data + 1):
        (cut := tmp_path / "cut.tar").write_bytes(backup.read_bytes()[:size])
        with pytest.raises(CommandError, match="not a whole"):
            command("restore", cut, "--replace")

    command("restore", backup, "--replace")
    assert pay_records() == before and Call.objects.count() == 4
    assert Study.objects.get(slug="paid").plan.pay == 2.5
    kept = Study.objects.get(slug="new", state="closed")
    assert [(line.payee, line.amount) for line in pay.due(kept)] == [("owed", 3)]
    command("verify", "new")


def test_a_restore_keeps_later_exclusions_and_their_undoing(paid_study, command, tmp_path):
    study = paid_study(arms=["objective"])
    liar, cleared = worked(study, "liar"), worked(study, "cleared", calls=1)
    set_exclusion(cleared, "Odd")
    command("backup", backup := tmp_path / "backup.tar")
    set_exclusion(liar, "Lied"), set_exclusion(cleared, "")
    command("restore", backup, "--replace")
    reasons = dict(Participant.objects.values_list("platform_id", "excluded_for"))
    assert reasons == {"liar": "Lied", "cleared": ""}
    assert command("verify", "paid", "--json")[0]["updates"] == 1


def test_a_link_that_was_replaced_before_consent_stays_shut_out(paid_study, command, tmp_path):
    paid_study(arms=["objective"])
    link, stranger, worker = "/s/paid/?PROLIFIC_PID=w&STUDY_ID=s&SESSION_ID=", Client(), Client()
    stranger.get(f"{link}first")
    stranger.post("/s/paid/problem/", {"text": "zebediah"})
    command("backup", backup := tmp_path / "backup.tar")
    automatic = shutil.copy(backup, backup_path("tar"))
    submit(worker.get(f"{link}second", follow=True), "consent", agree="yes")
    pseudonym = Participant.objects.get().pseudonym
    command("restore", backup, "--replace")
    assert stranger.get("/s/paid/withdraw/").status_code == 403
    withdraw(Participant.objects.get(pseudonym=pseudonym))
    assert b"zebediah" not in automatic.read_bytes()


def stop_the_site():
    """The threads of earlier tests' server keep their connections, here to a file that will go."""
    for each in gc.get_objects():
        if issubclass(type(each), BaseDatabaseWrapper):
            each.inc_thread_sharing()
            each.close()
            each.dec_thread_sharing()


@pytest.mark.parametrize("lost", ["header", "turns"])
def test_a_backup_restores_over_a_damaged_database(paid_study, command, tmp_path, lost):
    study = paid_study(arms=["objective"])
    worked(study, "stayer")
    leaver = worked(study, "leaver", calls=1)
    command("backup", backup := tmp_path / "backup.tar")
    pay_all(study)
    withdraw(leaver)
    redact(Turn.objects.first())
    with connection.cursor() as cursor:
        root = "SELECT rootpage FROM sqlite_master WHERE name = 'calls_turn'"
        (page,) = (1,) if lost == "header" else cursor.execute(root).fetchone()
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    connection.close()
    stop_the_site()
    with Path(connection.settings_dict["NAME"]).open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)

    for arguments in (("restore", backup), ("backup", tmp_path / "other.tar")):
        with pytest.raises(CommandError, match=r"damaged.*--replace"):
            command(*arguments)
    command("restore", backup, "--replace")
    assert command("verify", "paid", "--json")[0]["updates"] == 2
    assert Turn.objects.filter(redacted=True).count() == 1
    assert Payment.objects.exists() == (lost == "turns")
    assert [path.suffixes for path in automatic_backups()] == [[".damaged", ".tar"]]
