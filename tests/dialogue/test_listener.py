import numpy as np
import pytest
import soundfile
import soxr

from dialogue.errors import InputError
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.audio import read_audio
from dialogue.speech.listener import Ended, Listener, Paused, Started, TurnSettings
from trial_site.rehearsal.synthetic_speech import room, speak

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def events(models, domain, voice):
    recogniser = models.recogniser("whisper", vocabulary_of(domain))

    def hear(*pieces, **settings):
        """Text is spoken, and a number is that many seconds of quiet."""
        audio = [
            speak(voice, each) if isinstance(each, str) else room(each, RNG) for each in pieces
        ]
        listener = Listener(recogniser, TurnSettings(**settings))
        return [
            event
            for chunk in np.array_split(np.concatenate(audio), 90)
            for event in listener.hear(chunk)
        ]

    return hear


def turns(events):
    return [event.heard[0].text for event in events if isinstance(event, Ended)]


def test_a_turn_is_recognised_during_the_wait_for_its_end(events):
    found = events(0.5, "I would like Chinese food.", 1.2)
    assert [type(event) for event in found] == [Started, Paused, Ended]
    assert found[1].heard == found[2].heard and "chinese" in turns(found)[0]


def test_a_short_pause_does_not_end_the_turn_and_a_long_one_does(events):
    (whole,) = turns(events(0.5, "I would like Chinese food", 0.55, "in the south.", 1.2))
    assert "chinese" in whole and "south" in whole
    assert len(turns(events(0.5, "I would like Chinese food", 1.3, "in the south.", 1.2))) == 2


def test_an_unfinished_sentence_is_given_longer(events):
    assert (
        len(turns(events(0.5, "I would like a restaurant serving", 1.4, "Chinese food.", 1.2))) == 1
    )


def test_a_turn_that_never_stops_is_cut_at_the_limit(events):
    ended = [
        each
        for each in events(
            0.3, "I would like a cheap restaurant in the south of town", max_secs=1.5
        )
        if isinstance(each, Ended)
    ]
    assert len(ended[0].samples) / 16000 == pytest.approx(1.5, abs=0.05)


def test_quiet_starts_no_turn(events):
    assert events(5) == []


@pytest.mark.parametrize(
    ("name", "rate", "channels"), [("a.wav", 8000, 1), ("a.flac", 44100, 2), ("a.mp3", 48000, 2)]
)
def test_recordings_of_any_usual_kind_give_the_same_sound(tmp_path, name, rate, channels):
    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    soundfile.write(
        tmp_path / name, np.tile(soxr.resample(tone, 16000, rate)[:, None], channels), rate
    )
    samples = read_audio(tmp_path / name)
    assert len(samples) == pytest.approx(16000, rel=0.08)
    assert np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples) == pytest.approx(440, abs=2)


def test_what_is_not_a_recording_is_refused_by_name(tmp_path):
    (tmp_path / "notes.wav").write_text("hello")
    soundfile.write(tmp_path / "long.wav", np.zeros(8000 * 121), 8000)
    for name, message in (
        ("notes", "not WAV"),
        ("long", "longer than"),
        ("absent", "No such file"),
    ):
        with pytest.raises(InputError, match=f"{name}.wav.*{message}"):
            read_audio(tmp_path / f"{name}.wav")
