import errno
import json
import re
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

import numpy as np
import pytest
from django.core.files.storage import default_storage
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.conftest import eventually
from trial_site.calls.ending import end_abandoned_calls
from trial_site.calls.models import Call, Turn
from trial_site.live.lease import Lease
from trial_site.rehearsal.phone import Phone
from trial_site.rehearsal.synthetic_speech import room, speak

RNG = np.random.default_rng(0)


@pytest.fixture
def phone(site_without_workers, make_study):
    return Phone(site_without_workers, make_study().slug)


def test_a_turn_is_stored_before_its_reply_is_sent(phone):
    phone.dial()
    phone.send(type="text", text="korean food")
    assert phone.until("turn")[-1]["system"] == Turn.objects.get(typed=True).reply


def test_another_participant_or_origin_cannot_reach_a_call(phone):
    phone.dial()
    with pytest.raises(InvalidStatus):
        phone.connect(origin="http://elsewhere.example")
    other = Phone(phone.site, phone.study)
    other.dial()
    other.call_path = phone.call_path
    with pytest.raises(InvalidStatus):
        other.connect()
    assert other.get(phone.call_path).status_code == 404
    for action in ("hang-up", "no-microphone", "rating"):
        assert other.post(f"{phone.call_path}{action}/", answer="no").status_code == 404
    assert Call.objects.filter(stage="open").count() == 2


def test_bad_messages_are_refused_and_the_call_goes_on(phone):
    phone.dial()
    for message in (
        "{",
        "[]",
        '{"type": "dance"}',
        '{"type": "start"}',
        b"odd",
        '{"type": "text", "text": " "}',
        '{"type": "text", "text": "%s"}' % ("a" * 501),
    ):
        phone.socket.send(message)
        assert phone.until("refused")[-1]["reason"]
    assert "Korean" in phone.type("korean food")
    assert Turn.objects.count() == 1


def test_an_oversized_frame_closes_the_socket_and_the_call_can_be_resumed(phone):
    phone.dial()
    phone.type("korean food")
    with pytest.raises(ConnectionClosed):
        phone.socket.send(bytes(300_000))
        phone.until("never")
    assert len(phone.dial()[0]["turns"]) == 1


def test_a_speech_only_study_takes_no_text(site_without_workers, make_study):
    phone = Phone(site_without_workers, make_study(allow_typing=False).slug)
    phone.dial()
    phone.send(type="text", text="korean food")
    assert "speech only" in phone.until("refused")[-1]["reason"]


def test_a_displaced_socket_stores_nothing(phone, voice):
    phone.dial(spoken=True)
    phone.send(type="played")
    first = phone.socket
    phone.dial()
    phone.socket = first
    phone.send(type="text", text="korean food")
    assert phone.until("elsewhere")
    assert not Turn.objects.exists()


def test_a_goodbye_cut_short_by_hanging_up_is_kept_with_its_audio(phone, voice):
    phone.dial(spoken=True)
    phone.type("korean food")
    phone.send(type="played")
    phone.stream(
        np.concatenate([room(0.3, RNG), speak(voice, "Thank you, goodbye."), room(0.1, RNG)])
    )
    phone.hang_up()
    assert default_storage.size(Turn.objects.get(action="bye").audio) > 16000


def test_a_long_silence_gets_a_prompt_that_is_no_turn(phone, monkeypatch):
    monkeypatch.setattr("dialogue.turn_taking.silence._PROMPT_SECS", (0,))
    phone.dial(spoken=True)
    phone.send(type="played")
    assert phone.until("prompt")[-1]["text"].startswith("Are you still there?")
    assert phone.until("audio")[-1]["wav"].startswith(b"RIFF")
    assert not Turn.objects.exists()


def test_a_failure_of_ours_ends_the_call_as_a_fault(phone, monkeypatch):
    phone.dial()
    phone.type("korean food")
    monkeypatch.setattr("trial_site.calls.traces.turn_features", None)
    phone.send(type="text", text="phone number")
    phone.until("ended")
    call = eventually(lambda: Call.objects.filter(stage="unused").first())
    assert (call.end_reason, call.turns.count()) == ("server_error", 1)
    assert "not your fault" in phone.get(phone.call_path).text


def test_a_turn_that_could_not_be_stored_is_never_answered(phone, voice, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def slow_to_fail(lease, error, fail=Lease.fail):
        # The responder's clock ticks meanwhile.
        time.sleep(0.5)
        fail(lease, error)

    monkeypatch.setattr("dialogue.turn_taking.responder._TICK_SECS", 0.05)
    monkeypatch.setattr("trial_site.store.files.write_atomically", full_disk)
    monkeypatch.setattr(Lease, "fail", slow_to_fail)
    phone.dial(spoken=True)
    phone.send(type="played")
    phone.stream(np.concatenate([room(0.3, RNG), speak(voice, "Korean food."), room(2, RNG)]))
    assert not {"turn", "audio"} & {each["type"] for each in phone.until("ended")}
    call = Call.objects.get()
    assert (call.end_reason, call.credited, call.turns.count()) == ("server_error", True, 0)


def test_hanging_up_from_a_page_that_lost_its_socket_is_a_fault(phone):
    phone.dial()
    phone.type("korean food")
    phone.socket.close(4000)
    eventually(Call.objects.filter(connection="").exists)
    assert "not your fault" in phone.post(f"{phone.call_path}hang-up/").text


def test_a_tab_without_a_microphone_does_not_stop_the_tab_that_has_the_call(phone):
    phone.dial()
    phone.post(f"{phone.call_path}no-microphone/")
    assert "Korean" in phone.type("korean food")


def test_hanging_up_in_a_second_tab_is_no_fault(phone):
    phone.dial()
    phone.type("korean food")
    phone.post(f"{phone.call_path}hang-up/")
    assert Call.objects.get().end_reason == "hung_up"


def test_an_error_page_leads_to_the_studys_problem_form(phone):
    phone.dial()
    assert 'href="/problem/"' in phone.get("/no/such/page/").text
    assert phone.get("/problem/").url.endswith(f"/s/{phone.study}/problem/")


def test_coming_back_to_the_study_shows_a_question_that_still_stands(phone):
    phone.dial()
    phone.type("korean food")
    phone.hang_up()
    assert "Did you find all" in phone.get(f"/s/{phone.study}/").text
    phone.post(f"{phone.call_path}rating/", answer="no")
    assert "Start call" in phone.get(f"/s/{phone.study}/").text


def test_another_port_of_the_same_host_is_another_origin(phone):
    phone.dial()
    with pytest.raises(InvalidStatus):
        phone.connect(origin="http://localhost:1")


def test_an_unknown_socket_path_is_refused(phone):
    for path in ("/", "/calls/no-such-id/socket/"):
        with pytest.raises(InvalidStatus, match="403"):
            phone.connect(path=path)


def test_a_socket_that_never_starts_is_closed_and_one_that_does_is_not(phone, monkeypatch):
    phone.dial()
    monkeypatch.setattr("trial_site.live.socket._START_SECS", 1)
    phone.dial()
    started = phone.socket
    phone.connect()
    phone.socket.send("{")
    with pytest.raises(ConnectionClosed):
        phone.until("never")
    phone.socket = started
    assert "Korean" in phone.type("korean food")


@pytest.mark.parametrize("attempt", ["refused", "silent"])
def test_a_hang_up_after_an_exchange_counts_although_the_microphone_has_died(
    phone, monkeypatch, attempt
):
    phone.dial()
    phone.type("korean food")
    phone.socket.close(4001)
    eventually(Call.objects.filter(connection="").exists)
    if attempt == "refused":
        phone.post(f"{phone.call_path}no-microphone/")
        phone.post(f"{phone.call_path}hang-up/")
    else:
        monkeypatch.setattr("dialogue.turn_taking.silence._DEAD_SECS", -1)
        phone.pick_up(spoken=True)
        phone.send(type="played")
        phone.hang_up()
    call = Call.objects.get()
    assert (call.end_reason, call.credited, call.participant.credited_calls) == ("hung_up", 1, 1)


def test_a_call_that_a_dead_microphone_ended_is_a_paid_fault(phone, settings):
    phone.dial()
    phone.type("korean food")
    phone.socket.close(4002)
    eventually(Call.objects.filter(connection="").exists)
    settings.RESUME_SECS = 0
    end_abandoned_calls()
    call = Call.objects.get()
    assert (call.end_reason, call.stage) == ("microphone", "unused")
    assert call.participant.credited_calls == 1


def test_a_noise_gate_is_remembered_when_a_call_is_resumed(phone, voice):
    phone.dial(spoken=True)
    phone.send(type="played")
    phone.stream(np.zeros(16000), real_time=True)
    phone.stream(np.concatenate([speak(voice, "Korean food, please."), np.zeros(32000)]))
    phone.until("spoken")
    phone.pick_up(spoken=True)
    phone.send(type="played")
    phone.stream(np.zeros(16000 * 6), real_time=True)
    phone.hang_up()
    assert Call.objects.get().end_reason == "hung_up"


def test_only_a_studys_researchers_reach_its_dashboard_socket(phone, admin_client):
    phone.dial()
    with pytest.raises(InvalidStatus):
        phone.connect(path="/staff/studies/trial/live/")
    phone.session.cookies.clear()
    phone.session.cookies["callroom_session"] = admin_client.cookies["callroom_session"].value
    phone.connect(path="/staff/studies/trial/live/")
    assert phone.receive() == {"type": "changed"}


def test_audio_far_faster_than_speech_closes_the_socket(phone):
    phone.dial(spoken=True)
    with pytest.raises(ConnectionClosed, match="4008"):
        for _ in range(20):
            phone.socket.send(bytes(256_000))
        phone.until("never")


def test_a_large_body_is_refused_before_it_is_sent(phone):
    with closing(HTTPConnection(phone.site.removeprefix("http://"), timeout=10)) as server:
        server.request("POST", "/s/trial/problem/", headers={"Content-Length": "3000000"})
        assert server.getresponse().status == 413


def test_replies_that_are_only_heard_never_reach_the_page_as_text(
    site_without_workers, make_study, models
):
    phone = Phone(site_without_workers, make_study(show_replies=False).slug)
    messages = phone.dial()
    phone.send(type="text", text="korean food")
    messages += phone.until("spoken")
    texts = [str(each) for each in messages if each["type"] != "audio"]
    assert len(texts) < len(messages)
    assert not re.search(
        "Korean|What are you looking",
        phone.get("/s/trial/").text.partition('id="call"')[2] + "".join(texts),
    )


JSON = (
    st.none()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(max_size=8)
    | st.lists(st.none())
)
MESSAGES = st.one_of(
    st.binary(max_size=64),
    st.text(max_size=12),
    st.fixed_dictionaries(
        {"type": st.sampled_from(["start", "text", "listen", "played", "hang_up"]) | JSON},
        optional={"text": JSON, "sample_rate": st.just(8000) | JSON},
    ).map(json.dumps),
)


def test_no_sequence_of_messages_makes_the_server_fail(site_without_workers, make_study):
    study = make_study(recogniser="pocketsphinx", arms=["objective"])

    @settings(max_examples=25)
    @given(st.lists(MESSAGES, max_size=10))
    def send(messages):
        phone = Phone(site_without_workers, study.slug)
        phone.dial()
        with suppress(ConnectionClosed):
            for message in messages:
                phone.socket.send(message)
            phone.send(type="hang_up")
        phone.until("ended")
        call = Call.objects.get(pk=phone.call_path.split("/")[2])
        assert call.end_reason in ("hung_up", "goodbye") and call.turn_count == call.turns.count()

    send()
