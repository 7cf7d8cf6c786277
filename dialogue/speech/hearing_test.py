"""A short hearing test, which ranks the recognisers on the machine where they are installed.

The system's own voice says the sentences, at other pitches and in noise. That tells a model that
suits English from one that does not. It gives no figure for real callers.
"""

from dataclasses import dataclass

import numpy as np

from dialogue.acts import top_text
from dialogue.speech.audio import SAMPLE_RATE, resample
from dialogue.speech.models import AnyVoice
from dialogue.speech.recogniser import Recogniser, Stream
from dialogue.speech.word_errors import word_error_rate

# Each with the speed at which it is played, and its level above the noise in dB. Half are about
# other things, since a recogniser must not hear the domain in everything.
_SENTENCES = (
    ("We would like some Korean food in the north of town.", 1.0, 40),
    ("Please tell me their phone number and address.", 0.85, 15),
    ("Is there anything cheap that serves Turkish food?", 0.75, 25),
    ("No thanks, find me a different one.", 1.1, 10),
    ("My brother missed the last train home again.", 0.8, 40),
    ("Somebody left the garden gate open all night.", 1.0, 10),
    ("The meeting was moved to Thursday morning.", 0.75, 15),
    ("Hold on while I look for a pencil.", 1.1, 25),
)


@dataclass(frozen=True)
class Spoken:
    text: str
    samples: np.ndarray


def spoken_test(voice: AnyVoice) -> list[Spoken]:
    rng, speech = np.random.default_rng(0), []
    for text, speed, snr_db in _SENTENCES:
        samples = 0.5 * resample(voice.samples(text), round(speed * voice.sample_rate))
        deviation = samples.std() / 10 ** (snr_db / 20)
        padded = np.pad(samples, SAMPLE_RATE // 3)
        noisy = padded + rng.normal(0, deviation, len(padded))
        speech.append(Spoken(text, noisy.astype(np.float32)))
    return speech


def errors_in_test(recogniser: Recogniser, speech: list[Spoken]) -> float:
    stream = recogniser.stream()
    return word_error_rate((each.text, _heard(stream, each.samples)) for each in speech)


def _heard(stream: Stream, samples: np.ndarray) -> str:
    stream.reset()
    stream.accept(samples)
    return top_text(stream.result())
