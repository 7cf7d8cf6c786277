from argparse import ArgumentParser
from typing import Any

from callroom.parts.catalogue import DEFAULT_DOMAIN, find_domain, find_language, speech_models
from dialogue.errors import InputError
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.fetching import FETCHABLE, VOSK_URL, fetch
from dialogue.speech.hearing_test import errors_in_test, spoken_test
from dialogue.speech.models import RECOGNISERS, SpeechModels
from trial_site.management.command import CallroomCommand


class Command(CallroomCommand):
    help = (
        "Download and convert models, and test which recogniser hears best. "
        "With no name: Whisper, the voice and the encoder."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", choices=(*FETCHABLE, "pocketsphinx"))
        parser.add_argument(
            "--from", dest="source", help="for vosk: a model's folder, zip file or URL"
        )
        parser.add_argument("--language", default="en", help="such as de; default: %(default)s")

    def handle(self, *args: Any, name: str | None, source: str | None, **options: Any) -> None:
        if source and name != "vosk":
            raise InputError("--from goes with `fetch_models vosk`.")
        models, problems = speech_models(find_language(options["language"])), []
        if not models.language.is_english and name not in (None, "whisper", "piper"):
            raise InputError("--language goes with whisper, piper or no name.")
        for each in [name] if name else ["whisper", "piper", "encoder"]:
            lacking = [] if each == "pocketsphinx" else models.lacking(each)
            if not (lacking or source or models.has(each)):
                problems.append(models.advice(each))
            elif not (lacking or source):
                self.report(f"{each} is already installed.")
            for folder in [each] if source else lacking:
                self.report(f"Fetching {folder} into {models.root}")
                try:
                    fetch(models, folder, source or VOSK_URL)
                except InputError as error:
                    problems.append(str(error))
        if models.language.is_english:
            self._test_hearing(models)
        if problems:
            raise InputError("\n".join(problems))

    def _test_hearing(self, models: SpeechModels) -> None:
        installed = list(filter(models.has, RECOGNISERS))
        untested = [name for name in installed if models.tested_errors(name) is None]
        if untested and models.has("piper"):
            self.report(f"Testing the hearing of {', '.join(untested)}")
            vocabulary = vocabulary_of(find_domain(DEFAULT_DOMAIN))
            speech = spoken_test(models.voice())
            for name in untested:
                models.record_test(
                    name, errors_in_test(models.recogniser(name, vocabulary), speech)
                )
        for name in installed:
            if (errors := models.tested_errors(name)) is None:
                self.report(f"{name} has had no hearing test, which needs `fetch_models piper`.")
            else:
                self.report(f"{name} made {errors:.0%} word errors in its hearing test.")
        self.report(f"New studies hear with {models.best_recogniser()}.")
