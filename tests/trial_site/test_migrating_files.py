"""Migrating a file, such as a backup, changes that file and no other database."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.db.backends.sqlite3.base import DatabaseWrapper

from callroom.archives import unpack_tar
from trial_site.studies.models import Study
from trial_site.upkeep.copying import migrate, sqlite_file

SAMPLE = Path(__file__).parents[1] / "samples" / "home-0.2.0.tar.xz"


@pytest.fixture(autouse=True)
def any_database(db, monkeypatch):
    """Django's tests allow none but those in the settings."""
    monkeypatch.setattr(
        DatabaseWrapper, "ensure_connection", lambda it: it.connection or it.connect()
    )


def test_no_migration_of_a_file_reaches_the_sites_database(tmp_path, django_assert_num_queries):
    unpack_tar(SAMPLE.with_name("home-0.1.0.tar.xz"), tmp_path)
    with django_assert_num_queries(0), sqlite_file(tmp_path / "callroom.sqlite3") as alias:
        migrate(alias)


def test_a_rise_before_the_upgrade_reaches_only_those_not_yet_paid(tmp_path):
    unpack_tar(SAMPLE, tmp_path)
    with closing(sqlite3.connect(tmp_path / "callroom.sqlite3")) as database, database:
        (text,) = database.execute(
            "SELECT definition FROM studies_study WHERE slug='paid'"
        ).fetchone()
        risen = json.dumps(json.loads(text) | {"pay": "9.00"})
        database.execute("UPDATE studies_study SET definition=? WHERE slug='paid'", [risen])
    with sqlite_file(tmp_path / "callroom.sqlite3") as alias:
        migrate(alias)
        study = Study.objects.using(alias).get(slug="paid")
        terms = {each.platform_id: each.agreed_pay for each in study.participants.all()}
        minutes = {each.agreed_minutes for each in study.participants.all()}
    assert (terms, minutes) == ({"worker1": 3, "worker2": 9}, {study.plan.minutes})
    assert (study.plan.prolific_reward, study.plan.varied_wishes) == (3, False)
