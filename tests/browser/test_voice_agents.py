import numpy as np
import soundfile
from django.core.files.storage import default_storage
from scipy.signal import correlate

from tests.conftest import eventually
from tests.voices import STREAMS, responders  # noqa: F401
from trial_site.calls.models import Call


def test_the_manual_s_echo_takes_a_call_and_both_sides_are_recorded(make_study, arrive, responders):  # noqa: F811
    assert len(responders["echo.py"].splitlines()) < 40
    worker = arrive(make_study(arms=[{"agent": "echo"}], tasks=False, **STREAMS))
    worker.button("I agree").click()
    worker.start()
    worker.play("Is anybody there?")
    worker.status_is("is speaking")
    worker.status_is("Your turn")
    assert worker.transcript() == []
    worker.button("Hang up").click()
    worker.sees("Thank you|Did you find")
    call = eventually(lambda: Call.objects.filter(end_reason="hung_up", credited=True).first())
    sound, _ = soundfile.read(default_storage.path(call.recording.audio))
    said, played = sound.T
    assert np.sum(played**2) > 0.7 * np.sum(said**2) > 1
    assert correlate(played, said).argmax() > len(said)
