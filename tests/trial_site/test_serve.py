"""`serve` as its own process."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

from benchmarks.scratch_site import scratch_site
from tests.conftest import eventually
from trial_site.rehearsal.phone import Phone


def manage(home, *arguments):
    environment = os.environ | {
        "CALLROOM_HOME": str(home),
        "DJANGO_SETTINGS_MODULE": "trial_site.settings",
    }
    return subprocess.check_output([sys.executable, "manage.py", *arguments], env=environment)


def status(home):
    return json.loads(manage(home, "status", "demo", "--json"))


def test_a_call_survives_a_killed_server_and_a_migration(tmp_path):
    with scratch_site(tmp_path) as site:
        phone = Phone(site.url, "demo")
        assert phone.get("/").status_code == 200
        assert site.run("admin_link").startswith(f"{site.url}/staff/sign-in/")
        phone.dial()
        offer = phone.type("korean food")
        site.webs[0].kill()
    manage(tmp_path, "migrate", "admin", "0002")

    with scratch_site(tmp_path) as site:
        phone.site = site.url
        assert phone.dial()[0]["turns"] == [{"number": 1, "caller": "korean food", "system": offer}]
        assert "01632" in phone.type("what is the phone number")
        phone.hang_up()
        assert "Did you find all" in phone.get(phone.call_path).text
        phone.post(f"{phone.call_path}rating/", answer="yes")
        eventually(lambda: status(tmp_path)["learned"] == 1)
    (backup,) = (tmp_path / "backups").glob("*.sqlite3")
    with closing(sqlite3.connect(backup)) as database:
        assert database.execute("SELECT count(*) FROM calls_turn").fetchone() == (1,)
    assert (tmp_path / "secret_key").stat().st_mode & 0o077 == 0
