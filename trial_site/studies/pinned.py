"""A study's own copies of what defines it. If one is missing, nothing takes its place."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from django.core.files.storage import default_storage

from callroom.parts.catalogue import language_files_by_code, shipped_network, speech_models
from callroom.parts.registry import registered
from callroom.parts.saved_policies import SavedPolicy
from callroom.parts.shipped import Resources
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.generation import greeting
from dialogue.pipeline.understanding.model import Fitted, Understanding
from dialogue.pipeline.understanding.network import Network
from dialogue.speech.recogniser import Recogniser
from dialogue.speech.vocabulary import Vocabulary
from dialogue.worlds.scenarios import Scenarios
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.world_data import WorldData
from reward.trained_models import NAMES, TrainedModels
from trial_site.studies.components import Unavailable as Unavailable
from trial_site.studies.components import parsed, path_of
from trial_site.studies.models import Study, StudyArm

_Part = TypeVar("_Part")
# Callers who arrive together must not each load their own copy of a recogniser.
LOADING = threading.RLock()


@dataclass(frozen=True)
class Pinned:
    study: Study

    def check_files(self) -> None:
        arms = list(self.study.arms.all())
        by_arm = [arm.components for arm in arms]
        for arm in arms:
            check_packages(arm)
        for kind, digest in {
            each for own in (self.study.components, *by_arm) for each in own.items()
        }:
            if not default_storage.exists(path_of(digest)):
                raise Unavailable(f"Its {kind} file, {path_of(digest)}, is missing. Restore it.")
        if self.study.plan.has_scenarios:
            self.scenarios()
            self.world()
        else:
            self.domain()
            self._component("understanding", Fitted.from_bytes)

    def check(self) -> None:
        self.check_files()
        models, code = speech_models(self.language()), self.study.plan.language
        if code != ENGLISH.code and code not in language_files_by_code():
            raise Unavailable(f"Its language's file, languages/{code}.po, is missing. Restore it.")
        for name, fingerprint in self.study.fingerprints.items():
            if not models.has(name):
                raise Unavailable(f"Its {name} model is missing. {models.advice(name)}")
            if not models.matches(name, fingerprint):
                advice = f" {models.advice(name)}" if models.lacking(name) else ""
                raise Unavailable(
                    f"The installed {name} model is not the one that it began with.{advice}"
                )

    def domain(self) -> Domain:
        return self._component("domain", Domain.from_bytes)

    def table(self) -> Domain | None:
        """Its domain, unless it has scenarios instead."""
        return None if self.study.plan.has_scenarios else self.domain()

    def scenarios(self) -> Scenarios:
        return self._component("scenarios", Scenarios.from_bytes)

    def world(self) -> WorldData | None:
        has_one = "world" in self.study.components
        return self._component("world", WorldData.from_bytes) if has_one else None

    def language(self) -> Language:
        """What it says, and its word lists. Its pages follow the language's file as that is now."""
        has_one = "language" in self.study.components
        return self._component("language", Language.from_bytes) if has_one else ENGLISH

    def greeting(self) -> str:
        if domain := self.table():
            return greeting(domain).text
        return self.study.plan.greeting or self.language().phrases.greeting

    def search(self) -> SearchTool:
        return _search(self.study.components["domain"])

    def vocabulary(self) -> Vocabulary:
        return self._component("vocabulary", Vocabulary.from_bytes)

    def understanding(self) -> Understanding:
        digests = self.study.components
        parts = (digests["domain"], digests["understanding"], digests.get("network", ""))
        with LOADING:
            return _understanding(*parts, self.study.fingerprints.get("encoder", ""))

    def trained_models(self, arm: StudyArm | None = None) -> TrainedModels:
        digests = self.study.components | (arm.components if arm else {})
        return _trained_models(tuple(digests[name] for name in NAMES))

    def recogniser(self, name: str, purpose: str = "calls") -> Recogniser:
        """Each purpose has a copy of its own, and so never waits for another."""
        vocabulary = self.study.components["vocabulary"]
        return _recogniser(
            name, self.study.fingerprints[name], vocabulary, self.language(), purpose
        )

    def resources(self, arm: StudyArm) -> Resources:
        return Resources(
            self.understanding,
            lambda: self._component("understanding", Fitted.from_bytes).tracker,
            lambda: self.trained_models(arm),
            self.recogniser,
            speech_models(language := self.language()).voice,
            language,
        )

    def starting_policy(self, arm: StudyArm) -> SavedPolicy | None:
        digest = arm.components.get("starting_policy")
        return parsed(digest, SavedPolicy.from_bytes) if digest else None

    def _component(self, kind: str, parse: Callable[[bytes], _Part]) -> _Part:
        if kind not in self.study.components:
            raise Unavailable(f"The study '{self.study}' has no {kind}.")
        return parsed(self.study.components[kind], parse)


@lru_cache(maxsize=16)
def _understanding(domain: str, fitted: str, network: str, encoder: str) -> Understanding:
    """A study from before there was a network has the shipped one, by way of behaviour versions."""
    whole = Understanding(
        parsed(domain, Domain.from_bytes),
        parsed(fitted, Fitted.from_bytes),
        parsed(network, Network.from_bytes) if network else shipped_network(),
        speech_models().encoder_folder() if encoder else None,
    )
    whole.warm_up()
    return whole


@lru_cache(maxsize=16)
def _search(domain: str) -> SearchTool:
    return SearchTool(parsed(domain, Domain.from_bytes))


@lru_cache(maxsize=8)
def _recogniser(
    name: str, fingerprint: str, vocabulary: str, language: Language, purpose: str
) -> Recogniser:
    words = parsed(vocabulary, Vocabulary.from_bytes)
    return speech_models(language).recogniser(name, words, fingerprint)


@lru_cache(maxsize=16)
def _trained_models(digests: tuple[str, ...]) -> TrainedModels:
    return TrainedModels(lambda name: parsed(digests[NAMES.index(name)], bytes))


def check_packages(arm: StudyArm) -> None:
    for kind, part in arm.parts.items():
        _check_package(kind, part)


def _check_package(kind: str, part: dict[str, Any]) -> None:
    """Callroom's own parts go by the behaviour version instead."""
    wanted = (part["package"], part["version"])
    try:
        found = registered(kind, part["name"])
    except InputError:
        found = None
    if not found or (found.is_outside and (found.package, found.version) != wanted):
        state = f"is now from {found.package} {found.version}" if found else "is not installed"
        raise Unavailable(
            f"Its {kind} '{part['name']}' {state}. Install {' '.join(wanted)}, and restart."
        )
