import numpy as np
import pytest
from django.core.files.storage import default_storage
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.conftest import eventually
from trial_site.calls.models import Call, Turn
from trial_site.lab.benchmarks.synthetic_speech import room, speak
from trial_site.lab.phone import Phone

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
    monkeypatch.setattr("trial_site.calls.silence._PROMPT_SECS", (0,))
    phone.dial(spoken=True)
    phone.send(type="played")
    assert phone.until("prompt")[-1]["text"].startswith("Are you still there?")
    assert phone.until("audio")[-1]["wav"].startswith(b"RIFF")
    assert not Turn.objects.exists()


def test_a_failure_of_ours_ends_the_call_as_a_fault(phone, monkeypatch):
    phone.dial()
    phone.type("korean food")
    monkeypatch.setattr("trial_site.calls.conversation.turn_features", None)
    phone.send(type="text", text="phone number")
    phone.until("ended")
    call = eventually(lambda: Call.objects.filter(stage="unused").first())
    assert (call.end_reason, call.turns.count()) == ("server_error", 1)
    assert "not your fault" in phone.get(phone.call_path).text


def test_hanging_up_from_a_page_that_lost_its_socket_is_a_fault(phone):
    phone.dial()
    phone.type("korean food")
    assert "not your fault" in phone.post(f"{phone.call_path}hang-up/").text


def test_a_tab_without_a_microphone_does_not_stop_the_tab_that_has_the_call(phone):
    phone.dial()
    phone.post(f"{phone.call_path}no-microphone/")
    assert "Korean" in phone.type("korean food")


def test_coming_back_to_the_study_shows_a_question_that_still_stands(phone):
    phone.dial()
    phone.type("korean food")
    phone.hang_up()
    assert "Did you find all" in phone.get(f"/s/{phone.study}/").text
    phone.post(f"{phone.call_path}rating/", answer="no")
    assert "Start call" in phone.get(f"/s/{phone.study}/").text
