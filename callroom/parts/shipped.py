"""What the shipped entry points name, where a part is made from trained files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from callroom.parts import catalogue
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.tracker import Tracker
from dialogue.pipeline.understanding.model import Understanding
from dialogue.speech.models import AnyVoice
from dialogue.speech.recogniser import Recogniser
from dialogue.speech.vocabulary import Vocabulary
from reward.arm import Arm
from reward.arms import make_arm
from reward.trained_models import TrainedModels

BROWSER_VOICE = "browser"


@dataclass(frozen=True)
class Resources:
    """The trained files that a study pins; or outside one, those that are installed."""

    understanding: Callable[[], Understanding]
    tracker: Callable[[], Tracker]
    networks: Callable[[], TrainedModels]
    recogniser: Callable[[str], Recogniser]
    voice: Callable[[str], AnyVoice]
    language: Language = ENGLISH

    @staticmethod
    def installed(
        domain: Domain | None, networks: TrainedModels | None = None, language: Language = ENGLISH
    ) -> "Resources":
        def recogniser(name: str) -> Recogniser:
            from dialogue.pipeline.understanding.vocabulary import vocabulary_of

            vocabulary = vocabulary_of(domain) if domain else Vocabulary((), ())
            return catalogue.speech_models(language).recogniser(name, vocabulary)

        def table() -> Domain:
            if not domain:
                raise InputError("This part needs a domain's table, and scenarios have none.")
            return domain

        return Resources(
            cache(lambda: catalogue.find_understanding(table())),
            cache(lambda: catalogue.find_tracker(table())),
            lambda: networks or catalogue.trained_models(),
            recogniser,
            catalogue.speech_models(language).voice,
            language,
        )


class _ByName:
    """Each attribute makes the part of that name."""

    def __init__(self, make: Callable[[str, Resources], object]) -> None:
        self._make = make

    def __getattr__(self, name: str) -> Callable[[Domain, Resources], object]:
        return lambda domain, resources: self._make(name, resources)


def _reward(name: str, resources: Resources) -> Arm:
    return make_arm(name, resources.networks())


rewards = _ByName(_reward)
recognisers = _ByName(lambda name, resources: resources.recogniser(name))
voices = _ByName(lambda name, resources: resources.voice(name.replace("_", "-")))


def standard_decoder(domain: Domain, resources: Resources) -> Understanding:
    return resources.understanding()


def bayesian_tracker(domain: Domain, resources: Resources) -> Tracker:
    return resources.tracker()


def focus_tracker(domain: Domain) -> Tracker:
    """DSTC2's baseline."""
    return Tracker()
