"""The pretrained models on this machine: recognisers, voices and the sentence encoder."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.speech.recogniser import Recogniser
from dialogue.speech.vocabulary import Vocabulary

if TYPE_CHECKING:
    from functools import _lru_cache_wrapper

    from dialogue.speech.voice import Voice

# In order of preference, where their hearing tests do not decide.
RECOGNISERS = ("whisper", "vosk", "pocketsphinx")
# Each folder and what it is made from. A new study takes the first that is installed, and a study
# that began with another keeps it.
WHISPERS = {"whisper-base.en": "openai/whisper-base.en", "whisper": "openai/whisper-base"}
PIPER_VOICES = {
    "piper": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "piper-john": "en/en_US/john/medium/en_US-john-medium",
    "piper-cori": "en/en_GB/cori/high/en_GB-cori-high",
}
# These are installed with a library or a program, and have no folder.
_PROGRAMS = ("pocketsphinx", "espeak")
FINGERPRINT = "fingerprint.txt"
# A hearing test is short, so a smaller difference in word error rate may be chance.
_CLEARLY = 0.03
# The fingerprint of openai/whisper-base as it is published.
_WHISPER_BASE = "source:2e84080b32d1bfd7f203436100420705bdcf4e3ee11ffbb7ef55127d64689398"


class AnyVoice(Protocol):
    sample_rate: int

    def samples(self, text: str, slow: bool = False) -> np.ndarray: ...

    @property
    def wav(self) -> "_lru_cache_wrapper[bytes]": ...


@dataclass(frozen=True)
class SpeechModels:
    """Each model has a folder, which appears whole or not at all."""

    root: Path
    # A name stands for the models of this language.
    language: Language = ENGLISH

    def has(self, name: str) -> bool:
        if name == "espeak":
            from dialogue.speech.espeak import espeak_speaks

            return espeak_speaks(self.language)
        if name == "pocketsphinx":
            return self.language.is_english
        return bool(self._installed(name))

    def advice(self, name: str) -> str:
        """What to do for want of that model."""
        code, language = self.language.code, self.language.name
        if name == "espeak":
            return f"Install the program espeak-ng, and see that `espeak-ng --voices` lists {code}."
        if self.language.is_english or name == "encoder":
            return f"Run `fetch_models {name}`."
        fetch = f"Run `fetch_models --language {code}`."
        if name in RECOGNISERS:
            return fetch if name == "whisper" else f"Only whisper hears {language}. Name that."
        if name != "piper":
            return f"That voice speaks only English. Name piper, which speaks {language}."
        return (
            f"{fetch if self.language.voice else f'Name a Piper voice in {code}.po.'} Or set "
            'voice = "espeak", which needs the program espeak-ng and sounds like a machine.'
        )

    def check_language(self, name: str) -> None:
        """Whisper would take the mark of a language that it lacks for so many letters."""
        if name == "whisper" and not self.language.is_english:
            tokens = (self._folder(name) / "tokenizer.json").read_text(encoding="utf-8")
            if f'"<|{self.language.base}|>"' not in tokens:
                raise InputError(
                    f"Whisper does not know {self.language.name}. Install a package that adds a "
                    "recogniser for it, and name that."
                )

    def lacking(self, name: str) -> list[str]:
        """The folders of this name that have yet to be fetched."""
        installed = [folder.name for folder in self._installed(name)]
        return [each for each in self._folder_names(name) if each not in installed]

    def best_recogniser(self) -> str:
        """The first in order of preference, unless another has beaten it in the hearing test."""
        if not self.language.is_english:
            return "whisper"
        installed = list(filter(self.has, RECOGNISERS))
        errors = list(map(self.tested_errors, installed))
        if errors[0] is None:
            return installed[0]
        tested = {
            name: each for name, each in zip(installed, errors, strict=True) if each is not None
        }
        return next(name for name in tested if tested[name] <= min(tested.values()) + _CLEARLY)

    def tested_errors(self, name: str) -> float | None:
        """The word error rate of the installed model in its hearing test, if it has had one."""
        try:
            return float(self._test_result(name).read_text(encoding="ascii"))
        except (FileNotFoundError, ValueError):
            return None

    def record_test(self, name: str, errors: float) -> None:
        path = self._test_result(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(errors), encoding="ascii")

    def fingerprint(self, name: str) -> str:
        """What tells this model from another under the same name."""
        if name in _PROGRAMS and not self.has(name):
            raise self._missing(name)
        if name == "espeak":
            return "1"
        if name == "pocketsphinx":
            # Its acoustic model comes with the package, and is the same throughout a major version.
            return version("pocketsphinx").partition(".")[0]
        return _fingerprint_in(self._folder(name))

    def matches(self, name: str, fingerprint: str) -> bool:
        """Whether the model that had this fingerprint is installed."""
        if name in _PROGRAMS:
            return self.fingerprint(name) == fingerprint
        return _current(name, fingerprint) in map(_fingerprint_in, self._installed(name))

    def recogniser(self, name: str, vocabulary: Vocabulary, fingerprint: str = "") -> Recogniser:
        """With the model that has this fingerprint; without one, with the best of that name."""
        # Each library takes a while to load, so only the one that is wanted is imported.
        if name == "vosk":
            from dialogue.speech.kaldi import Vosk

            return Vosk(self._folder(name, fingerprint), vocabulary)
        if name == "whisper":
            folder = self._folder(name, fingerprint)
            from dialogue.speech.whisper import Whisper

            return Whisper(folder, vocabulary, self.language)
        if name == "pocketsphinx":
            from dialogue.speech.sphinx import Sphinx

            self.fingerprint(name)
            return Sphinx(vocabulary)
        raise InputError(
            f"There is no recogniser '{name}'. The recognisers are: {', '.join(RECOGNISERS)}."
        )

    def voice(self, name: str = "piper") -> AnyVoice:
        if name == "espeak":
            self.fingerprint(name)
            return _espeak(self.language)
        return _voice(self._folder(name) / "voice.onnx")

    def encoder_folder(self) -> Path:
        return self._folder("encoder")

    def _installed(self, name: str) -> list[Path]:
        folders = (self.root / each for each in self._folder_names(name))
        return [folder for folder in folders if (folder / FINGERPRINT).is_file()]

    def _folder(self, name: str, fingerprint: str = "") -> Path:
        for folder in self._installed(name):
            if not fingerprint or _fingerprint_in(folder) == _current(name, fingerprint):
                return folder
        raise self._missing(name)

    def _missing(self, name: str) -> InputError:
        own = "" if self.language.is_english else f" for {self.language.name}"
        return InputError(f"The {name} model{own} is not installed. {self.advice(name)}")

    def _folder_names(self, name: str) -> list[str]:
        if self.language.is_english or name == "encoder":
            return list(WHISPERS) if name == "whisper" else [name]
        voices = [f"piper-{self.language.voice}"] * bool(self.language.voice)
        return {"whisper": ["whisper"], "piper": voices}.get(name, [])

    def _test_result(self, name: str) -> Path:
        return self.root / "hearing-tests" / f"{name}-{self.fingerprint(name)[-16:]}.txt"


def piper_path(folder: str) -> str:
    """Of that folder's voice, in Piper's repository."""
    if folder in PIPER_VOICES:
        return PIPER_VOICES[folder]
    place, speaker, quality = (name := folder.removeprefix("piper-")).split("-")
    return f"{place.partition('_')[0]}/{place}/{speaker}/{quality}/{name}"


@cache
def _espeak(language: Language) -> AnyVoice:
    from dialogue.speech.espeak import Espeak

    return Espeak(language)


def _fingerprint_in(folder: Path) -> str:
    return _current(folder.name, (folder / FINGERPRINT).read_text(encoding="ascii"))


@cache
def _voice(model: Path) -> "Voice":
    from dialogue.speech.voice import Voice

    return Voice(model)


def _current(name: str, fingerprint: str) -> str:
    """Up to 0.2.0 Whisper's was a digest of the converted files, which differ with the converter.

    Those releases could install one Whisper only, so each such digest stands for it.
    """
    is_earlier = name == "whisper" and re.fullmatch("[0-9a-f]{64}", fingerprint)
    return _WHISPER_BASE if is_earlier else fingerprint


def fingerprint_of(folder: Path) -> str:
    """For a model whose files are used as they are published."""
    return _digest(path for path in folder.rglob("*") if path.name != FINGERPRINT)


def fingerprint_of_source(folder: Path) -> str:
    """For a model that is converted: of the weights and the tokenizer that went in."""
    return f"source:{_digest([*folder.glob('*.safetensors'), folder / 'tokenizer.json'])}"


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, paths)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
