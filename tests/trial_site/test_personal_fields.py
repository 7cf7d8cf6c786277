"""Every field of every release is either listed as personal, or here as harmless."""

import shutil
import sqlite3
import tomllib
import zipfile
from contextlib import closing
from io import BytesIO
from pathlib import Path
from uuid import UUID

import pytest
from django.apps import apps

from callroom.archives import unpack_tar
from tests.trial_site.calling import joined, process, spoken_call
from trial_site.calls.models import Note, Turn
from trial_site.privacy.backups import redact_in_backups
from trial_site.privacy.download import own_data
from trial_site.privacy.fields import TABLES
from trial_site.privacy.rows import SITE
from trial_site.privacy.withdrawal import withdraw
from trial_site.store.automatic_backups import backup_path, backups_folder

SAMPLES = sorted((Path(__file__).parents[1] / "samples").glob("home-*.tar.xz"))
HARMLESS = tomllib.loads(Path(__file__).with_name("harmless_fields.toml").read_text())
ADVICE = "List each in trial_site/privacy/fields.py, or in harmless_fields.toml beside this test."
DJANGOS_OWN = ("auth_", "django_", "sqlite_")


def unlisted(columns):
    known = {(table.name, name) for table in TABLES for name in table.fields}
    known |= {(table, name) for table, names in HARMLESS.items() for name in names.split()}
    return sorted(each for each in set(columns) - known if not each[0].startswith(DJANGOS_OWN))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def old_backup(request, tmp_path):
    unpack_tar(request.param, tmp_path)
    backups_folder().mkdir(exist_ok=True)
    path = shutil.copy(tmp_path / "callroom.sqlite3", backup_path("sqlite3"))
    with closing(sqlite3.connect(path)) as database:
        yield database
    shutil.rmtree(backups_folder())


def test_every_field_is_personal_or_harmless():
    """A key, or a reference to another row, holds nothing itself."""
    fields = ((e._meta.db_table, field) for e in apps.get_models() for field in e._meta.fields)
    plain = [(table, e.name) for table, e in fields if not (e.is_relation or e.name == "id")]
    assert not unlisted(plain), ADVICE


def test_every_field_of_an_earlier_release_is_personal_or_harmless(old_backup):
    plain = old_backup.execute(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND c.name != 'id' "
        'AND c.name NOT IN (SELECT "from" FROM pragma_foreign_key_list(t.name))'
    )
    assert not unlisted(plain), ADVICE


def test_a_withdrawal_leaves_no_row_that_refers_to_a_call(paid_study):
    call = process(spoken_call(paid_study(arms=["subjective"])), rating=True)
    Note.objects.create(call=call, entries={"name": "zebediah"})
    withdraw(call.participant)
    left = [each.table.name for each in SITE.listed() if each.of([call.participant_id]).exists()]
    assert left == ["studies_participant"]


def test_a_withdrawal_reaches_a_backup_of_each_release(old_backup, make_study):
    callers = "SELECT pseudonym FROM calls_call JOIN studies_participant p ON p.id = participant_id"
    before = [name for (name,) in old_backup.execute(callers).fetchall()]
    withdraw(joined(make_study(starting_policy="empty"), pseudonym=before[0]))
    after = [name for (name,) in old_backup.execute(callers).fetchall()]
    assert after
    assert after == [name for name in before if name != before[0]]
    assert not old_backup.execute("PRAGMA foreign_key_check").fetchall()


def test_a_redaction_reaches_a_backup_of_each_release(old_backup, db):
    turns = "SELECT call_id, number, heard, reply FROM calls_turn ORDER BY id"
    (call, number, *_), *others = old_backup.execute(turns).fetchall()
    redact_in_backups(Turn(call_id=UUID(call), number=number), passages=(), since=None)
    assert old_backup.execute(turns).fetchall() == [(call, number, "[]", "(redacted)"), *others]


def test_the_download_has_all_that_a_worker_said_and_wrote(paid_study):
    questions = [{"text": "Who?"}]
    study = paid_study(
        questionnaires=[{"name": "you", "questions": questions}], arms=["subjective"]
    )
    who = joined(study, platform_id="my-id", answers={"Why?": "my answer"})
    call = process(spoken_call(who, "my words"), rating=True)
    Note.objects.update_or_create({"entries": {"name": "my note"}}, call=call)
    study.reports.create(participant=who, text="my report")
    who.answer_sets.create(questionnaire="you", answers=["my questionnaire"])
    with zipfile.ZipFile(BytesIO(), "w") as archive:
        own = own_data(who, archive)
    (made,) = own["calls"]
    assert (own["platform_id"], own["answers"]) == ("my-id", {"Why?": "my answer"})
    assert (made["turns"][0]["heard"], made["note"]) == (
        "my words",
        {"entries": {"name": "my note"}},
    )
    assert [made["turns"][0]["recording"]] == archive.namelist()
    assert own["reports"][0]["text"] == "my report"
    assert own["questionnaires"][0]["answers"] == [("Who?", "my questionnaire")]
