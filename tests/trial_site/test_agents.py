import itertools
import json
import subprocess
import sys
import time

import numpy as np
import pytest
from django.core.management import CommandError

import callroom
from benchmarks.services import free_port
from callroom.parts import catalogue
from dialogue.agents import progress
from dialogue.errors import InputError
from dialogue.speech.audio import resample
from tests.conftest import eventually
from tests.docs import blocks
from tests.trial_site.calling import typed_call
from trial_site.calls.models import Call, ModelUse, Turn
from trial_site.dashboard.health import health_of
from trial_site.learning.tasks import judge_at_endpoint, learn_calls
from trial_site.live.admission import obstacle
from trial_site.privacy.redaction import redact
from trial_site.rehearsal.bots.calling import BotCall
from trial_site.rehearsal.mock_endpoint import Refusal, mock_endpoint
from trial_site.rehearsal.phone import Phone
from trial_site.upkeep.repairing import repair
from trial_site.upkeep.verification import verify

KEY = "sk-very-secret-key"
AGENT = {"name": "language_model", "endpoint": "lab"}


@pytest.fixture
def endpoint(monkeypatch):
    with mock_endpoint(lambda request: ["Hello."]) as server:
        monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", server.url)
        monkeypatch.setenv("CALLROOM_MODEL_LAB_KEY", KEY)
        monkeypatch.setenv("OPENAI_ORG_ID", "another-services-id")
        yield server


@pytest.fixture
def dialled(endpoint, make_study, site_without_workers):
    def dial(options=None, **plan):
        # Parts are shared between studies that are alike, and each test has another port.
        agent = AGENT | {"parameters": {"seed": endpoint.server_port}} | (options or {})
        study = make_study(arms=[{"agent": agent}], **plan)
        phone = Phone(site_without_workers, study.slug)
        phone.dial()
        return study, phone

    return dial


def searching(request):
    last = request["messages"][-1]
    if last["role"] != "tool":
        return [{"food": {"any_of": ["Thai"]}, "pricerange": {"none_of": ["expensive"]}}]
    row = json.loads(last["content"])["first"][0]
    lines = f"Try **{row['name']}**!\n\n1. Phone: {row['phone']}\n2. It is expensive\n"
    return [*lines.partition("Pho"), "Or try The Golden Yak. My key is ", KEY[:5], KEY[5:], "."]


def test_a_model_searches_and_its_reply_is_spoken_and_recorded(
    dialled, endpoint, admin_client, settings
):
    endpoint.script = searching
    study, phone = dialled({"price_in": 1000})
    reply = phone.type("thai, nothing expensive")
    assert "*" not in reply and "! Phone: 01632" in reply and reply.endswith("My key is [key].")
    phone.hang_up()
    call = Call.objects.get()
    assert (call.turns.get().reply, call.turns.get().reply_cut) == (reply, "")
    assert [(each.model, len(each.tool_calls)) for each in call.requests.all()] == [
        ("mock", 1),
        ("mock", 0),
    ]
    assert (ModelUse.objects.get().tokens, ModelUse.objects.get().cost) == (220, 0.2)
    sent, (headers, _) = json.dumps(endpoint.requests), endpoint.headers_seen
    assert call.task.steps[0] not in sent and call.participant.pseudonym not in sent
    assert headers["authorization"] == f"Bearer {KEY}" and "openai-organization" not in headers
    (row,) = admin_client.get(f"/staff/studies/{study.slug}/figures/running.json").json()["rows"]
    assert row["Tokens"] == 220
    files = (path for path in settings.CALLROOM_HOME.rglob("*") if path.is_file())
    assert not any(KEY.encode() in path.read_bytes() for path in files)
    redact(call.turns.get())
    assert {(each.answer, *each.tool_calls) for each in call.requests.all()} == {("",)}


def test_a_slow_reply_is_announced_and_spoken_from_its_first_sentence(dialled, endpoint):
    endpoint.script = lambda request: [1.7, "Let me see.", 0.5, " There are many."]
    _, phone = dialled()
    phone.send(type="text", text="thai")
    assert phone.until("thinking", "turn")[-1]["type"] == "thinking"
    assert (
        phone.until("turn")[-1]["system"] == Call.objects.get().turns.get().reply == "Let me see."
    )
    assert phone.until("turn")[-1]["system"] == "Let me see. There are many."
    phone.until("spoken")
    # Whoever gives up on a slow agent has still made a call.
    phone.send(type="text", text="hello?")
    phone.hang_up()
    assert (Call.objects.get().stage, Call.objects.get().turn_count) == ("ended", 2)


def test_a_turn_that_was_waiting_for_its_reply_gets_it_after_a_resume(dialled, endpoint):
    endpoint.script = lambda request: [0.3, "Welcome back."]
    _, phone = dialled()
    phone.send(type="text", text="thai")
    eventually(lambda: endpoint.requests)
    phone.socket.close(4000)
    phone.dial()
    assert phone.until("turn")[-1]["system"] == "Welcome back."
    phone.hang_up()
    assert [turn.said for turn in Call.objects.get().turns.all()] == ["thai"]


@pytest.mark.parametrize(
    ("steps", "requests", "reason"),
    [
        (Refusal(503, headers={"retry-after-ms": "1"}), 3, "outage"),
        (Refusal(401, f"Wrong key {KEY}"), 1, "outage"),
        ([None], 3, "outage"),
        (["It is in the north. And", None], 1, "outage"),
        ([3.0], 1, "arm_failure"),
        (Refusal(400, f"Too long for {KEY}"), 2, "arm_failure"),
        (["<tool_call>{}"], 1, "arm_failure"),
        (["🙂"], 1, "arm_failure"),
        ([{"food": "thai"}], 4, "arm_failure"),
    ],
)
def test_an_outage_is_a_fault_and_a_models_own_failure_counts(
    dialled, endpoint, steps, requests, reason
):
    endpoint.script = lambda request: steps
    study, phone = dialled(agent_limit_secs=1 if steps == [3.0] else 30)
    phone.send(type="text", text="thai")
    phone.until("ended")
    call = Call.objects.get()
    assert (call.end_reason, call.credited, len(endpoint.requests)) == (reason, True, requests)
    assert call.part_error and KEY not in call.part_error + call.part_error_detail
    assert (call.is_fault, "tried again" in obstacle(study)) == (reason == "outage",) * 2


def test_a_stall_while_callroom_stood_still_is_the_servers_fault(dialled, endpoint, monkeypatch):
    endpoint.script = lambda request: [60.0]
    monkeypatch.setattr(progress, "stalled_secs", itertools.count().__next__)
    _, phone = dialled(agent_limit_secs=1)
    phone.send(type="text", text="thai")
    phone.until("ended")
    assert Call.objects.get().end_reason == "server_error"


@pytest.mark.parametrize("steps", [[60.0], ["Word after word. " * 60, 60.0]])
@pytest.mark.parametrize("leave", [Phone.hang_up, lambda phone: phone.socket.close(4000)])
def test_a_request_is_closed_and_counted_when_its_caller_goes(dialled, endpoint, steps, leave):
    endpoint.script = lambda request: steps
    _, phone = dialled()
    phone.send(type="text", text="thai")
    eventually(lambda: endpoint.open)
    if steps[1:]:
        phone.until("spoken")
    leave(phone)
    eventually(lambda: not endpoint.open, 3)
    assert eventually(ModelUse.objects.first).tokens > 100


def test_a_speculative_request_is_closed_and_counted_when_its_caller_goes(dialled, endpoint, voice):
    endpoint.script = lambda request: [60.0]
    _, phone = dialled({"speculative": True})
    phone.pick_up(spoken=True)
    phone.send(type="played")
    words = resample(voice.samples("I would like some"), voice.sample_rate)
    phone.stream(np.concatenate([np.zeros(8000), words, np.zeros(6400)]))
    eventually(lambda: endpoint.open)
    phone.hang_up()
    eventually(lambda: not endpoint.open, 3)
    assert eventually(ModelUse.objects.first).tokens > 100 and not Turn.objects.exists()


def test_only_the_model_ends_its_call(dialled, endpoint):
    answers = [["How nice."], ["Enjoy it! [hang up]"]]
    endpoint.script = lambda request: answers.pop(0)
    _, phone = dialled({"tools": False})
    phone.type("we want to say goodbye properly")
    assert Call.objects.get().stage == "open"
    assert phone.type("that will do") == "Enjoy it!"
    assert Call.objects.get().end_reason == "goodbye"


def test_a_caller_who_leaves_during_an_outage_counts_against_no_arm(dialled, endpoint):
    endpoint.script = lambda request: Refusal(503, headers={"retry-after": "0.6"})
    study, phone = dialled()
    phone.send(type="text", text="thai")
    eventually(lambda: endpoint.requests)
    time.sleep(0.3)
    phone.hang_up()
    time.sleep(0.6)
    assert Call.objects.get().end_reason == "outage" and "503" in obstacle(study)
    assert len(endpoint.requests) == 1


def test_a_rate_limit_is_waited_out_and_the_budget_stops_the_study(dialled, endpoint):
    answers = [Refusal(429, headers={"retry-after-ms": "200"}), ["Word after word. " * 500]]
    endpoint.script = lambda request: answers.pop(0)
    study, phone = dialled({"tools": False}, token_budget=100)
    start = time.monotonic()
    assert len(phone.type("korean food")) <= 600 and time.monotonic() - start > 0.2
    assert "tools" not in endpoint.requests[0] and "01632" in str(endpoint.requests[0])
    eventually(lambda: "Raise token_budget" in obstacle(study))
    assert Turn.objects.get().reply_cut == "cap"
    phone.hang_up()


def test_an_outside_endpoint_needs_its_place_in_the_consent(make_study, monkeypatch):
    monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", "https://models.invalid/v1")
    plan = {"arms": [{"agent": AGENT | {"model": "m"}}], "consent": "We record.", "contact": "a"}
    with pytest.raises(InputError, match="words_go_to"):
        make_study(**plan)
    study = make_study(**plan, words_go_to="Example Ltd")
    assert "sent to Example Ltd" in study.plan.consent_in_full and not obstacle(study)
    assert "models.invalid" not in json.dumps([study.definition, study.arms.get().parts])


def test_a_model_judges_each_call_once(endpoint, make_study):
    endpoint.script = lambda request: ["They got", " no number, so: no."]
    study = make_study(arms=[{"method": AGENT}])
    call = typed_call(study, "korean food")
    judge_at_endpoint(call.pk)
    learn_calls(call.learner_id)
    call.refresh_from_db()
    assert (call.verdict.probability, call.update.reward) == (0, 0)
    assert not (repair(call.learner).changed or verify(study).problems)
    (request,) = endpoint.requests
    assert "Caller: korean food" in request["messages"][0]["content"] and call.requests.get().answer


def test_bots_whose_calls_never_count_give_up(make_study, site, command, monkeypatch):
    def say_nothing(call, walks_out):
        call._phone.pick_up(spoken=False)
        call._phone.hang_up()

    monkeypatch.setattr(BotCall, "talk", say_nothing)
    with pytest.raises(CommandError, match="10 calls in a row by one bot did not count"):
        command("bots", make_study().slug, "--url", site, "--calls", 1)
    assert Call.objects.count() == 10


def test_bots_call_the_documented_service_and_give_up_on_a_useless_model(
    endpoint, make_study, site, command, monkeypatch, tmp_path
):
    (tmp_path / "server.py").write_text(blocks("remote-agents.md")[0][2])
    table, port = catalogue.SHIPPED_DOMAINS / "restaurants" / "table.csv", free_port()
    monkeypatch.setenv("CALLROOM_MODEL_MINE_URL", f"http://127.0.0.1:{port}/")
    remote = {"name": "remote", "endpoint": "mine"}
    server = subprocess.Popen([sys.executable, tmp_path / "server.py", table, str(port)])
    try:
        arms = [{"agent": remote}, {"agent": AGENT | {"prompt": str(port)}}, "eager"]
        study = make_study(arms=arms, varied_wishes=False, calls_per_worker=3)
        assert "01632" in callroom.Dialogue(agent=remote).say("cheap thai food")
        command("bots", study.slug, "--url", site, "--calls", 24, "--parallel", 2, "--json")
    finally:
        server.terminate()
        server.wait()
    calls = {
        name: Call.objects.filter(learner__arm__name=name)
        for name in ("remote", "language_model", "eager")
    }
    met = {name: own.filter(objective_success=True).count() for name, own in calls.items()}
    assert met["language_model"] == 0 and met["remote"] >= 1 and met["eager"] >= 6
    assert max(call.turn_count for call in calls["language_model"]) < 12
    for name, blames_the_server in (("language_model", False), ("eager", True)):
        Turn.objects.filter(call__in=calls[name]).update(timings={"reply": 9.0})
        troubles = health_of(Call.objects.first().participant.study).troubles
        assert any("One reply in twenty" in each for each in troubles) == blames_the_server
