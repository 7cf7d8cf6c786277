"""What a recogniser makes of real people's clips, and what the system then believes."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from callroom.lab.corpora import corpus_file
from dialogue.acts import Act, top_acts, top_text
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from dialogue.speech.audio import read_audio
from dialogue.speech.listener import transcribe
from dialogue.speech.recogniser import Recogniser
from dialogue.speech.word_errors import word_error_rate

_ACT_OF = {"yes": "affirm", "no": "negate", "repeat": "repeat", "help": "help"}


@dataclass(frozen=True)
class Recording:
    file: str
    # Empty for the orders, which have no transcript.
    text: str
    # No setting was chosen on this speaker.
    held_out: bool

    @property
    def kind(self) -> str:
        return self.file.partition("/")[0]


@dataclass(frozen=True)
class ClipResult:
    recording: Recording
    heard: str
    acts: tuple[Act, ...]
    sets_goal: bool
    cpu_secs: float

    @property
    def has_right_act(self) -> bool:
        return self.acts == (Act(_ACT_OF[self.recording.text]),)


NOISE = Recording("noise/restaurant.wav", "", held_out=False)


def recordings() -> list[Recording]:
    """Every second speaker of each kind is held out. The requests are too few for that."""
    lines = corpus_file("voices/index.jsonl").read_text(encoding="utf-8").splitlines()
    entries = [{"speaker": each["file"], "text": ""} | each for each in map(json.loads, lines)]
    found = []
    for kind in ("words", "orders", "accents", "requests"):
        own = [each for each in entries if each["file"].startswith(kind)]
        apart = sorted({each["speaker"] for each in own})[1::2] if kind != "requests" else []
        found += [Recording(each["file"], each["text"], each["speaker"] in apart) for each in own]
    return found


def outcome(recogniser: Recogniser, system: DialogueSystem, recording: Recording) -> ClipResult:
    """As the first turn of a call."""
    samples = read_audio(corpus_file(f"voices/{recording.file}"))
    start = time.process_time()
    heard = transcribe(recogniser, samples)
    cpu_secs = time.process_time() - start
    state = State()
    acts = top_acts(system.understanding.decode(heard, state.system_acts))
    wishes = system.answer(state, heard).exchange.state.belief.likeliest_wishes()
    return ClipResult(recording, top_text(heard), acts, bool(wishes), cpu_secs)


def measure(
    recogniser: Recogniser, system: DialogueSystem, clips: Iterable[Recording]
) -> dict[str, object]:
    progress = tqdm(clips, unit="clip", leave=False, disable=None)
    outcomes = [outcome(recogniser, system, each) for each in progress]
    requests = _of("requests", outcomes)
    return {
        "all": _figures(outcomes),
        "tuned_on": _figures([each for each in outcomes if not each.recording.held_out]),
        "held_out": _figures([each for each in outcomes if each.recording.held_out]),
        "word_error_rate_on_requests": _word_errors(requests),
        "words_from_noise": len(outcome(recogniser, system, NOISE).heard.split()),
        "median_cpu_secs": round(float(np.median([each.cpu_secs for each in outcomes])), 3),
    }


def _figures(outcomes: list[ClipResult]) -> dict[str, object]:
    def count(kind: str, holds: Callable[[ClipResult], bool]) -> str:
        return f"{sum(map(holds, _of(kind, outcomes)))} of {len(_of(kind, outcomes))}"

    return {
        "word_error_rate_on_accents": _word_errors(_of("accents", outcomes)),
        "accents_that_set_a_goal": count("accents", lambda each: each.sets_goal),
        "orders_that_set_a_goal": count("orders", lambda each: each.sets_goal),
        "words_with_the_right_act": count("words", lambda each: each.has_right_act),
    }


def _of(kind: str, outcomes: list[ClipResult]) -> list[ClipResult]:
    return [each for each in outcomes if each.recording.kind == kind]


def _word_errors(outcomes: list[ClipResult]) -> float:
    return round(word_error_rate([(each.recording.text, each.heard) for each in outcomes]), 3)
