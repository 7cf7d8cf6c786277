"""Audio inside Callroom is mono float32 at 16 kHz."""

import io
from pathlib import Path

import numpy as np
import soundfile
import soxr

from dialogue.errors import InputError

SAMPLE_RATE = 16_000
MAX_FILE_SECS = 120
_FULL_SCALE = 32768


def read_audio(path: Path) -> np.ndarray:
    """A WAV, FLAC, MP3 or Ogg file at any rate, with any number of channels."""
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            if file.frames > MAX_FILE_SECS * file.samplerate:
                raise InputError(f"{path} is longer than {MAX_FILE_SECS} seconds.")
            samples = file.read(dtype="float32", always_2d=True).mean(axis=1)
            return resample(np.nan_to_num(samples), file.samplerate)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} is not WAV, FLAC or MP3 audio: {error.error_string}") from error


def resample(samples: np.ndarray, rate: int) -> np.ndarray:
    return soxr.resample(samples, rate, SAMPLE_RATE)


def to_wav(samples: np.ndarray, rate: int = SAMPLE_RATE) -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, np.clip(samples, -1, 1), rate, format="WAV", subtype="PCM_16")
    return buffer.getvalue()


def to_pcm(samples: np.ndarray) -> bytes:
    return np.clip(samples * _FULL_SCALE, -_FULL_SCALE, _FULL_SCALE - 1).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> np.ndarray:
    return np.frombuffer(pcm, dtype="<i2").astype(np.float32) / _FULL_SCALE
