import io
import json
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from callroom.parts import registry as parts
from callroom.parts.hosting import stand_ins
from callroom.testing import PolicyContract
from dialogue.speech.audio import resample
from tests.conftest import eventually
from tests.trial_site.calling import joined, process, typed_call
from trial_site.calls.models import Call, ModelUse
from trial_site.design.lifecycle import act
from trial_site.learning import versions
from trial_site.learning.tasks import judge_call, learn_calls
from trial_site.live.admission import obstacle
from trial_site.privacy.redaction import redact
from trial_site.rehearsal.phone import Phone
from trial_site.studies.plan import Mistakes
from trial_site.upkeep.verification import verify

ENTRY_POINTS = """
[callroom.policy]
moody = tests.trial_site.lab_parts:Moody
forgetful = tests.trial_site.lab_parts:Forgetful
[callroom.agent]
parrot = tests.trial_site.lab_parts:Parrot
[callroom.reward]
skimmer = tests.trial_site.lab_parts:Skimmer
[callroom.recogniser]
deaf = tests.trial_site.lab_parts:Deaf
[callroom.voice]
hum = tests.trial_site.lab_parts:Hum
"""


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    """A function that installs a version of it, as a restart would find it."""
    folder = tmp_path / "lab_parts-1.dist-info"
    folder.mkdir()
    (folder / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)

    def install(version):
        (folder / "METADATA").write_text(f"Name: lab-parts\nVersion: {version}\n")
        monkeypatch.setattr(parts, "_FOUND", {})

    install("1.0")
    return install


@pytest.fixture
def moody(tmp_path):
    """That policy, with a diary of what it has seen."""
    return {"name": "moody", "diary": str(tmp_path / "diary")}


def seen_by(policy):
    return list(map(json.loads, Path(policy["diary"]).read_text().splitlines()))


def dialled(site, study):
    phone = Phone(site, study.slug)
    phone.dial()
    return phone


def test_a_part_that_breaks_fails_its_arms_call_and_the_worker_is_credited(
    make_study, site_without_workers, admin_client, command
):
    arms = [{"policy": "moody", "method": "objective"}]
    study = make_study(arms=arms, starting_policy="empty", part_limit_secs=0.3, spot_check_rate=1)
    errors = {
        "raise <b>": "The policy 'moody' raised KeyError in lab_parts.py",
        "exit": "raised SystemExit",
        "spin": "took longer than 0.3 s",
        "doze": "took longer than 0.3 s",
        "crash": "The policy 'moody' crashed",
        "cheat": "not allowed",
        "nothing": "must give a Decision",
    }
    for line, error in errors.items():
        phone = Phone(site_without_workers, study.slug)
        phone.dial()
        phone.send(type="text", text=line)
        phone.until("ended")
        call = Call.objects.first()
        assert error in call.part_error and "could not go on" in phone.get(phone.call_path).text
        assert (call.objective_success, call.participant.credited_calls) == (False, 1)
    study.refresh_from_db()
    assert not obstacle(study)
    page = admin_client.get(f"/staff/studies/{study.slug}/").text
    assert "7 calls to &#x27;moody&#x27; failed" in page
    means = admin_client.get(f"/staff/studies/{study.slug}/figures/arms.json").json()["rows"]
    found = {row["measure"]: (row["mean"], row["calls"]) for row in means}
    assert found["objective"] == found["rated"] == (0, 7)
    (status,) = command("status", study.slug, "--json")
    assert (status["calls"], status["failed"], status["faults"]) == (7, 7, 0)
    assert "raise &lt;b&gt;" in admin_client.get(f"/staff/calls/{Call.objects.last().pk}/").text


@pytest.mark.parametrize(
    ("arm", "line", "part"),
    [
        ({"policy": "moody", "method": "objective"}, "regex", "The policy 'moody'"),
        ({"policy": "moody", "method": "objective"}, "swallow", "The policy 'moody'"),
        ({"agent": "parrot"}, "regex", "The agent 'parrot'"),
    ],
)
def test_a_part_that_will_not_stop_fails_its_call_and_pauses_only_its_own_study(
    make_study, site_without_workers, admin_client, arm, line, part
):
    plan = {"starting_policy": "empty", "part_limit_secs": 1, "agent_limit_secs": 1}
    study, other = (make_study(name, arms=[arm], calls_per_worker=2, **plan) for name in ("a", "b"))
    phone, bystander = (dialled(site_without_workers, each) for each in (study, other))
    phone.send(type="text", text=line)
    time.sleep(0.2)
    assert bystander.type("thai")
    phone.until("ended")
    assert bystander.type("greek")
    bystander.hang_up()
    ends = dict(Call.objects.values_list("participant__study__slug", "end_reason"))
    assert ends == {"a": "arm_failure", "b": "hung_up"}
    for each in (study, other):
        each.refresh_from_db()
    assert (study.state, other.state, obstacle(other)) == ("paused", "open", "")
    assert f"{part} ran past its time limit and would not stop" in obstacle(study)
    assert "would not stop" in admin_client.get("/staff/studies/a/").text
    act(study, "resume")
    assert dialled(site_without_workers, study).type("thai")


def test_a_reward_that_will_not_stop_pauses_its_study(make_study, monkeypatch):
    monkeypatch.setitem(stand_ins._LIMITS, "judge", 0.3)
    study = make_study(arms=[{"method": "skimmer"}], starting_policy="empty")
    judge_call(typed_call(study, "regex").pk)
    study.refresh_from_db()
    assert "The reward 'skimmer' ran past" in obstacle(study)


def test_an_outside_agent_streams_hangs_up_and_has_its_requests_recorded(
    make_study, site_without_workers
):
    phone = dialled(site_without_workers, make_study(arms=[{"agent": "parrot"}]))
    assert phone.type("bye") == "You said this. bye."
    eventually(lambda: Call.objects.get().end_reason == "goodbye")
    assert ModelUse.objects.get().tokens == 7


def test_an_outside_policy_sees_the_history_learns_and_forgets_a_redacted_turn(make_study, moody):
    study = make_study(arms=[{"policy": moody, "method": "objective"}], starting_policy="empty")
    call = process(typed_call(study, "thai", "in the north"))
    assert seen_by(moody) == [["thai"], ["thai", "in the north"]]

    def learned():
        return (
            versions.load(versions.latest_version(call.learner))
            .to_arrays()["policy.words"]
            .tolist()
        )

    assert learned() == [16] and not verify(study).problems
    redact(call.turns.get(number=2))
    learn_calls(call.learner_id)
    assert learned() == [4] and not verify(study).problems


def test_verify_and_the_contract_both_find_learning_that_cannot_be_repeated(make_study):
    study = make_study(
        arms=[{"policy": "forgetful", "method": "objective"}], starting_policy="empty"
    )
    for _ in range(4):
        process(typed_call(study, "thai"))
    assert any("policy.words differs" in each for _ in range(3) for each in verify(study).problems)
    contract = type("Test", (PolicyContract,), {"part": "forgetful"})()
    with pytest.raises(AssertionError, match=r"episode\.seed"):
        contract.test_a_rebuild_gives_what_it_learned()


def test_another_version_of_a_package_pauses_the_study(make_study, package):
    study = make_study(arms=[{"policy": "moody"}], starting_policy="empty")
    assert not obstacle(study) and study.arms.get().method == "active_gp"
    package("1.1")
    assert "Install lab-parts 1.0" in obstacle(study)


def test_an_arm_has_its_own_recogniser_and_voice_and_may_refuse_early_replies(
    make_study, site_without_workers, voice, moody
):
    arm = {"policy": moody, "method": "objective", "recogniser": "deaf", "voice": "hum"}
    phone = Phone(site_without_workers, make_study(arms=[arm], starting_policy="empty").slug)
    sound = next(each["wav"] for each in phone.dial(spoken=True) if each["type"] == "audio")
    assert soundfile.info(io.BytesIO(sound)).samplerate == 8000
    phone.send(type="played")
    half = resample(voice.samples("I would like"), voice.sample_rate)
    phone.stream(np.concatenate([np.zeros(8000), half, np.zeros(1600), half, np.zeros(40_000)]))
    assert phone.until("turn")[-1]["caller"] == "greek food"
    assert seen_by(moody) == [["greek food"]]
    phone.hang_up()


def test_a_fixed_policy_needs_no_reward_and_a_frozen_one_stays(make_study, admin_client):
    study = make_study(arms=["eager", {"name": "kept", "frozen": True}], learners=1)
    worker = joined(study)
    calls = [process(typed_call(worker)) for _ in range(2)]
    assert {(c.stage, c.verdict.asked, c.update.reward) for c in calls} == {
        ("learned", False, None)
    }
    assert not study.arms.filter(learns=True) and not verify(study).problems
    assert '<option value="moody">' in admin_client.get("/staff/new-study/").text


@pytest.mark.parametrize(
    ("arm", "field", "cause"),
    [
        ({"policy": "os:system"}, "arms.1.policy", "Those installed are: "),
        ({"policy": {"name": "moody", "sise": 2}}, "arms.1.policy", "'sise'"),
        ({"policy": {"name": "moody", "size": -1}}, "arms.1.policy", "raised ValueError"),
        ({"generator": 3}, "arms.1.generator", "Write a name"),
        ({"starting_policy": "best.npz"}, "arms.1.starting_policy", "add_policy"),
        (
            {"agent": {"name": "remote", "endpoint": "http://localhost/"}},
            "arms.1.agent",
            "is a name",
        ),
        ({"agent": "remote", "policy": "eager"}, "arms", "takes the place"),
    ],
)
def test_a_part_that_cannot_be_made_is_named(make_study, arm, field, cause):
    with pytest.raises(Mistakes) as found:
        make_study(arms=[arm])
    assert cause in found.value.by_field[field]


def test_evaluate_counts_the_calls_that_a_policy_breaks(command):
    (found,) = command("evaluate", "--policy", "moody size=2", "--calls", 5, "--json")
    assert (found["success"], found["failed"]) == (0, 5) and "KeyError" in found["error"]
