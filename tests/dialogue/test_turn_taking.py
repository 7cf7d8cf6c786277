"""The listener on real voices."""

from dataclasses import asdict

import numpy as np
import pytest
from pydantic import TypeAdapter

from benchmarks import real_turns
from benchmarks.real_turns import alone, below, louder, over
from dialogue.acts import Act
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.completeness import Pause
from dialogue.speech.detector import FRAME_SECS, frames_of
from dialogue.speech.levels import measure_levels
from dialogue.speech.listener import Ended, Listener, TurnSettings

GREETING, CHECK = (Act("welcomemsg"),), (Act("expl-conf", "food", "thai"),)
ORDER, YES = "orders/0493148e.flac", "words/an76-fjam-b.flac"
PUB, VEGETARIAN = "requests/2.flac", "requests/1.flac"


@pytest.fixture(scope="module")
def clip(corpora):
    return real_turns.real_clip


@pytest.fixture(scope="module")
def listener(models, domain):
    recogniser = models.recogniser("whisper", vocabulary_of(domain))

    def make(level=None, asked=GREETING, settings=None):
        made = Listener(recogniser, settings or TurnSettings(), level)
        made.expect(asked)
        return made

    return make


def turns(listener, samples):
    """When each turn ended, and the turn."""
    return [
        (count * FRAME_SECS, event)
        for count, frame in enumerate(frames_of(np.pad(samples, (0, 40_000))), start=1)
        for event in listener.hear(frame)
        if isinstance(event, Ended)
    ]


def wait(listener, scene):
    ((decided, _),) = turns(listener, scene.samples)
    return decided - scene.end_secs


def test_a_fluent_turn_is_over_in_under_half_a_second(listener, clip):
    assert 0.3 < wait(listener(), alone(clip(ORDER))) <= 0.45


def test_yes_is_over_at_once_only_after_a_check(listener, clip):
    scene = alone(clip(YES))
    assert wait(listener(asked=CHECK), scene) < 0.3 < 0.6 < wait(listener(), scene)


def test_a_study_that_pinned_a_fixed_wait_keeps_it(listener, clip):
    stored = {"pause_secs": 0.15, "stop_secs": 0.73, "unfinished_words": ["um"]}
    load = TypeAdapter(TurnSettings).validate_python
    assert wait(listener(settings=load(stored)), alone(clip(ORDER))) == pytest.approx(0.75, abs=0.1)
    assert load(asdict(TurnSettings())) == TurnSettings()


def test_another_voice_neither_holds_the_turn_open_nor_gets_into_it(listener, clip):
    scene = over(clip(ORDER), clip(VEGETARIAN).speech, 20)
    ((decided, turn),) = turns(listener(), scene.samples)
    assert 0 < decided - scene.end_secs < 1.5
    assert "milk" in turn.heard[0].text and "vegetarian" not in turn.heard[0].text
    assert turn.level - turn.background == pytest.approx(22, abs=6) and not turn.ran_to_limit


def test_a_known_caller_is_heard_leaning_back_and_the_room_is_not(listener, clip):
    caller = clip(PUB)
    level = measure_levels(caller.samples).speech
    following = listener(level)
    assert turns(following, below(caller, clip(ORDER).speech, 20)) == []
    following = listener(level)
    ((_, turn),) = turns(following, louder(caller.samples, -11))
    assert "pub" in turn.heard[0].text
    assert level - 11 < following.caller_level < level - 3


def test_a_quiet_caller_is_heard(listener, clip):
    ((_, turn),) = turns(listener(), louder(clip(PUB).samples, -25))
    assert "pub" in turn.heard[0].text


def test_a_restaurant_takes_no_turn_and_does_not_drown_the_caller(listener, clip):
    noise = real_turns.restaurant_noise()
    assert turns(listener(), noise) == []
    assert 0 < wait(listener(), over(clip(ORDER), noise, 10)) < 1.5


def test_a_resumed_turn_holds_both_parts(listener, clip):
    joining = listener()
    ((_, first),) = turns(joining, clip(VEGETARIAN).samples)
    joining.resume(first.samples)
    ((_, whole),) = turns(joining, clip(PUB).speech)
    assert "vegetarian" in whole.heard[0].text and "pub" in whole.heard[0].text


@pytest.mark.parametrize(
    "text", ["i'm looking for", "something in", "can i have", "what is the", "do you have"]
)
def test_words_that_end_no_sentence_break_off_however_they_sound(text):
    assert Pause(text, 1.0, 1.0, 0.0, GREETING).breaks_off


@pytest.mark.parametrize(
    "text", ["what's the address", "in the north", "i don't care", "no", "where is it", "thank you"]
)
def test_short_whole_turns_do_not_break_off(text):
    assert not Pause(text, 1.0, 1.0, 0.0, GREETING).breaks_off


def test_a_slow_or_hesitant_caller_is_given_longer():
    text = "i want a cheap restaurant in the north of town"
    assert Pause(text, 1.0, 2.4, 0.1, GREETING).doubt == 0
    assert Pause(text, 1.0, 4.5, 0.1, GREETING).doubt == 1
    assert Pause(text, 1.0, 2.4, 0.6, GREETING).doubt == 1


def test_after_a_sound_check_talk_before_the_first_word_takes_no_turn(listener, clip):
    caller, checked = clip(PUB), listener()
    levels = measure_levels(caller.samples)
    checked.after_sound_check(levels.speech, levels.background)
    assert turns(checked, below(caller, clip(ORDER).speech, 14)) == []
    assert len(turns(checked, louder(caller.samples, -6))) == 1


def test_a_caller_who_has_moved_away_since_the_sound_check_is_heard_in_the_end(listener, clip):
    caller, checked = clip(PUB), listener()
    levels = measure_levels(caller.samples)
    checked.after_sound_check(levels.speech, levels.background)
    late = np.pad(louder(caller.samples, -12.5), (31 * 16_000, 0))
    assert len(turns(checked, late)) == 1
