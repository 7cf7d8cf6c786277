"""Both sides of a call reach the disk as it goes on."""

import asyncio
from datetime import timedelta

import numpy as np
import pytest
import soundfile
from django.core.files.storage import default_storage

from tests.conftest import eventually
from tests.trial_site.calling import joined
from tests.trial_site.recorded_calls import STREAMED
from trial_site.live.admission import admit
from trial_site.privacy.withdrawal import withdraw
from trial_site.recordings.models import Recording
from trial_site.recordings.recorder import Recorder
from trial_site.store.files import stored_under


@pytest.fixture
def call(make_study):
    return admit(joined(make_study(arms=["objective"], starting_policy="empty", **STREAMED)), False)


def feed(recorder, secs, left=1000, right=-2000, rate=16_000):
    for _ in range(round(secs * 50)):
        recorder.add(*(np.full(rate // 50, each, "<i2").tobytes() for each in (left, right)), rate)
        # A real call leaves the writer this much time.
        recorder._writing.result()


def recorded(call):
    name = Recording.objects.get(call=call).audio
    return soundfile.read(default_storage.path(name), dtype="int16")


def test_the_caller_is_on_the_left_and_the_system_on_the_right(call):
    feed(recorder := Recorder(call), 2.5)
    asyncio.run(recorder.close())
    sound, rate = recorded(call)
    assert (rate, sound.tolist()) == (16_000, [[1000, -2000]] * 40_000)


def test_a_recorder_that_is_never_closed_leaves_all_but_its_last_second(call):
    feed(Recorder(call), 4.9)
    eventually(lambda: len(recorded(call)[0]) >= 3.9 * 16_000)


def test_a_resumed_call_goes_on_after_the_time_away_at_the_first_rate(call):
    feed(first := Recorder(call), 1)
    asyncio.run(first.close())
    row = Recording.objects.get()
    Recording.objects.update(created_at=row.created_at - timedelta(seconds=10))
    feed(second := Recorder(call), 1, left=3000, rate=48_000)
    asyncio.run(second.close())
    (sound, rate), [(start, end)] = recorded(call), Recording.objects.get().gaps
    assert start == 1
    assert 9.9 < end < 15
    assert not sound[rate : round(end * rate)].any()
    assert sound[round((end + 0.5) * rate), 0] == pytest.approx(3000, abs=5)


def test_a_recorder_brings_nothing_back_after_a_withdrawal(call):
    feed(first := Recorder(call), 1.5)
    withdraw(call.participant)
    for recorder in (first, Recorder(call)):
        feed(recorder, 1.5)
        asyncio.run(recorder.close())
    assert not list(stored_under("audio"))
    assert not Recording.objects.exists()


def test_nothing_is_recorded_where_the_consent_does_not_say_so(make_study):
    call = admit(joined(make_study(arms=["objective"], starting_policy="empty")), False)
    feed(recorder := Recorder(call), 1.5)
    asyncio.run(recorder.close())
    assert not list(stored_under("audio"))
