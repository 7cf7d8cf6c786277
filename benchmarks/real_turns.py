"""Real clips as a microphone would bring them: alone, in noise, or with somebody else talking."""

import json
from dataclasses import dataclass

import numpy as np

from callroom.lab.corpora import corpus_file
from dialogue.speech.audio import SAMPLE_RATE, read_audio
from dialogue.speech.detector import FRAME, SPEECH, VoiceDetector, frames_of
from dialogue.speech.levels import level_of

# A clip's speech is what the detector takes for speech, within this of its loudest frame.
_SPEECH_RANGE_DB = 30


@dataclass(frozen=True)
class Clip:
    name: str
    speaker: str
    samples: np.ndarray
    # Where its speech begins and ends, in samples.
    start: int
    end: int

    @property
    def kind(self) -> str:
        return self.name.partition("/")[0]

    @property
    def speech(self) -> np.ndarray:
        return self.samples[self.start : self.end]


@dataclass(frozen=True)
class Scene:
    samples: np.ndarray
    # When the caller stops speaking.
    end_secs: float


def real_clips(held_out: bool) -> list[Clip]:
    """Every second speaker's. The listener was tuned on those who are not held out."""
    entries = map(json.loads, corpus_file("voices/index.jsonl").read_text().splitlines())
    speakers = {each["file"]: each.get("speaker", each["file"]) for each in entries}
    chosen = sorted(set(speakers.values()))[held_out::2]
    return [real_clip(name, speaker) for name, speaker in speakers.items() if speaker in chosen]


def real_clip(name: str, speaker: str = "") -> Clip:
    samples, detector = read_audio(corpus_file(f"voices/{name}")), VoiceDetector()
    frames = frames_of(samples)
    voiced = np.array([detector.probability(frame) > SPEECH for frame in frames])
    levels = np.array([level_of(frame) for frame in frames])
    speech = np.flatnonzero(voiced & (levels > levels[voiced].max() - _SPEECH_RANGE_DB))
    return Clip(name, speaker or name, samples, speech[0] * FRAME, (speech[-1] + 1) * FRAME)


def restaurant_noise() -> np.ndarray:
    return read_audio(corpus_file("voices/noise/restaurant.wav"))


def louder(samples: np.ndarray, db: float) -> np.ndarray:
    return samples * np.float32(10 ** (db / 20))


def below(clip: Clip, sound: np.ndarray, db: float) -> np.ndarray:
    """A sound, with its mean power so far below that of the clip's speech."""
    return louder(sound, level_of(clip.speech) - db - level_of(sound))


def alone(clip: Clip, db: float = 0) -> Scene:
    return Scene(louder(clip.samples, db), clip.end / SAMPLE_RATE)


def over(clip: Clip, sound: np.ndarray, db: float, lead_secs: float = 2) -> Scene:
    """The sound, so far down, begins before the caller and goes on for 4 s after."""
    lead, speech = round(lead_secs * SAMPLE_RATE), clip.samples[max(0, clip.start - 4000) :]
    end = lead + clip.end - max(0, clip.start - 4000)
    mixed = below(clip, np.resize(sound, end + 4 * SAMPLE_RATE), db)
    speech = speech[: len(mixed) - lead]
    mixed[lead : lead + len(speech)] += speech
    return Scene(mixed, end / SAMPLE_RATE)


def talk(clips: list[Clip], caller: Clip, rng: np.random.Generator) -> np.ndarray:
    """Other people's sentences at one level, with a breath between them."""
    others = [each for each in clips if each.speaker != caller.speaker and each.kind != "words"]
    pieces = []
    for at in rng.choice(len(others), 8):
        breath = np.zeros(round(rng.uniform(0.2, 0.7) * SAMPLE_RATE), dtype=np.float32)
        pieces += [below(caller, others[at].speech, 0), breath]
    return np.concatenate(pieces)
