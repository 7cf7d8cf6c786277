"""From a small world and a spreadsheet to a rehearsed study, by the files of docs/worlds.md."""

import json
import re
import subprocess
import sys
import threading

import pytest
import requests

from benchmarks.services import free_port
from callroom.parts import registry
from tests.conftest import eventually
from tests.docs import blocks
from tests.trial_site.scenario_calls import tool_call
from trial_site.calls.models import Call
from trial_site.rehearsal.mock_endpoint import mock_endpoint
from trial_site.rehearsal.phone import Phone
from trial_site.studies import pinned_arm


def courier(request):
    """A model that keeps the rules; or, asked to be the caller, one that reads its card."""
    first, *_, last = request["messages"]
    if "You are phoning" in first["content"]:
        if "The call is over" in last["content"]:
            driver = re.search(r"(\w+) will", json.dumps(request["messages"]))[1]
            return [json.dumps({"note": {"The driver's name": driver}, "satisfied": True})]
        return ["[hang up]" if "will bring" in last["content"] else first["content"].split("\n")[2]]
    if last["role"] == "tool":
        return [last["content"]]
    parcel = re.search(r"\d{5}", said := last["content"].rpartition("\n")[2])[0]
    if "Friday" in said:
        return [tool_call("reschedule", {"parcel": parcel, "day": "Friday"})]
    return [tool_call("look_up", {"parcel": parcel})]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The page's files, with their package installed as pip would."""
    for _, name, text in blocks("worlds.md"):
        if name:
            (tmp_path / name).write_text(text)
    (package := tmp_path / "parcels-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: parcels\nVersion: 1\n")
    entry = (tmp_path / "pyproject.toml").read_text().split("entry-points.")[1]
    (package / "entry_points.txt").write_text("[" + entry.replace('"', ""))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_FOUND", {})
    pinned_arm._shared.cache_clear()
    with mock_endpoint(courier) as endpoint:
        monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", endpoint.url)
        yield tmp_path


@pytest.fixture
def service(folder, monkeypatch):
    monkeypatch.setenv(
        "CALLROOM_MODEL_MINE_URL", url := f"http://127.0.0.1:{(port := free_port())}/"
    )

    def is_up():
        try:
            return requests.get(url).status_code == 405
        except requests.ConnectionError:
            return False

    with subprocess.Popen([sys.executable, folder / "service.py", str(port)]) as process:
        try:
            eventually(is_up, 60)
            yield
        finally:
            process.kill()


def test_the_study_is_rehearsed_by_scripts_and_by_a_model(folder, site, command, tmp_path):
    command("create_study", folder / "study.toml")
    command("bots", "parcels", "--url", site, "--calls", 4)
    command("bots", "parcels", "--url", site, "--calls", 2, "--endpoint", "lab")
    scored = Call.objects.values_list("learner__arm__name", "task__scenario", "objective_success")
    assert len(scored) == 6
    assert set(scored) == {(arm, s, True) for arm in ("plain", "brisk") for s in ("away", "late")}
    command("verify", "parcels--rehearsal")


def test_the_world_meets_its_contract(folder):
    from test_parcels import TestParcels

    tests = [getattr(TestParcels(), name) for name in dir(TestParcels) if name.startswith("test_")]
    assert [test() for test in tests] == [None] * 4


def test_chat_ends_by_saying_whether_the_service_met_the_scenario(folder, service, command):
    def chat(line):
        flags = ("--world", "parcels", "--scenarios", folder / "cards.csv", "--scenario", "away")
        return command("chat", *flags, "--agent", "remote endpoint=mine", "--json", stdin=line)

    turn, result = chat("Bring 48213 on Friday")
    assert [each["name"] for each in turn["tool_calls"]] == ["look_up", "reschedule"]
    assert result["success"] is True
    assert chat("Bring 48213 on Monday")[-1]["state_differences"] == [
        {"place": "48213.day", "expected": '"Friday"', "found": '"Monday"'}
    ]


def test_a_turn_that_was_sent_is_not_sent_again_after_a_break(
    folder, site, make_study, monkeypatch
):
    release = threading.Event()

    def slow(request):
        if request["messages"][-1]["role"] == "tool":
            release.wait(20)
        return courier(request)

    from trial_site.studies.scenario_sources import keep_file

    header, away = (folder / "cards.csv").read_text().splitlines()[1:3]
    with mock_endpoint(slow) as endpoint:
        monkeypatch.setenv("CALLROOM_MODEL_SLOW_URL", endpoint.url)
        agent = {"name": "language_model", "endpoint": "slow", "speculative": True}
        cards = keep_file("cards.csv", f"{header}\n{away}".encode())
        study = make_study(world="parcels", scenarios=cards, arms=[{"agent": agent}])
        (phone := Phone(site, study.slug)).dial()
        phone.send(type="text", text="48213 on Friday")
        eventually(lambda: len(endpoint.requests) == 2 and Call.objects.get().turns.exists())
        phone.socket.close(4000)
        phone.pick_up(spoken=False)
        assert "the line dropped" in phone.until("turn")[-1]["system"]
        release.set()
        phone.hang_up()
    call = Call.objects.get()
    assert (len(endpoint.requests), call.tool_calls.count(), call.end_state.matches) == (2, 1, True)
