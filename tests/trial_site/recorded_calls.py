"""Calls of a study that records both sides, made without the socket."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.two_channels import Script, put, spoken
from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from tests.trial_site.calling import joined, take_turn
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call
from trial_site.live.admission import admit
from trial_site.recordings.recorder import Recorder
from trial_site.recordings.transcribing import transcribe_recordings

STREAMED = {"recording": "continuous", "allow_typing": False, "consent": "We record you."}
STREAMED["contact"] = "lab@example.org"
DELAY_SECS = 0.8


def sound_of(voice):
    """A greeting and two turns, each answered after the delay."""
    script = Script()
    now = put(script.system, 0.2, spoken(voice, "Hello there."))
    for said, reply in (
        ("My name is Jessica.", "Welcome, Jessica."),
        ("Korean food.", "No problem."),
    ):
        now = put(script.caller, now + 1, spoken(voice, said))
        now = put(script.system, now + DELAY_SECS, spoken(voice, reply))
    return script.channels()


def recorded_call(study, sound, as_voice_agent=True, transcribed=True, **worker):
    """A voice agent stores no turns. Any other arm here takes one, whatever the sound has."""
    call = admit(joined(study, **worker), typed=False)
    recorder = Recorder(call)
    recorder.add(*map(to_pcm, sound), SAMPLE_RATE)
    # A browser test has an event loop in this thread.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, recorder.close()).result()
    if as_voice_agent:
        Call.objects.filter(pk=call.pk).update(caller_spoke=True)
    else:
        take_turn(call, "my name is jessica korean food", np.zeros(1600))
    end_call(call.pk, "hung_up")
    if transcribed:
        transcribe_recordings()
    return Call.objects.get(pk=call.pk)
