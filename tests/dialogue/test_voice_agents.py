"""Each protocol, against a server that follows a script."""

import asyncio
import hmac
import json
import socket
from base64 import b64decode, b64encode
from contextlib import contextmanager

import pytest
from openai.types.realtime import RealtimeClientEvent, RealtimeServerEvent
from pydantic import TypeAdapter

from callroom import InputError, Outage, make_part
from callroom.lab.voice_call import voice_call
from callroom.testing import VoiceAgentContract
from dialogue.errors import PartFailure
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import ToolLog, Tools
from tests.voices import PHONE, REALTIME, _mock, mock_agent, point_at  # noqa: F401
from trial_site.rehearsal.mock_voice.protocols import RealtimeEnd
from trial_site.rehearsal.mock_voice.server import serving

LOUD = b64encode((b"\x00\x40" * 20 + b"\x00\xc0" * 20) * 2400).decode()
PLACE = {"response_id": "r", "item_id": "i", "output_index": 0, "content_index": 0}
SOUND = {"type": "response.output_audio.delta", "delta": LOUD, **PLACE}
BREAKS_IN = {"type": "input_audio_buffer.speech_started"}
MEDIA = {"event": "media", "media": {"payload": b64encode(b"\x10\x10\x90\x90" * 1000).decode()}}
KEY = "sk-secret-1234"


def done(*calls, **more):
    output = [{"type": "function_call", "call_id": n, "name": n, "arguments": a} for n, a in calls]
    return {"type": "response.done", "response": {"id": "r", "output": output, **more}}


class Script:
    """Each step is a message, raw text, seconds to wait, or something to do to the socket."""

    def __init__(self, steps):
        self.steps, self.got = steps, []

    async def __call__(self, connection):
        self.request, reading = connection.request, asyncio.create_task(self._read(connection))
        for step in self.steps:
            if callable(step):
                await (step(connection) or asyncio.sleep(0))
            elif isinstance(step, float):
                await asyncio.sleep(step)
            else:
                await connection.send(step if isinstance(step, str) else json.dumps(step))
        await asyncio.wait([reading])

    async def _read(self, connection):
        async for message in connection:
            self.got.append(json.loads(message))

    def of(self, kind):
        return [each for each in self.got if kind in (each.get("type"), each.get("event"))]


@pytest.fixture
def calling(monkeypatch, domain):
    @contextmanager
    def call(agent, *steps, **options):
        with serving(script := Script(steps), **options) as address:
            point_at(address, monkeypatch)
            tools = Tools(SearchTool(domain), ToolLog())
            with voice_call(make_part("agent", agent), "Welcome.", tools) as (caller, line):
                script.line = line
                yield caller, script

    return call


def until(caller, condition):
    for _ in range(400):
        if condition():
            return
        caller.wait(0.04)
    raise AssertionError("The condition never came true.")


@pytest.mark.usefixtures("mock_agent")
class TestRealtimeMock(VoiceAgentContract):
    part = REALTIME


@pytest.fixture
def broken_into(calling):
    with calling(REALTIME, SOUND, 1.0, BREAKS_IN, SOUND, done(("search", "{}"))) as (
        caller,
        script,
    ):
        until(caller, lambda: script.of("conversation.item.create"))
        yield caller.listen(0.2, longest_secs=0), script


def test_a_model_that_is_broken_into_stops_and_is_told_how_much_was_heard(broken_into):
    answer, script = broken_into
    (truncate,) = script.of("conversation.item.truncate")
    assert truncate["audio_end_ms"] == pytest.approx(len(answer.samples) / 16, abs=130)
    assert (truncate["item_id"], script.of("response.cancel")[0]["response_id"]) == ("i", "r")


def test_a_tool_call_that_was_broken_into_is_not_carried_out(broken_into):
    assert not broken_into[1].line.tools.used()


def test_every_event_that_is_sent_has_the_openai_package_s_type(broken_into):
    adapter = TypeAdapter(RealtimeClientEvent)
    for event in broken_into[1].got:
        assert adapter.validate_python(event).to_dict() == event


def test_every_event_of_the_mock_has_the_openai_package_s_type():
    class Socket(list):
        async def send(self, message, text):
            self.append(TypeAdapter(RealtimeServerEvent).validate_json(message).type)

    end = RealtimeEnd(sent := Socket())
    asyncio.run(end.say("Bye.", bytes(100), is_last=True))
    asyncio.run(end.stop())
    assert len(set(sent)) == 6


def test_a_model_gets_the_prompt_and_the_search_and_answers_with_its_result(calling, domain):
    with calling(REALTIME, done(("search", '{"food": "greek"}'))) as (caller, script):
        until(caller, lambda: len(script.of("response.create")) == 2)
    session = script.of("session.update")[0]["session"]
    assert session["instructions"].startswith(SearchTool(domain).instructions)
    assert [each["name"] for each in session["tools"]] == ["search", "hang_up"]
    assert "greek" in script.of("conversation.item.create")[0]["item"]["output"].lower()


def test_a_response_is_billed_by_its_tokens_of_text_and_of_sound(calling):
    usage = {"input_tokens": 300, "output_tokens": 50, "input_token_details": {"audio_tokens": 100}}
    prices = {"price_in": 1, "audio_price_in": 10, "audio_price_out": 100}
    with calling(REALTIME | prices, done(usage=usage)) as (caller, script):
        until(caller, lambda: script.line.requests)
    assert script.line.requests[0].cost == pytest.approx((200 + 1000 + 5000) / 1e6)


def test_a_response_that_a_hang_up_cuts_off_is_billed_by_its_length(calling):
    with calling(REALTIME, SOUND) as (caller, script):
        until(caller, lambda: caller.listen(0, longest_secs=0).pcm)
    assert script.line.requests[0].tokens_out == 80


def test_the_key_is_kept_out_of_the_record(calling, monkeypatch):
    monkeypatch.setenv("CALLROOM_MODEL_VOICE_KEY", KEY)
    words = {"type": "response.output_audio_transcript.delta", "delta": KEY, **PLACE}
    with calling(REALTIME, words, done()) as (caller, script):
        until(caller, lambda: script.line.requests)
    assert script.request.headers["Authorization"] == f"Bearer {KEY}"
    assert script.line.requests[0].answer == "[key]"


def test_a_phone_agent_is_dialled_and_signed_for_as_twilio_does_it(calling, monkeypatch):
    monkeypatch.setenv("CALLROOM_MODEL_PHONE_KEY", KEY)
    agent = PHONE | {"parameters": {"bot": "b"}, "tools": False}
    with calling(agent) as (caller, script):
        until(caller, lambda: script.of("media"))
    connected, start, media, *_, stop = script.got
    assert (connected["event"], stop["event"]) == ("connected", "stop")
    assert start["start"]["customParameters"] == {"bot": "b"}
    assert len(b64decode(media["media"]["payload"])) == 160
    url = f"ws://{script.request.headers['Host']}/ws".encode()
    signature = b64decode(script.request.headers["X-Twilio-Signature"])
    assert signature == hmac.digest(KEY.encode(), url, "sha1")


def test_a_mark_comes_back_once_the_sound_before_it_is_played(calling):
    mark = {"event": "mark", "mark": {"name": "end"}}
    with calling(PHONE | {"tools": False}, MEDIA, mark) as (caller, script):
        until(caller, lambda: script.of("mark"))
        assert len(caller.listen(0, longest_secs=0).samples) == 8000


def test_clear_drops_the_sound_and_gives_back_its_marks(calling):
    steps = (*[MEDIA] * 20, {"event": "mark", "mark": {"name": "end"}}, {"event": "clear"})
    with calling(PHONE | {"tools": False}, *steps) as (caller, script):
        until(caller, lambda: script.of("mark"))
        assert len(caller.listen(0.5).samples) < 8000


def error(message, **more):
    return {"type": "error", "error": {"message": message, **more}}


@pytest.mark.parametrize(
    ("agent", "steps", "blame", "words"),
    [
        (PHONE, [lambda own: own.transport.abort()], PartFailure, "dropped the connection"),
        (PHONE, [lambda own: own.close()], PartFailure, "before the caller had spoken"),
        (PHONE, ["x" * 2_000_001], PartFailure, "2,000 kB in one piece"),
        (PHONE, [MEDIA] * 300, PartFailure, "120 s of sound"),
        (PHONE, [{"event": "?", "x": "x" * 10**6}] * 30, PartFailure, "more than any call needs"),
        (PHONE, ["<html>"], PartFailure, "outside its protocol"),
        (PHONE, [{"event": "media"}], PartFailure, "outside its protocol"),
        (REALTIME, [lambda own: own.transport.abort()], Outage, "stopped in mid-call"),
        (REALTIME, [lambda own: own.close(1008, "No.")], PartFailure, "closed the connection"),
        (REALTIME, [error("You exceeded your current quota")], Outage, "no credit"),
        (REALTIME, [error("No such voice", event_id="callroom_session")], PartFailure, "voice"),
        (REALTIME, [done()] * 31, PartFailure, "30 responses"),
    ],
)
def test_an_agent_that_misbehaves_is_blamed_by_the_rules(calling, agent, steps, blame, words):
    with pytest.raises(blame, match=words), calling(agent | {"tools": False}, *steps) as call:
        until(call[0], lambda: False)


@pytest.mark.parametrize("agent", [REALTIME, PHONE])
def test_a_refused_key_is_an_outage(calling, agent):
    refusing = {"process_request": lambda own, request: own.respond(401, "No.")}
    with pytest.raises(Outage, match="refused the key"), calling(agent, **refusing) as call:
        until(call[0], lambda: False)


@pytest.mark.parametrize("agent", [REALTIME, PHONE])
def test_an_endpoint_that_is_down_is_an_outage(agent, monkeypatch, domain):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        point_at(f"ws://127.0.0.1:{unheard.getsockname()[1]}", monkeypatch)
        call = voice_call(make_part("agent", agent), "", Tools(SearchTool(domain), ToolLog()))
        with pytest.raises(Outage, match="could not be reached"), call as (caller, _):
            until(caller, lambda: False)


def test_an_unknown_option_is_named():
    with pytest.raises(InputError, match="no option voise"):
        make_part("agent", REALTIME | {"voise": "marin"})
