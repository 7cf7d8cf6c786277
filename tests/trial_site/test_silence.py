import numpy as np

from trial_site.calls.silence import SilenceWatch

HISS, DEAD = np.full(10, 0.002), np.zeros(10)


def wait(watch, samples, start, secs):
    watch.reply_played(start)
    due = {}
    for now in range(start + 1, start + secs):
        watch.audio(samples, now)
        if what := watch.due(now):
            due.setdefault(what, []).append(now - start)
    return due


def after_speaking():
    watch = SilenceWatch(0, typing=False)
    watch.audio(HISS, 0)
    watch.caller_acted(0, typed=False)
    return watch


def test_a_quiet_caller_is_prompted_twice_and_then_let_go():
    assert wait(after_speaking(), HISS, 5, 77) == {"prompt": [11, 36], "give_up": [76]}


def test_a_microphone_that_never_sounded_is_doubted_sooner_than_one_that_did():
    assert wait(SilenceWatch(0, typing=False), DEAD, 5, 30)["microphone"] == [7]
    assert wait(after_speaking(), DEAD, 5, 30)["microphone"] == [21]


def test_speaking_clears_the_doubt():
    watch = SilenceWatch(0, typing=False)
    wait(watch, DEAD, 0, 10)
    assert watch.microphone_in_doubt
    watch.caller_acted(10, typed=False)
    assert not watch.microphone_in_doubt


def test_someone_who_types_is_left_in_peace():
    watch = after_speaking()
    watch.caller_acted(1, typed=True)
    assert wait(watch, DEAD, 2, 200) == {}
