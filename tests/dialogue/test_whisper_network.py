"""Our graphs of Whisper against the libraries that its weights and its features come from."""

import numpy as np
import pytest

from dialogue.onnx import onnx_session
from dialogue.speech import whisper_graphs
from dialogue.speech.whisper_network import beginnings, log_chances, network_in
from trial_site.rehearsal.synthetic_speech import speak

START = "<|startoftranscript|><|notimestamps|>"


@pytest.fixture(scope="module")
def folder(models):
    return models.root / "whisper-base.en"


@pytest.fixture(scope="module")
def samples(voice):
    return speak(voice, "A cheap place in the north.")


def tokens(network, text):
    return tuple(network.tokenizer.encode(text, add_special_tokens=False).ids)


def test_the_spectrogram_is_that_of_transformers(folder, samples):
    from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

    filters = mel_filter_bank(201, 80, 0, 8000, 16_000, "slaney", "slaney")
    window, padded = window_function(400, "hann"), np.pad(samples, (0, 64_000 - len(samples)))
    logs = spectrogram(padded, window, 400, 160, power=2.0, mel_filters=filters, log_mel="log10")
    expected = (np.maximum(logs, logs.max() - 8)[:, :400] + 4) / 4
    assert network_in(folder).log_mel(samples, 4) == pytest.approx(expected, abs=0.01)


def test_each_token_is_as_likely_as_in_ctranslate2(folder, samples):
    import ctranslate2

    network = network_in(folder)
    start, text = tokens(network, START), tokens(network, " A cheap place in the north.")
    features = ctranslate2.StorageView.from_array(network.log_mel(samples, 8)[None])
    theirs = ctranslate2.models.Whisper(str(folder), intra_threads=1)
    (aligned,) = theirs.align(features, start[:1], [text], [800])
    logits = network.hear(samples, 8).logits(beginnings(start + text))[1:-1, : start[0] - 1]
    ours = np.exp(log_chances(logits)[np.arange(len(text)), text])
    assert ours == pytest.approx(aligned.text_token_probs, abs=0.15)


def test_a_row_of_tokens_does_not_see_the_others_that_were_tried(folder, samples):
    network = network_in(folder)
    row, other = (tokens(network, START + each) for each in (" A cheap", " No thanks"))
    alone, beside = network.hear(samples, 8), network.hear(samples, 8)
    for each in beginnings(row):
        expected = alone.logits([each])
    for each in dict.fromkeys(sorted(beginnings(other) + beginnings(row), key=len)):
        found = beside.logits([each])
    assert found == pytest.approx(expected, abs=1e-3)


def test_weights_for_a_processor_that_would_overflow_give_the_right_product():
    rng, graph = np.random.default_rng(0), whisper_graphs._Graph({}, is_signed=False)
    matrix, rows = rng.integers(-127, 128, (16, 64), np.int8), rng.random((4, 64), np.float32)
    product = graph.product(graph.given("rows"), matrix, np.full(16, 127, np.float32))
    (found,) = onnx_session(graph.finish(product)).run(None, {"rows": rows})
    assert found == pytest.approx(rows @ matrix.T / 127, abs=0.05)
