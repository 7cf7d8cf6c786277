"""An upgrade that changes the system's behaviour holds a study until its admin goes on."""

import io
import re
from datetime import timedelta
from decimal import Decimal

import pandas as pd
import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from dialogue import behaviour
from tests.trial_site.calling import joined, process, step, take_turn, typed_call
from tests.trial_site.tabs import Tab
from trial_site.calls.ending import end_abandoned_calls, suspend_call
from trial_site.calls.hold import go_on, hold_of
from trial_site.calls.models import Call
from trial_site.design.lifecycle import act
from trial_site.design.rehearsal import rehearsal_of
from trial_site.live.admission import admit, obstacle
from trial_site.live.lease import Displaced
from trial_site.participants.earnings import earned
from trial_site.participants.places import take_place
from trial_site.privacy.withdrawal import withdraw
from trial_site.studies.pinned import Unavailable
from trial_site.studies.sessions import return_token

PAGES = "/staff/studies/trial/"


@pytest.fixture
def held(make_study, upgrade):
    study = make_study()
    for _ in range(2):
        process(typed_call(study), rating=True)
    upgrade()
    study.refresh_from_db()
    return study


def browser_of(participant):
    client = Client()
    client.get(f"/s/{participant.study.slug}/return/{return_token(participant)}/")
    return client


def form_on(client):
    key = re.search(r'name="hold" value="(.*?)"', client.get(PAGES).text)[1]
    return {"action": "go_on", "hold": key}


def set_state(action):
    said = io.StringIO()
    call_command("set_state", "trial", action, stderr=said)
    return said.getvalue()


def test_a_held_study_takes_no_call_and_says_why(held, admin_client, command):
    with pytest.raises(Unavailable, match="upgrade"):
        admit(joined(held), typed=True)
    assert step(Client().get("/s/trial/")) == "unavailable"
    (status,) = command("status", "trial", "--json")
    why = (f"2 calls on version {behaviour.VERSION - 1}", "Replies are politer")
    assert status["state"] == "paused" and all(each in status["hold"] for each in why)
    assert "paused by an upgrade" in admin_client.get("/staff/").text
    for page in (PAGES, f"{PAGES}settings/"):
        assert all(each in admin_client.get(page).text for each in why)


def test_going_on_lasts_until_the_next_change(held, admin_client, upgrade):
    admin_client.post(f"{PAGES}act/", form_on(admin_client))
    call, new = process(typed_call(held), rating=True), behaviour.VERSION
    assert (call.behaviour_version, call.stage) == (new, "learned")
    page = admin_client.get(PAGES).text
    assert f"Version {new - 1}, 2 calls" in page and f"Version {new}, 1 call:" in page
    assert f"Version {new}<" in admin_client.get(f"/staff/calls/{call.pk}/").text
    upgrade()
    held.refresh_from_db()
    assert hold_of(held).changes == [f"Version {new + 1}: Replies are politer in {new + 1}."]


def test_a_downgrade_holds_a_study_too(held, monkeypatch):
    go_on(held, hold_of(held).key)
    typed_call(held)
    monkeypatch.setattr(behaviour, "VERSION", behaviour.VERSION - 1)
    assert "upgrade" in obstacle(held)


def test_the_demo_rehearsals_and_studies_without_real_calls_go_on(make_study, upgrade):
    demo, rehearsed, emptied = make_study("demo"), make_study("rehearsed"), make_study("emptied")
    typed_call(demo)
    typed_call(rehearsal := rehearsal_of(rehearsed))
    withdraw(typed_call(emptied).participant)
    new = upgrade()
    for study in (demo, rehearsal, rehearsed, emptied, emptied):
        assert typed_call(study).behaviour_version == new


@pytest.mark.parametrize("state", ["open", "paused"])
def test_a_paid_worker_waits_on_pay_and_then_gets_the_code(paid_study, upgrade, state):
    study = paid_study(max_wait_minutes=1)
    process(typed_call(worker := joined(study)), rating=True)
    if state == "paused":
        act(study, "pause")
    upgrade()
    assert admit(worker, typed=True).paused
    study.refresh_from_db()
    take_place(newcomer := study.participants.create())
    assert newcomer.accepted_at is None
    study.participants.filter(pk=worker.pk).update(waited_secs=60)
    admit(worker, typed=True)
    assert "DONE42" in browser_of(worker).get("/s/paid/").text
    worker.refresh_from_db()
    assert (worker.calls.count(), earned(worker)) == (1, Decimal("3.30"))


def by_socket(call):
    with pytest.raises(Displaced):
        take_turn(call, "again")


def by_page(call):
    page = browser_of(call.participant).get("/s/paid/", follow=True).text
    assert "was upgraded" in page and "counts as one of your calls" in page


def by_sweep(call):
    suspend_call(call.pk, "page_closed")
    Call.objects.update(last_seen_at=timezone.now() - timedelta(minutes=5))
    end_abandoned_calls()


@pytest.mark.parametrize("come_back", [by_socket, by_page, by_sweep])
def test_a_call_left_open_ends_as_our_fault_even_after_going_on(paid_study, upgrade, come_back):
    call = typed_call(study := paid_study(), "korean food", end=None)
    upgrade()
    study.refresh_from_db()
    go_on(study, hold_of(study).key)
    come_back(call)
    call = Call.objects.get()
    assert (call.end_reason, call.stage, call.participant.credited_calls) == (
        "upgrade",
        "unused",
        1,
    )


def test_calls_cut_off_by_an_upgrade_are_not_taken_for_a_failing_server(make_study, upgrade):
    demo = make_study("demo")
    calls = [admit(joined(demo), typed=True) for _ in range(5)]
    upgrade()
    for call in calls:
        by_socket(call)
    assert obstacle(demo) == "" and Call.objects.filter(credited=True).count() == 5


def test_a_stale_form_changes_nothing(held, admin_client, upgrade):
    form = form_on(admin_client)
    upgrade()
    assert "no longer what" in admin_client.post(f"{PAGES}act/", form, follow=True).text
    form = form_on(admin_client)
    act(held, "close")
    assert "is closed" in admin_client.post(f"{PAGES}act/", form, follow=True).text
    assert "'trial' is paused" in set_state("open")


def test_going_on_leaves_another_pause_in_place(held, admin_client):
    form = form_on(admin_client)
    act(held, "pause")
    assert "still paused" in admin_client.post(f"{PAGES}act/", form, follow=True).text
    held.refresh_from_db()
    assert obstacle(held) == "It is paused."


def test_the_resume_button_does_not_lift_a_hold(held, admin_client):
    act(held, "pause")
    page = Tab(admin_client, f"{PAGES}settings/")
    for _ in range(2):
        page.press("Resume")
    held.refresh_from_db()
    assert (held.state, held.is_held) == ("open", True)


def test_the_command_lifts_one_pause_at_a_time_and_says_what_changed(held):
    text = hold_of(held).text
    act(held, "pause")
    first, second = set_state("resume"), set_state("resume")
    assert text in first and "'trial' is paused" in first
    assert text in second and "'trial' is open" in second


def test_only_those_who_run_the_study_can_go_on(held, client, django_user_model):
    client.force_login(user := django_user_model.objects.create(username="ann", is_staff=True))
    form = {"action": "go_on", "hold": hold_of(held).key}
    assert client.post(f"{PAGES}act/", form).status_code == 404
    held.researchers.add(user)
    assert "goes on with version" in client.post(f"{PAGES}act/", form, follow=True).text


@pytest.mark.parametrize(
    ("kind", "file"),
    [
        ("jsonl", "calls.jsonl"),
        ("csv", "calls.csv"),
        ("dstc2", "log.json"),
        ("convlab", "dummy_data.json"),
    ],
)
def test_every_export_carries_each_calls_version(held, command, tmp_path, kind, file):
    go_on(held, hold_of(held).key)
    new = typed_call(held).behaviour_version
    command("export", "trial", "--format", kind, "--out", tmp_path)
    if kind == "csv":
        found = list(pd.read_csv(tmp_path / file)["behaviour_version"])
    else:
        text = "".join(path.read_text() for path in tmp_path.rglob(file))
        found = map(int, re.findall(r'"behaviour_version": ?(\d+)', text))
    assert sorted(found) == [new - 1, new - 1, new]
    card = (tmp_path / "README.md").read_text()
    assert f"| {new - 1} | 2 |" in card and f"| {new} | 1 | Replies are politer" in card
