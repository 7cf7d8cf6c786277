"""Recorded turns for the commands that take them."""

from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from callroom.lab.workbench import assembler_for
from callroom.parts.catalogue import speech_models
from callroom.parts.registry import Choice
from dialogue.acts import TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.state import State
from dialogue.pipeline.system import Answer, DialogueSystem
from dialogue.speech.audio import SAMPLE_RATE, read_audio
from dialogue.speech.detector import FRAME_SECS, frames_of
from dialogue.speech.listener import Ended, Listener, transcribe
from dialogue.speech.recogniser import Recogniser

# Longer than any wait for the end of a turn.
SILENCE_SECS = 4


@dataclass(frozen=True)
class SpokenTurn:
    # Of audio gone by when the turn was declared over.
    decided_secs: float
    ended: Ended
    answer: Answer


def add_recogniser_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recogniser",
        type=str.lower,
        help="default: the one that did best in fetch_models' hearing test",
    )


def find_recogniser(
    name: str | None, domain: Domain | None, language: Language = ENGLISH
) -> Recogniser:
    choice = Choice(name or speech_models(language).best_recogniser())
    return assembler_for(domain, language=language).guarded("recogniser", choice)


def recognise_files(
    paths: Sequence[Path], name: str | None, domain: Domain | None, language: Language = ENGLISH
) -> Iterator[tuple[TextHypothesis, ...]]:
    # All are read first, so that a bad file is named before any work is done.
    recordings = [read_audio(path) for path in paths]
    recogniser = find_recogniser(name, domain, language)
    for path, samples in zip(paths, recordings, strict=True):
        try:
            yield transcribe(recogniser, samples)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def play_into_call(
    samples: np.ndarray, listener: Listener, system: DialogueSystem, seed: int = 0
) -> Iterator[SpokenTurn]:
    """A recording and then silence, as the microphone of a fresh call. Replies take no time."""
    state = State()
    listener.expect(state.system_acts)
    frames = frames_of(np.pad(samples, (0, SILENCE_SECS * SAMPLE_RATE)))
    for count, frame in enumerate(frames, start=1):
        for event in listener.hear(frame):
            if isinstance(event, Ended):
                answer = system.answer(state, event.heard, seed)
                yield SpokenTurn(count * FRAME_SECS, event, answer)
                # Whatever follows the end of a call begins a new one, as in `chat`.
                state = State() if answer.exchange.ends_call else answer.exchange.state
                listener.expect(state.system_acts)
