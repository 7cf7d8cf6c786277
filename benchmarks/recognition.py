"""What each installed recogniser makes of real clips, and what the system then believes."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tqdm import tqdm

from callroom.lab.corpora import corpus_file
from callroom.parts import catalogue
from dialogue.acts import Act, top_acts, top_text
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.audio import read_audio
from dialogue.speech.listener import transcribe
from dialogue.speech.models import RECOGNISERS
from dialogue.speech.recogniser import Recogniser
from dialogue.speech.word_errors import word_error_rate
from policy.baselines import HandWritten

_KINDS = ("words", "orders", "accents", "requests")
_ACT_OF = {"yes": "affirm", "no": "negate", "repeat": "repeat", "help": "help"}


@dataclass(frozen=True)
class Recording:
    file: str
    # Empty for the orders, which have no transcript.
    text: str

    @property
    def kind(self) -> str:
        return self.file.partition("/")[0]


@dataclass(frozen=True)
class ClipResult:
    recording: Recording
    heard: str
    acts: tuple[Act, ...]
    sets_goal: bool

    @property
    def has_right_act(self) -> bool:
        return self.acts == (Act(_ACT_OF[self.recording.text]),)


NOISE = Recording("noise/restaurant.wav", "")


def run(seed: int) -> dict[str, object]:
    clips, models = recordings(), catalogue.speech_models()
    domain = catalogue.find_domain(catalogue.DEFAULT_DOMAIN)
    system = DialogueSystem(domain, catalogue.find_understanding(domain), HandWritten())
    return {
        name: _measure(models.recogniser(name, vocabulary_of(domain)), system, clips)
        for name in filter(models.has, RECOGNISERS)
    }


def recordings() -> list[Recording]:
    lines = corpus_file("voices/index.jsonl").read_text(encoding="utf-8").splitlines()
    found = (Recording(each["file"], each.get("text", "")) for each in map(json.loads, lines))
    return [each for each in found if each.kind in _KINDS]


def outcome(recogniser: Recogniser, system: DialogueSystem, recording: Recording) -> ClipResult:
    """As the first turn of a call."""
    samples = read_audio(corpus_file(f"voices/{recording.file}"))
    heard = transcribe(recogniser, samples)
    state = State()
    acts = top_acts(system.understanding.decode(heard, state.system_acts))
    wishes = system.answer(state, heard).exchange.state.belief.likeliest_wishes()
    return ClipResult(recording, top_text(heard), acts, bool(wishes))


def _measure(
    recogniser: Recogniser, system: DialogueSystem, clips: Iterable[Recording]
) -> dict[str, object]:
    progress = tqdm(clips, unit="clip", leave=False, disable=None)
    outcomes = [outcome(recogniser, system, each) for each in progress]

    def count(kind: str, holds: Callable[[ClipResult], bool]) -> str:
        return f"{sum(map(holds, _of(kind, outcomes)))} of {len(_of(kind, outcomes))}"

    return {
        "word_error_rate_on_requests": _word_errors(_of("requests", outcomes)),
        "word_error_rate_on_accents": _word_errors(_of("accents", outcomes)),
        "orders_that_set_a_goal": count("orders", lambda each: each.sets_goal),
        "words_with_the_right_act": count("words", lambda each: each.has_right_act),
        "words_from_noise": len(outcome(recogniser, system, NOISE).heard.split()),
    }


def _of(kind: str, outcomes: list[ClipResult]) -> list[ClipResult]:
    return [each for each in outcomes if each.recording.kind == kind]


def _word_errors(outcomes: list[ClipResult]) -> float:
    return round(word_error_rate([(each.recording.text, each.heard) for each in outcomes]), 3)
