"""The production mode, on a real PostgreSQL and Redis."""

import json
import os
import subprocess
import sys

import psycopg
import pytest

from benchmarks import services
from benchmarks.faults import survive
from benchmarks.scratch_site import ScratchSite, scratch_site
from dialogue.errors import InputError
from tests.conftest import unavailable
from trial_site.rehearsal.phone import Phone


@pytest.fixture(autouse=True)
def servers_are_installed():
    try:
        services.program("initdb"), services.program("redis-server")
    except InputError as error:
        unavailable(str(error))


def test_nothing_acknowledged_is_lost_when_each_part_is_killed(models):
    found = survive(production=True, calls=40, kills=4, others=1, seed=0)
    assert {f"killed {part}" for part in ("web", "worker", "redis", "postgresql")} <= found[
        "faults"
    ].keys()
    losses = ("turns_lost", "ratings_lost", "calls_never_learned", "updates_beyond_calls")
    assert found["heard_calls_unpaid"] == 0
    assert [found[name] for name in losses] == [0] * 4 and found["verify"]["ok"]
    assert found["codes_given"] == found["workers_who_finished"] > 0


def test_the_sites_own_tests_pass_on_postgresql():
    names = ("learning", "admission", "erasure", "pay", "any_order")
    tests = [f"tests/trial_site/test_{name}.py" for name in names]
    tests.append(
        "tests/trial_site/test_exports.py::test_an_export_is_one_snapshot_while_calls_go_on"
    )
    with services.postgresql() as server:
        # Emptying the tables after each test would mostly wait for the disk.
        with psycopg.connect(server.url, autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET fsync = off")
            connection.execute("SELECT pg_reload_conf()")
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-n0",
            "-k",
            "not (every_arm or rare)",
            *tests,
        ]
        variables = {"TEST_DATABASE_URL": server.url, "CALLROOM_TEST_ORDERS": "2"}
        subprocess.run(command, env=os.environ | variables, check=True)


def called(site, *lines):
    phone = Phone(site.url, "demo")
    phone.dial()
    replies = [phone.type(line) for line in lines]
    return phone, replies


def rate(phone):
    phone.hang_up()
    phone.get(phone.call_path)
    phone.post(f"{phone.call_path}rating/", answer="yes")


def test_a_study_moves_to_postgresql_and_a_restore_brings_back_nobody_who_withdrew(tmp_path):
    backup = tmp_path / "backup.tar"
    with scratch_site() as small:
        leaver, stayer = (called(small, line)[0] for line in ("zebediah wants thai", "korean food"))
        rate(leaver)
        rate(stayer)
        small.settled("demo")
        small.run("backup", backup)

    with scratch_site(webs=0, workers=1) as site:
        worker = site.others["worker 1"]
        with pytest.raises(RuntimeError, match="Stop them"):
            site.run("restore", backup)
        worker.stop()
        site.run("restore", backup, "--replace", "--confirm")
        assert json.loads(site.run("verify", "demo", "--json"))["updates"] == 2

        site.webs = [site.web(), site.web()]
        with services.running(*site.webs, worker):
            leaver.site = site.url
            assert "You have withdrawn" in leaver.post("/s/demo/withdraw/").text

            # A web process that is stopped hands its call over to another.
            phone, (offer,) = called(site, "cheap greek food")
            site.webs[0].process.terminate()
            with pytest.raises(Exception, match="4012"):
                phone.until("never")
            phone.site = site.webs[1].url
            assert phone.dial()[0]["turns"][0]["system"] == offer
            assert "01632" in phone.type("what is the phone number")
            rate(phone)
            assert phone.get("/readyz").json()["workers"] == ["jobs", "judging", "learning"]
            assert site.settled("demo")["learned"] == 2

        site.run("restore", backup, "--replace")
        assert [call["turns"][0]["heard"] for call in site.exported("demo")] == ["korean food"]
        assert json.loads(site.run("verify", "demo", "--json"))["updates"] == 1


def test_a_public_site_passes_djangos_checks_and_a_private_one_stays_on_loopback(tmp_path):
    site = ScratchSite(tmp_path, tmp_path)
    with pytest.raises(RuntimeError, match="Set CALLROOM_URL"):
        site.run("serve", "--host", "127.0.0.2")
    site.environment["CALLROOM_URL"] = "https://calls.example.org"
    site.run("check", "--deploy", "--fail-level", "WARNING")
