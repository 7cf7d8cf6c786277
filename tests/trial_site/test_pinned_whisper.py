"""A study keeps the Whisper model that it began with, when a better one is installed."""

import pytest

from dialogue.speech import whisper
from dialogue.speech.models import WHISPERS
from trial_site.studies.pinned import Pinned, Unavailable, _recogniser
from trial_site.studies.pinned_arm import PinnedArm


@pytest.fixture
def install(models, settings, tmp_path):
    settings.CALLROOM_MODELS = tmp_path
    return lambda folder: (tmp_path / folder).symlink_to(models.root / folder)


def test_a_study_keeps_its_whisper_and_a_new_one_takes_the_better(
    make_study, install, tmp_path, monkeypatch
):
    better, earlier = WHISPERS
    install(earlier)
    old = make_study("old", recogniser="whisper")
    install(better)
    new = make_study("new", recogniser="whisper")
    loaded, load = [], whisper.Whisper
    monkeypatch.setattr(
        whisper, "Whisper", lambda folder, *rest: loaded.append(folder.name) or load(folder, *rest)
    )
    _recogniser.cache_clear()
    for study in (old, new):
        Pinned(study).check()
        PinnedArm(study.arms.get()).listener()
    assert loaded == [earlier, better]

    (tmp_path / earlier).unlink()
    with pytest.raises(Unavailable, match=r"began with\. Run `fetch_models whisper`"):
        Pinned(old).check()
