"""Each installed recogniser on real clips, and on synthetic requests about the domain."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from tqdm import tqdm

from benchmarks import real_recognition as real
from callroom.parts import catalogue
from dialogue.acts import DONTCARE, Act, top_acts, top_text
from dialogue.errors import InputError
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.understanding.model import Understanding
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.listener import transcribe
from dialogue.speech.models import RECOGNISERS
from dialogue.speech.recogniser import Recogniser
from dialogue.speech.sphinx import SphinxStream
from dialogue.speech.vocabulary import Vocabulary
from dialogue.speech.word_errors import word_error_rate
from policy.baselines import HandWritten
from trial_site.rehearsal import synthetic_speech as speech

_SENTENCES_PER_VOICE = 32
_CONDITIONS = {"clean": 60.0, "10_db": 10.0}


@dataclass(frozen=True)
class SyntheticClip:
    text: str
    acts: frozenset[Act]
    samples: np.ndarray


class _GeneralSphinx:
    def stream(self) -> SphinxStream:
        return SphinxStream()


def run(seed: int) -> dict[str, object]:
    models, domain = catalogue.speech_models(), catalogue.find_domain(catalogue.DEFAULT_DOMAIN)
    understanding = catalogue.find_understanding(domain)
    rng, noise, clean = Random(seed), np.random.default_rng(seed), []
    voices = speech.caller_voices(models)
    for voice in map(models.voice, voices):
        said = [
            (each.text, each.acts) for each in speech.on_topic(domain, _SENTENCES_PER_VOICE, rng)
        ]
        said += [(text, frozenset()) for text in speech.OFF_TOPIC]
        clean += [SyntheticClip(text, acts, speech.speak(voice, text)) for text, acts in said]
    clips = {
        condition: [
            SyntheticClip(c.text, c.acts, speech.with_noise(c.samples, snr, noise)) for c in clean
        ]
        for condition, snr in _CONDITIONS.items()
    }
    results: dict[str, object] = {"voices": ", ".join(voices), "clips": len(clean)}
    try:
        recordings = real.recordings()
    except InputError as error:
        recordings, results["real"] = [], {"skipped": str(error)}
    system = DialogueSystem(domain, understanding, HandWritten())
    for name in filter(models.has, RECOGNISERS):
        biased = models.recogniser(name, vocabulary_of(domain))
        general = (
            _GeneralSphinx()
            if name == "pocketsphinx"
            else models.recogniser(name, Vocabulary((), ()))
        )
        results[name] = {
            **({"real": real.measure(biased, system, recordings)} if recordings else {}),
            **{
                condition: measure(biased, understanding, each) for condition, each in clips.items()
            },
            "clean_without_bias": measure(general, understanding, clips["clean"]),
        }
    return results


def measure(
    recogniser: Recogniser, understanding: Understanding, clips: Sequence[SyntheticClip]
) -> dict[str, float]:
    """Slots are counted after the decoder. Invented values are those found in off-topic talk."""
    found = wanted = wrong = 0
    invented, texts, secs = [], [], 0.0
    for clip in tqdm(clips, unit="clip", leave=False, disable=None):
        start = time.perf_counter()
        heard = transcribe(recogniser, clip.samples)
        secs += time.perf_counter() - start
        acts = set(top_acts(understanding.decode(heard, (Act("welcomemsg"),))))
        values = {act for act in acts if act.kind == "inform" and act.value != DONTCARE}
        if not clip.acts:
            invented.append(bool(values))
            continue
        texts.append((clip.text, top_text(heard)))
        found, wanted = found + len(acts & clip.acts), wanted + len(clip.acts)
        wrong += len(values - clip.acts)
    figures = {
        "word_error_rate": word_error_rate(texts),
        "slot_accuracy": found / wanted,
        "wrong_values_per_slot": wrong / wanted,
        "invents_off_topic": float(np.mean(invented)),
        "real_time_factor": secs * SAMPLE_RATE / sum(len(clip.samples) for clip in clips),
    }
    return {name: round(value, 3) for name, value in figures.items()}
