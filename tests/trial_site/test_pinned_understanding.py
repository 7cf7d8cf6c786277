"""A study keeps the reader and the encoder that it began with, or their absence."""

import pytest

from dialogue.acts import Act, TextHypothesis
from trial_site.live.admission import obstacle
from trial_site.studies.pinned import Pinned


def understood(study, text):
    decoded = (
        Pinned(study).understanding().decode([TextHypothesis(text, 1.0)], (Act("welcomemsg"),))
    )
    return decoded[0].acts


def test_a_study_made_with_no_download_takes_calls_and_reads_them(make_study, settings, tmp_path):
    settings.CALLROOM_MODELS = tmp_path
    study = make_study()
    assert obstacle(study) == "" and "encoder" not in study.fingerprints
    assert understood(study, "nothing expensive") == (Act("deny", "pricerange", "expensive"),)


@pytest.mark.usefixtures("models")
def test_a_study_pauses_if_its_encoder_goes(make_study, settings, tmp_path):
    study = make_study(recogniser="pocketsphinx")
    (tmp_path / "piper").symlink_to(settings.CALLROOM_MODELS / "piper")
    settings.CALLROOM_MODELS = tmp_path
    assert "fetch_models encoder" in obstacle(study)
