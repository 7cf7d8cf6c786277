"""A Redis or a PostgreSQL that is frozen, or is not who it says, and a sweep that is stuck."""

import json
import os
import subprocess
import sys
import threading

import pytest
import redis
from django.db import connection
from django.test import Client

from benchmarks import services
from dialogue.errors import InputError
from tests.conftest import eventually, unavailable
from tests.trial_site.calling import typed_call
from trial_site import celery
from trial_site.calls.models import Call, Stage
from trial_site.upkeep import sweep
from trial_site.upkeep.workers import workers

CONNECTS = """
import json, os, runpy, sys
import kombu, redis

def connects(attempt):
    try:
        attempt()
    except Exception as error:
        return "refused" if "CERTIFICATE_VERIFY_FAILED" in str(error) else repr(error)
    return "connected"

for os.environ["REDIS_URL"] in sys.argv[1:]:
    made = runpy.run_module("trial_site.settings")
    broker = kombu.Connection(made["CELERY_BROKER_URL"])
    print(json.dumps([connects(broker.channel), connects(redis.from_url(made["REDIS_URL"]).ping)]))
"""


@pytest.fixture
def installed():
    try:
        services.program("initdb"), services.program("redis-server"), services.program("openssl")
    except InputError as error:
        unavailable(str(error))


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_rediss_takes_only_a_trusted_certificate_for_the_right_name(installed, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    name = ("-addext", "subjectAltName=IP:127.0.0.1")
    subprocess.run([*make.split(), *name, "-out", certificate, "-keyout", key], check=True)
    with services.redis(tls=(certificate, key)) as server:
        trusted = f"{server.url}?ssl_ca_certs={certificate}"
        misnamed = trusted.replace("127.0.0.1", "localhost")
        done = python("-c", CONNECTS, server.url, misnamed, trusted)
    assert list(map(json.loads, done.stdout.splitlines())) == [
        ["refused"] * 2,
        ["refused"] * 2,
        ["connected"] * 2,
    ]


@pytest.mark.parametrize("option", ["ssl_cert_reqs=requried", "ssl_check_hostname=false"])
def test_a_redis_url_cannot_turn_the_check_off(option):
    done = python("-m", "trial_site.settings", REDIS_URL=f"rediss://127.0.0.1:1/0?{option}")
    assert done.returncode and "ssl_ca_certs" in done.stderr and "Traceback" not in done.stderr


def test_calls_end_while_redis_is_frozen_and_are_queued_when_it_thaws(
    installed, make_study, monkeypatch
):
    study = make_study()
    with services.redis() as server:
        app = celery.make_app()
        # With no timeout, a call that waited for Redis would never end.
        app.conf.update(broker_write_url=server.url, CELERY_BROKER_TRANSPORT_OPTIONS={})
        monkeypatch.setattr(celery, "app", app)
        calling = threading.Thread(
            target=lambda: ([typed_call(study) for _ in range(2)], connection.close())
        )
        with server.frozen():
            calling.start()
            calling.join(30)
            assert Call.objects.filter(stage=Stage.ENDED).count() == 2 and not calling.is_alive()
        eventually(lambda: redis.from_url(server.url).llen(celery.JUDGING) == 2)


PROBES = """
import django
django.setup()
from django.core.management import call_command
from django.db import connection
from django.test import Client

call_command("migrate", "operations", verbosity=0)
connection.close()
client = Client(headers={"Host": "localhost", "Authorization": "Bearer token"})
while True:
    print(*(client.get(path).status_code for path in input().split()), flush=True)
"""


def test_a_frozen_postgresql_makes_the_site_unready_until_it_thaws(installed, tmp_path):
    with services.postgresql() as server:
        environment = {"DATABASE_URL": server.url, "CALLROOM_HOME": str(tmp_path)}
        environment |= {"DJANGO_SETTINGS_MODULE": "trial_site.settings"}
        environment |= {"CALLROOM_METRICS_TOKEN": "token"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        site = subprocess.Popen(
            [sys.executable, "-c", PROBES], env=os.environ | environment, **pipes
        )
        watchdog = threading.Timer(120, site.kill)
        watchdog.start()

        def statuses(paths):
            print(paths, file=site.stdin, flush=True)
            return site.stdout.readline().split()

        try:
            eventually(lambda: statuses("/readyz") == ["200"], 90)
            with server.frozen():
                assert statuses("/readyz /healthz /metrics") == ["503", "200", "503"]
            eventually(lambda: statuses("/readyz") == ["200"])
        finally:
            watchdog.cancel()
            site.kill()
            site.communicate()


def test_metrics_count_the_calls(make_study, settings):
    settings.METRICS_TOKEN = "token"
    typed_call(make_study())
    body = Client().get("/metrics", headers={"Authorization": "Bearer token"}).text
    assert 'callroom_calls{stage="ended"} 1.0' in body


def test_a_call_is_judged_while_housekeeping_is_stuck(make_study, monkeypatch):
    study, stuck, freed = make_study(), threading.Event(), threading.Event()
    monkeypatch.setattr(sweep, "_CHORES", [lambda: (stuck.set(), freed.wait())])
    with workers():
        try:
            assert stuck.wait(30)
            call = typed_call(study)
            eventually(lambda: Call.objects.get(pk=call.pk).stage != Stage.ENDED)
        finally:
            freed.set()
