"""Turns and turn-taking, from a timeline and from the sound."""

import numpy as np
import pytest

from benchmarks import two_channels
from benchmarks.real_turns import real_clip
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.audio import SAMPLE_RATE, resample
from dialogue.two_channels.exchanges import exchanges_in, words_of
from dialogue.two_channels.measures import events_in, measure
from dialogue.two_channels.spans import speech_spans
from dialogue.two_channels.timeline import Stretch, Timeline, parts_between, timeline_of
from tests.rooms import echo_of, mixed


def timeline(*stretches, gaps=(), secs=60):
    return Timeline(tuple(Stretch(*each) for each in stretches), parts_between(gaps, secs))


def found(*stretches, **more):
    return [(each.what, each.secs) for each in events_in(timeline(*stretches, **more))]


def test_a_response_is_timed_from_the_end_of_the_callers_speech():
    assert found(("caller", 1, 3), ("system", 3.75, 6)) == [("response", 0.75)]


def test_a_caller_who_must_speak_again_got_no_response():
    events = found(("caller", 1, 3), ("caller", 6, 7), ("system", 8, 9))
    assert events == [("no_response", None), ("response", 1)]


def test_last_words_that_nothing_follows_are_no_chance_to_respond():
    assert found(("system", 0, 2), ("caller", 3, 4)) == []


def test_a_system_that_begins_over_the_caller_cuts_in():
    assert found(("caller", 1, 4), ("system", 3, 6)) == [("cut_in", None)]


@pytest.mark.parametrize(
    ("kind", "secs", "what"),
    [
        ("speech", 1.9, "yield"),
        ("speech", 2.1, "no_yield"),
        ("backchannel", 0.9, "stopped"),
        ("backchannel", 1.1, "talked_through"),
    ],
)
def test_stopping_is_judged_within_the_window_of_what_was_said(kind, secs, what):
    assert found(("system", 0, 2 + secs), ("caller", 2, 2.5, kind))[0][0] == what


def test_a_reply_that_the_hang_up_cuts_off_has_not_yielded():
    assert found(("system", 0, 5), ("caller", 4, 5), secs=5) == []


def test_nothing_is_measured_across_a_gap():
    assert found(("caller", 1, 3), ("system", 21, 23), gaps=[(4, 20)]) == []


def test_times_are_means_over_their_own_events():
    both = [("caller", 1, 2), ("system", 3, 5.5), ("caller", 5, 7), ("system", 9, 12)]
    measured = measure(timeline(*both))
    assert (measured.response_secs, measured.yield_secs) == (1.5, 0.5)


def test_a_turn_runs_until_the_system_speaks_and_leaves_out_backchannels():
    cut = exchanges_in(
        timeline(
            ("system", 0, 2, "speech", "hello"),
            ("caller", 3, 4, "speech", "thai food"),
            ("caller", 7, 8, "speech", "please"),
            ("system", 9, 14, "speech", "is it for tonight"),
            ("caller", 10, 10.4, "backchannel", "okay"),
            ("caller", 13.8, 14.2, "backchannel", "yes"),
        )
    )
    assert [(words_of(each.said), words_of(each.reply), each.reply_secs) for each in cut[1:]] == [
        ("thai food please", "is it for tonight", 1),
        ("yes", "", None),
    ]


@pytest.fixture(scope="module")
def whisper(models, domain):
    return models.recogniser("whisper", vocabulary_of(domain))


@pytest.fixture(scope="module")
def reply(voice):
    return two_channels.spoken(voice, two_channels.REPLIES[1])


def test_a_beep_is_no_speech():
    beep = 0.3 * np.sin(2 * np.pi * 440 * np.arange(SAMPLE_RATE) / SAMPLE_RATE)
    assert speech_spans(mixed(3, (1, beep))) == []


def test_the_systems_echo_is_not_the_caller(whisper, reply):
    caller, system = mixed(9, (1, echo_of(reply, 0.15, 0.03))), mixed(9, (1, reply))
    assert [each.speaker for each in timeline_of(caller, system, whisper).stretches] == ["system"]


@pytest.mark.parametrize(("secs", "stretches"), [(None, 1), (1.0, 2)])
def test_a_short_pause_ends_the_systems_speech_only_if_it_broke_off(
    whisper, voice, secs, stretches
):
    whole = resample(voice.samples("Many lonely llamas are running along."), voice.sample_rate)
    first = whole[: secs and round(secs * SAMPLE_RATE)]
    again = 0.7 + speech_spans(np.pad(first, (0, SAMPLE_RATE)))[-1].end
    system = mixed(7, (0, first), (again, whole)) - mixed(7)
    assert len(timeline_of(mixed(7), system, whisper).stretches) == stretches


def test_a_scripts_events_are_recovered_from_real_voices(corpora, whisper, reply):
    order, yes = (real_clip(n).speech for n in ("orders/1e446516.flac", "words/an76-fjam-b.flac"))
    moves = ["yield", "talked_through", "cut_in"]
    sounds = (lambda: order, lambda: yes, [reply])
    script = two_channels.scripted_call(moves, *sounds, np.random.default_rng(0))
    events = events_in(timeline_of(*script.channels(), whisper))
    assert [each.what for each in events] == [each.what for each in script.events]
    for event, true in zip(events, script.events, strict=True):
        assert event.secs == pytest.approx(true.secs, abs=0.04)
