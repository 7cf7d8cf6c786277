import numpy as np
import pytest
import soundfile
from django.core.management import CommandError

from benchmarks.real_turns import real_clip


def test_each_recording_is_a_fresh_call_that_moves_on_with_its_turns(
    command, corpora, models, tmp_path
):
    wish, yes = real_clip("requests/1.flac"), real_clip("words/an76-fjam-b.flac")
    two, quiet = tmp_path / "two.wav", tmp_path / "quiet.wav"
    soundfile.write(two, np.concatenate([wish.samples, np.zeros(32000), yes.samples]), 16000)
    soundfile.write(quiet, np.zeros(8000), 8000)
    spoken, silent = command("listen", two, quiet, "--recogniser", "whisper", "--json")
    first, second = spoken["turns"]
    assert 0 < first["decided"] - wish.end / 16000 < 1.5
    assert {"act": "inform", "slots": [["food", "vegetarian"]]} in first["user_acts"]
    assert (second["text"], second["user_acts"]) == ("yes", [{"act": "affirm", "slots": []}])
    assert silent == {"file": str(quiet), "turns": []}


def test_a_missing_recording_is_named(command, tmp_path):
    with pytest.raises(CommandError, match=r"absent\.wav"):
        command("listen", tmp_path / "absent.wav")
