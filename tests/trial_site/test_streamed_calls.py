"""Calls in a study that streams, through the real socket."""

import json
from datetime import timedelta

import numpy as np
import pytest
import soundfile
from django.core.files.storage import default_storage

from dialogue.errors import InputError
from dialogue.speech.audio import to_wav
from dialogue.speech.levels import level_of
from dialogue.turn_taking import silence
from tests.conftest import eventually
from tests.dialogue.test_voice_agents import Script, done
from tests.trial_site.calling import joined
from tests.trial_site.scenario_calls import kept
from tests.voices import (  # noqa: F401
    PHONE,
    REALTIME,
    STREAMS,
    _mock,
    dial,
    mock_agent,
    point_at,
    request_for_food,
    responders,
)
from trial_site.calls.models import Call, ModelUse
from trial_site.live.admission import admit, obstacle
from trial_site.rehearsal.mock_voice.server import serving
from trial_site.rehearsal.mock_voice.talker import ANSWERS, Manners
from trial_site.rehearsal.streaming_phone import StreamingPhone
from trial_site.scenarios.models import ToolCall
from trial_site.studies.plan import Mistakes, parse_plan

# ruff: noqa: F811


@pytest.fixture
def call_to(make_study, site_without_workers):
    def call(agent, **plan):
        arms = [{"agent": agent}] if agent else [{"policy": "hand_written"}]
        return dial(site_without_workers, make_study(arms=arms, **STREAMS | plan))

    return call


def ended():
    return eventually(lambda: Call.objects.exclude(stage="open").first())


def until_over(caller):
    caller.wait(40)
    return ended()


def channels(call):
    return soundfile.read(default_storage.path(call.recording.audio), dtype="float32")[0].T


def plan_with(agent, **more):
    return parse_plan({"name": "n", "contact": "us", "arms": [{"agent": agent}], **more})


def test_a_voice_agent_makes_its_study_record_whole_calls_and_show_no_text():
    plan = plan_with(REALTIME, show_replies=True)
    assert "from its start to its end" in plan.consent_in_full
    assert not plan.show_replies


def test_a_study_of_text_arms_keeps_its_promise():
    plan = plan_with({"name": "remote", "endpoint": "lab"}, words_go_to="Acme")
    assert "Your voice and your platform id are not." in plan.consent_in_full
    assert "from its start" not in plan.consent_in_full


@pytest.mark.parametrize(
    "wrong", [{"recording": "turns"}, {"consent": ""}, {"allow_typing": True}, {"voice": "browser"}]
)
def test_a_setting_that_cannot_go_with_a_voice_agent_is_named(wrong):
    with pytest.raises(Mistakes) as found:
        plan_with(PHONE, **wrong)
    assert found.value.by_field.keys() == wrong.keys()


def test_an_outside_voice_agent_needs_its_name_in_the_consent(make_study, monkeypatch):
    # Nothing is dialled until a call starts.
    monkeypatch.setenv("CALLROOM_MODEL_VOICE_URL", "wss://agent.invalid/v1")
    plan = STREAMS | {"arms": [{"agent": REALTIME}]}
    with pytest.raises(InputError, match="Set voice_goes_to"):
        make_study(words_go_to="Acme", **plan)
    study = make_study(voice_goes_to="Acme", **plan)
    assert "your voice is sent to Acme" in study.plan.consent_in_full


def test_a_study_starts_no_call_once_its_minutes_are_spent(make_study, mock_agent):
    study = make_study(arms=[{"agent": PHONE}], minutes_budget=2, **STREAMS)
    call = admit(joined(study), typed=False)
    assert not obstacle(study)
    Call.objects.update(last_seen_at=call.started_at + timedelta(minutes=2))
    assert "2 minutes are spent" in obstacle(study)


@pytest.mark.parametrize("agent", [REALTIME, PHONE])
def test_an_agent_s_goodbye_is_played_and_recorded_before_the_call_ends(
    call_to, mock_agent, request_for_food, agent
):
    mock_agent.manners = Manners(delay_secs=0.5, last_turn=1)
    caller = call_to(agent)
    caller.wait(0.5)
    caller.say(request_for_food)
    call = until_over(caller)
    assert (call.end_reason, call.stage, call.credited) == ("goodbye", "ended", True)
    said, played = (np.flatnonzero(np.abs(each) > 0.02) / 16000 for each in channels(call))
    assert played[-1] - played[played > said[-1]][0] > 1.5
    assert {each["type"] for each in caller.messages} <= {
        "history",
        "ready",
        "alive",
        "hush",
        "ended",
    }


def test_the_pipeline_streams_too_and_its_page_gets_no_words(call_to, request_for_food):
    caller = call_to(None, telephone_sound=True)
    caller.listen(10)
    caller.say(request_for_food)
    reply = caller.listen(20).samples
    caller.phone.hang_up()
    (turn,) = ended().turns.all()
    assert "greek" in turn.said.lower() and turn.reply_played is None
    spectrum = np.abs(np.fft.rfft(reply)) ** 2
    assert spectrum[round(0.56 * len(spectrum)) :].sum() < 1e-4 * spectrum.sum()
    assert "greek" not in str(caller.messages).lower()


def test_a_reload_ends_a_call_that_its_agent_cannot_resume_and_it_counts(
    call_to, mock_agent, request_for_food
):
    caller = call_to(REALTIME)
    caller.say(request_for_food)
    caller.phone.socket.close(4001)
    call = ended()
    assert (call.end_reason, call.stage, call.credited) == ("page_closed", "ended", True)
    assert ModelUse.objects.get().tokens


def test_a_reload_goes_on_with_a_responder_that_resumes(call_to, responders, request_for_food):
    caller = call_to("echo")
    caller.say(request_for_food)
    caller.phone.socket.close(4001)
    eventually(lambda: Call.objects.filter(connection="", caller_spoke=True))
    caller = StreamingPhone(caller.phone)
    caller.say(request_for_food)
    assert level_of(caller.listen(2, longest_secs=1).samples) > -35
    caller.phone.hang_up()
    assert ended().end_reason == "hung_up"


def test_a_call_in_which_nobody_spoke_is_neither_paid_nor_counted(call_to, mock_agent):
    caller = call_to(PHONE)
    caller.wait(1)
    caller.phone.hang_up()
    assert (ended().stage, ended().credited) == ("unused", False)


def test_a_call_ends_at_its_limit_of_time(call_to, mock_agent):
    assert until_over(call_to(PHONE, call_minutes=0.05)).end_reason == "time_limit"


def test_an_agent_that_stays_silent_fails_its_call(call_to, monkeypatch, request_for_food):
    async def deaf(connection):
        async for _ in connection:
            pass

    with serving(deaf) as address:
        point_at(address, monkeypatch)
        caller = call_to(PHONE, agent_limit_secs=1)
        caller.say(request_for_food)
        call = until_over(caller)
    assert (call.stage, call.credited) == ("failed", True)
    assert "made no sound" in call.part_error


def test_a_microphone_that_sends_nothing_is_a_fault(call_to, mock_agent, monkeypatch):
    monkeypatch.setattr(silence, "_DEAD_SECS", 0.5)
    caller = call_to(PHONE)
    caller.phone.until("silent_microphone")
    caller.phone.hang_up()
    assert ended().end_reason == "microphone"


def test_a_caller_who_falls_silent_ends_the_call(
    call_to, responders, monkeypatch, request_for_food
):
    monkeypatch.setattr(silence, "_GIVE_UP_SECS", 1)
    caller = call_to("echo")
    caller.say(request_for_food)
    call = until_over(caller)
    assert (call.end_reason, call.stage) == ("caller_silent", "ended")


@pytest.mark.parametrize(
    ("does", "error"),
    [
        ("raise", "raised KeyError in lab_parts.py"),
        ("regex", "took longer than 0.5 s"),
        ("crash", "crashed"),
        ("flood", "120 s of sound"),
        ("garble", "not str"),
    ],
)
def test_an_outside_responder_that_misbehaves_fails_its_own_call(call_to, responders, does, error):
    call = until_over(call_to({"name": "unruly", "does": does}, part_limit_secs=0.5))
    assert call.stage == "failed"
    assert error in eventually(lambda: Call.objects.get().part_error)


def test_an_outside_responder_reaches_the_call_s_tools_and_its_bill(call_to, responders):
    caller = call_to({"name": "unruly", "does": "search"})
    eventually(ToolCall.objects.filter(name="search").exists)
    caller.phone.hang_up()
    assert eventually(ModelUse.objects.first).tokens == 7


def test_a_realtime_agent_books_in_a_world_and_the_state_is_scored(
    call_to, monkeypatch, request_for_food
):
    booking = {"customer": "3514", "restaurant": "Casa Pablo", "day": "Friday", "time": "19:00"}
    action = {"name": "book", "arguments": booking | {"people": 4}}
    scenarios = kept({"id": "books", "card": "Book it.", "actions": [action]})
    with serving(Script([done(("book", json.dumps(action["arguments"])))])) as address:
        point_at(address, monkeypatch)
        caller = call_to(REALTIME, world="bookings", scenarios=scenarios)
        caller.say(request_for_food)
        caller.phone.hang_up()
        call = ended()
    assert [(each.name, each.failed) for each in call.tool_calls.all()] == [("book", False)]
    assert eventually(lambda: Call.objects.filter(objective_success=True).exists())


def test_chat_plays_a_recording_to_a_voice_agent_and_prints_its_words(
    command, mock_agent, request_for_food, tmp_path
):
    (path := tmp_path / "request.wav").write_bytes(to_wav(request_for_food))
    (turn,) = command("chat", "--agent", "realtime endpoint=voice", "--audio", path, "--json")
    assert "greek" in turn["heard"].lower()
    assert turn["reply"] == ANSWERS[0]


def test_a_bot_follows_a_phone_agent_through_a_whole_call(make_study, site, mock_agent, command):
    mock_agent.manners = Manners(last_turn=1)
    make_study(arms=[{"agent": PHONE}], **STREAMS)
    (counts,) = command("bots", "trial", "--url", site, "--calls", 1, "--json")
    assert (counts["calls"], counts["turns"]) == (1, 1)
    assert Call.objects.get().end_reason == "goodbye"
