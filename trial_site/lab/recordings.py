"""Recorded turns for the commands that take them."""

from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path

from dialogue.acts import TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.speech.audio import read_audio
from dialogue.speech.listener import transcribe
from dialogue.speech.models import RECOGNISERS
from dialogue.speech.vocabulary import vocabulary_of
from trial_site.catalogue import speech_models


def add_recogniser_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recogniser",
        type=str.lower,
        choices=RECOGNISERS,
        help="default: the first of these that is installed",
    )


def recognise_files(
    paths: Sequence[Path], name: str | None, domain: Domain
) -> Iterator[tuple[TextHypothesis, ...]]:
    # All are read first, so that a bad file is named before any work is done.
    recordings = [read_audio(path) for path in paths]
    models = speech_models()
    recogniser = models.recogniser(name or models.best_recogniser(), vocabulary_of(domain))
    for path, samples in zip(paths, recordings, strict=True):
        try:
            yield transcribe(recogniser, samples)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
