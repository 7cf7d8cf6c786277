"""What an earlier release stored must open, whole. `samples/` keeps a home from each."""

import json
from pathlib import Path

import pytest

from trial_site.archives import unpack_tar
from trial_site.lab.phone import Phone
from trial_site.lab.scratch_site import scratch_site

SAMPLES = sorted((Path(__file__).parents[1] / "samples").glob("home-*.tar.xz"))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_home_from_an_earlier_release_opens_and_goes_on_learning(sample, tmp_path):
    unpack_tar(sample, tmp_path)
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
