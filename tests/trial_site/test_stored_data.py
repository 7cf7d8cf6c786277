"""What an earlier release stored must open, whole. `samples/` keeps a home from each."""

import json
from pathlib import Path

from trial_site.archives import unpack_tar
from trial_site.lab.phone import Phone
from trial_site.lab.scratch_site import scratch_site

SAMPLES = Path(__file__).parents[1] / "samples"


def test_a_paid_study_keeps_its_codes_payments_and_learners(tmp_path):
    unpack_tar(SAMPLES / "home-0.2.0.tar.xz", tmp_path)
    with scratch_site(tmp_path) as site:
        assert [call["rating"] for call in site.exported("paid")] == [True, False, True, False]
        assert json.loads(site.run("verify", "paid", "--json"))["updates"] == 4
        returning = Phone(site.url, "paid")
        entry = "/s/paid/?PROLIFIC_PID=worker1&STUDY_ID=s&SESSION_ID=worker1"
        assert "DONE42" in returning.get(entry).text
        payments = site.admin().get("/staff/studies/paid/payments/").text
        assert ">worker2</textarea>" in payments and "<td>worker1</td>" in payments


def test_a_home_from_the_first_release_opens_and_goes_on_learning(tmp_path):
    unpack_tar(SAMPLES / "home-0.1.0.tar.xz", tmp_path)
    with scratch_site(tmp_path) as site:
        before = site.exported("bikes")
        assert [len(call["turns"]) for call in before][:7] == [1, 2, 3, 1, 2, 3, 1]
        assert sorted(call["policy_calls"] for call in before[:6]) == [0, 0, 1, 1, 2, 2]
        phone = Phone(site.url, "bikes")
        phone.dial()
        phone.type("a blue one please")
        phone.hang_up()
        phone.get(phone.call_path)
        phone.post(f"{phone.call_path}rating/", answer="yes")
        assert site.settled("bikes")["learned"] == 7
        (new,) = (call for call in site.exported("bikes") if call["call"] in phone.call_path)
        assert new["turns"][0]["belief"][0]["value"] == "blue"
        verified = json.loads(site.run("verify", "bikes", "--json"))
        assert (verified["updates"], verified["recordings"]) == (7, 1)
        assert json.loads(site.run("show_domain", "bikes", "--json"))["entities"] == 4
    assert len(list((tmp_path / "backups").glob("*.sqlite3"))) == 1
