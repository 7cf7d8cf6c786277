"""What an earlier release stored must open, whole. `samples/` keeps a home from each."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.page_forms import PageForms
from benchmarks.scratch_site import ScratchSite, scratch_site
from callroom.archives import unpack_tar
from dialogue.behaviour import CHANGES, VERSION
from trial_site.rehearsal.mock_endpoint import mock_endpoint
from trial_site.rehearsal.phone import Phone

SAMPLES = Path(__file__).parents[1] / "samples"


def status_of(site, study):
    return json.loads(site.run("status", study, "--json"))


def make_a_call(phone):
    phone.dial()
    phone.type("a blue one please")
    phone.hang_up()
    phone.get(phone.call_path)
    phone.post(f"{phone.call_path}rating/", answer="yes")


def test_a_paid_study_keeps_its_codes_payments_and_learners(tmp_path):
    unpack_tar(SAMPLES / "home-0.2.0.tar.xz", tmp_path)
    with scratch_site(tmp_path) as site:
        assert [call["rating"] for call in site.exported("paid")] == [True, False, True, False]
        assert json.loads(site.run("verify", "paid", "--json"))["updates"] == 4
        returning = Phone(site.url, "paid")
        entry = "/s/paid/?PROLIFIC_PID=worker1&STUDY_ID=s&SESSION_ID=worker1"
        assert "DONE42" in returning.get(entry).text
        admin = site.admin()
        assert "balanced = false" in admin.get("/staff/studies/paid/settings.toml").text
        payments = admin.get("/staff/studies/paid/payments/").text
        assert ">worker2</textarea>" in payments and "<td>worker1</td>" in payments
        assert "To approve: 1, for £3.00" in payments and "Bonuses: 0" in payments
        (paid,) = re.findall(r'href="(/staff/studies/paid/review/pay/p-\w+/)"', payments)
        page = admin.get(paid).text
        assert "<dd>£3.00 for 20 minutes</dd>" in page and "<dt>Paid</dt><dd>£3.00" in page

        status = status_of(site, "paid")
        assert status["calls_by_behaviour_version"] == {"2": 4}
        assert status["state"] == ("open" if VERSION == 2 else "paused")
        if status["hold"]:
            site.run("set_state", "paid", "resume")
        newcomer = Phone(site.url, "paid")
        newcomer.get(entry.replace("worker1", "worker3"))
        newcomer.post("/s/paid/consent/", agree="yes", text="We record you.")
        make_a_call(newcomer)
        assert site.settled("paid")["learned"] == 5
        assert json.loads(site.run("verify", "paid", "--json"))["updates"] == 5


def test_a_home_from_the_first_release_opens_and_goes_on_learning(tmp_path):
    unpack_tar(SAMPLES / "home-0.1.0.tar.xz", tmp_path)
    with scratch_site(tmp_path) as site:
        before = site.exported("bikes")
        assert [len(call["turns"]) for call in before][:7] == [1, 2, 3, 1, 2, 3, 1]
        assert sorted(call["policy_calls"] for call in before[:6]) == [0, 0, 1, 1, 2, 2]
        phone = Phone(site.url, "bikes")
        assert {call["behaviour_version"] for call in before} == {1}
        assert "This study is paused" in phone.get("/s/bikes/").text
        hold = status_of(site, "bikes")["hold"]
        assert "8 calls on version 1" in hold and CHANGES[2] in hold
        site.run("set_state", "bikes", "resume")
        make_a_call(phone)
        assert site.settled("bikes")["learned"] == 7
        (new,) = (call for call in site.exported("bikes") if call["call"] in phone.call_path)
        assert new["turns"][0]["belief"][0]["value"] == "blue"
        assert new["behaviour_version"] == VERSION
        verified = json.loads(site.run("verify", "bikes", "--json"))
        assert (verified["updates"], verified["recordings"]) == (7, 1)
        payments = site.admin().get("/staff/studies/bikes/payments/").text
        assert payments.count("Nothing is due") == 2
        assert json.loads(site.run("show_domain", "bikes", "--json"))["entities"] == 4
    assert len(list((tmp_path / "backups").glob("*.sqlite3"))) == 1


def test_a_home_is_backed_up_unmigrated_and_restores_with_each_calls_release(tmp_path):
    unpack_tar(SAMPLES / "home-0.2.0.tar.xz", tmp_path / "old")
    before = (tmp_path / "old" / "callroom.sqlite3").read_bytes()
    ScratchSite(tmp_path / "old", tmp_path).run("backup", tmp_path / "backup.tar")
    assert (tmp_path / "old" / "callroom.sqlite3").read_bytes() == before
    site = ScratchSite(tmp_path / "home", tmp_path)
    site.run("restore", tmp_path / "backup.tar")
    bikes, paid = status_of(site, "bikes"), status_of(site, "paid")
    assert (bikes["calls_by_behaviour_version"], bikes["state"]) == ({"1": 8}, "paused")
    assert paid["calls_by_behaviour_version"] == {"2": 4}
    with closing(sqlite3.connect(site.home / "callroom.sqlite3")) as database:
        records = database.execute(
            "SELECT platform_id, agreed_pay, kind, amount FROM studies_participant p LEFT JOIN "
            "studies_payment ON p.id = participant_id WHERE platform_id != '' ORDER BY 1"
        )
        assert list(records) == [("worker1", 3, "approval", 3), ("worker2", 3, None, None)]


@pytest.fixture(scope="module")
def third_release(tmp_path_factory):
    """It has `paid`, which is preregistered and in evaluation, and `agents`, with a model's arm."""
    unpack_tar(SAMPLES / "home-0.3.0.tar.xz", home := tmp_path_factory.mktemp("home"))
    with (
        mock_endpoint(lambda request: ["Hello again."]) as endpoint,
        scratch_site(home, {"CALLROOM_MODEL_LAB_URL": endpoint.url}) as site,
    ):
        yield site


def test_a_preregistration_stays_word_for_word(third_release, tmp_path):
    unpack_tar(SAMPLES / "home-0.3.0.tar.xz", tmp_path)
    with closing(sqlite3.connect(tmp_path / "callroom.sqlite3")) as database:
        stated = "SELECT preregistration FROM studies_study WHERE slug = 'paid'"
        (text,) = database.execute(stated).fetchone()
    assert "Active rewards teach better." in text
    assert third_release.run("preregistration", "paid").strip() == text.strip()


def test_a_study_in_evaluation_keeps_its_learners_answers_and_payments(third_release):
    verified = json.loads(third_release.run("verify", "paid", "--json"))
    assert (verified["updates"], verified["recordings"]) == (4, 1)
    admin = third_release.admin()
    assert "in evaluation" in admin.get("/staff/studies/paid/").text
    assert "A tandem" in admin.get("/staff/studies/paid/questionnaires/").text
    assert "The second task was odd." in admin.get("/staff/studies/paid/reports/").text
    payments = admin.get("/staff/studies/paid/payments/").text
    assert "<td>worker1</td>" in payments and ">worker4</textarea>" in payments
    assert json.loads(third_release.run("report", "paid", "--json"))["figures"]


def test_an_agents_arm_keeps_its_calls_and_takes_another(third_release):
    before = third_release.exported("agents")
    replies = [turn["reply"] for call in before for turn in call["turns"]]
    assert (len(before), replies.count("(redacted)")) == (6, 2)
    assert "Hello Zebediah. What food would you like?" in replies
    if status_of(third_release, "agents")["hold"]:
        third_release.run("set_state", "agents", "resume")
    phone = Phone(third_release.url, "agents")
    phone.get("/s/agents/?PROLIFIC_PID=worker9&STUDY_ID=s&SESSION_ID=worker9")
    consent = phone.get("/s/agents/")
    action, fields = PageForms("/s/agents/", consent.text).sent_by("I agree")
    phone.post(action, **fields)
    for _ in range(2):
        make_a_call(phone)
    assert third_release.settled("agents")["learned"] == 8
    after = third_release.exported("agents")
    assert "Hello again." in [call["turns"][0]["reply"] for call in after]
    assert json.loads(third_release.run("verify", "agents", "--json"))["updates"] == 8


@pytest.mark.parametrize("command", [("status", "bikes"), ("expire",)])
def test_a_command_says_that_a_home_is_not_yet_migrated(tmp_path, command):
    unpack_tar(SAMPLES / "home-0.1.0.tar.xz", tmp_path)
    with pytest.raises(RuntimeError, match=r"earlier release.*`serve` once"):
        ScratchSite(tmp_path, tmp_path).run(*command)
