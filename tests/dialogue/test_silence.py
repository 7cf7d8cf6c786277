import numpy as np

from dialogue.turn_taking.silence import SilenceWatch

HISS, DEAD, NO_FRAMES = np.full(10, 0.002), np.zeros(10), None


def wait(watch, samples, start, secs):
    watch.reply_played(start)
    due = {}
    for tenth in range(1, 10 * secs):
        now = start + tenth / 10
        if samples is not NO_FRAMES:
            watch.audio(samples, now)
        if tenth % 10 == 0 and (what := watch.due(now)):
            due.setdefault(what, []).append(tenth // 10)
    return due


def after_speaking(between_turns):
    watch = SilenceWatch(0, typing=False)
    wait(watch, between_turns, 0, 2)
    watch.audio(HISS, 2)
    watch.caller_acted(2, typed=False)
    watch.reply_begun()
    return watch


def test_a_quiet_caller_is_prompted_twice_and_then_let_go():
    assert wait(after_speaking(HISS), HISS, 5, 77) == {"prompt": [11, 36], "give_up": [76]}


def test_a_microphone_that_dies_is_doubted_until_it_comes_back():
    watch = after_speaking(HISS)
    assert wait(watch, DEAD, 5, 15) == {"microphone": [6]}
    assert watch.doubts_microphone(20)
    watch.audio(HISS, 20)
    assert not watch.doubts_microphone(20)


def test_a_noise_gate_is_no_fault_but_a_stream_that_stops_is():
    assert wait(after_speaking(DEAD), DEAD, 5, 30) == {"prompt": [11]}
    assert wait(after_speaking(DEAD), NO_FRAMES, 5, 30) == {"microphone": [6]}


def test_a_long_reply_casts_no_doubt():
    assert not after_speaking(HISS).doubts_microphone(60)


def test_hiss_without_a_word_is_doubted_unless_the_caller_spoke_before_resuming():
    assert wait(SilenceWatch(0, typing=False), HISS, 0, 30)["microphone"] == [21]
    assert "microphone" not in wait(SilenceWatch(0, typing=False, has_spoken=True), HISS, 0, 30)


def test_someone_who_types_is_left_in_peace():
    watch = after_speaking(HISS)
    watch.caller_acted(3, typed=True)
    assert wait(watch, DEAD, 4, 200) == {}


def test_a_caller_who_said_hang_on_is_left_in_peace_for_longer():
    watch = after_speaking(HISS)
    watch.asked_to_wait()
    assert wait(watch, HISS, 5, 77) == {"prompt": [36], "give_up": [76]}


def test_a_gate_shows_after_a_turn_too_even_if_the_caller_was_slow_to_begin():
    watch = SilenceWatch(0, typing=False)
    assert wait(watch, DEAD, 0, 8) == {"microphone": [6]}
    watch.audio(HISS, 8)
    watch.caller_acted(8, typed=False)
    watch.audio(DEAD, 8.8)
    watch.caller_acted(8.8, typed=False)
    assert wait(watch, DEAD, 12, 9) == {}


def test_a_muted_microphone_with_a_gate_is_mentioned_but_not_blamed():
    watch = after_speaking(DEAD)
    assert wait(watch, DEAD, 5, 40)["microphone"] == [31]
    assert not watch.doubts_microphone(45)
