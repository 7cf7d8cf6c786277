"""When turns begin and end on real clips, in audio time. It is the same on any machine."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
from tqdm import tqdm

from benchmarks import real_turns
from benchmarks.real_turns import Clip, Scene, alone, over, talk
from callroom.lab.recordings import SpokenTurn, find_recogniser, play_into_call
from callroom.parts import catalogue
from dialogue.acts import VALUE_KINDS, Act, TextHypothesis
from dialogue.pipeline.system import DialogueSystem
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.listener import Listener, TurnSettings
from dialogue.speech.recogniser import Recogniser
from policy.baselines import HandWritten

_SENTENCES = ("orders", "accents", "spontaneous")
_DEFAULT = TurnSettings()
# As studies of release 0.2.0 pinned it.
_OPEN_WORDS = (
    "a an the and or but of to with serving serves about um uh er erm hmm i i'm i'd "
    "want need some their its what's maybe sorry well oh so"
)
_FIXED = TurnSettings(
    stop_secs=0.73, unfinished_words=tuple(_OPEN_WORDS.split()), judges_completeness=False
)
_HASTY = TurnSettings(quick_secs=0.2, stop_secs=0.6)
_IN_TIME_SECS = 1.5
_OTHER_VOICE_DB = 20

Figures = dict[str, object]


def run(seed: int) -> Figures:
    clips, rng = real_turns.real_clips(held_out=True), np.random.default_rng(seed)
    calls = _Calls()
    return {
        "clips": len(clips),
        "default": _waits(clips, calls.ends(clips, _DEFAULT)),
        "fixed_wait": _waits(clips, calls.ends(clips, _FIXED)),
        "pipecat": _pipecat(clips),
        "hasty": _waits(clips, calls.ends(clips, _HASTY)),
        "one_turn_in_time": _in_rooms(calls, clips, rng),
        "orders_that_gain_a_value_from_requests_behind": _from_the_background(calls, clips, rng),
    }


class _Remembering:
    """A recogniser that hears the same audio only once, however many settings are tried."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._stream = recogniser.stream()
        self._results: dict[bytes, tuple[tuple[TextHypothesis, ...], float | None]] = {}
        self.reset()

    def stream(self) -> "_Remembering":
        return self

    def accept(self, samples: np.ndarray) -> None:
        self._stream.accept(samples)
        self._digest.update(samples.tobytes())

    def partial(self) -> str:
        return self._stream.partial()

    def result(self) -> tuple[TextHypothesis, ...]:
        if (key := self._digest.digest()) not in self._results:
            self._results[key] = self._stream.result(), self._stream.finished()
        return self._results[key][0]

    def finished(self) -> float | None:
        return self._results[self._digest.digest()][1]

    def reset(self) -> None:
        self._stream.reset()
        self._digest = hashlib.sha256()


class _Calls:
    def __init__(self) -> None:
        domain = catalogue.find_domain(catalogue.DEFAULT_DOMAIN)
        self._recogniser = _Remembering(find_recogniser(None, domain))
        self._system = DialogueSystem(domain, catalogue.find_understanding(domain), HandWritten())

    def turns(self, samples: np.ndarray, settings: TurnSettings = _DEFAULT) -> list[SpokenTurn]:
        listener = Listener(self._recogniser, settings)
        return list(play_into_call(samples, listener, self._system))

    def ends(self, clips: Sequence[Clip], settings: TurnSettings) -> list[list[float]]:
        return [
            [turn.decided_secs for turn in self.turns(clip.samples, settings)]
            for clip in tqdm(clips, unit="clip", leave=False, disable=None)
        ]

    def in_time(self, scene: Scene) -> bool:
        turns = self.turns(scene.samples)
        return len(turns) == 1 and 0 < turns[0].decided_secs - scene.end_secs <= _IN_TIME_SECS

    def values(self, samples: np.ndarray) -> set[Act]:
        acts = (a for t in self.turns(samples) for a in t.answer.exchange.situation.caller_acts)
        return {act for act in acts if act.kind in VALUE_KINDS}


def _waits(clips: Sequence[Clip], ends: Sequence[list[float]]) -> Figures:
    figures: Figures = {}
    for kind in dict.fromkeys(clip.kind for clip in clips):
        waits = _first_waits(clips, ends, (kind,))
        whole = waits[waits > 0]
        figures[kind] = (
            f"median {np.median(whole):.2f} s, 90th percentile {np.percentile(whole, 90):.2f} s, "
            f"cut short or missed {_share(waits <= 0)}"
        )
    return figures | {"cut_short_or_missed": _share(_first_waits(clips, ends, _SENTENCES) <= 0)}


def _first_waits(
    clips: Sequence[Clip], ends: Sequence[list[float]], kinds: Sequence[str]
) -> np.ndarray:
    """From the end of speech to the end of the first turn. Negative if cut short or missed."""
    return np.array(
        [
            own[0] - clip.end / SAMPLE_RATE if own else -1
            for clip, own in zip(clips, ends, strict=True)
            if clip.kind in kinds
        ]
    )


def _pipecat(clips: Sequence[Clip]) -> Figures:
    if not find_spec("pipecat"):
        return {"skipped": "Install the `pipecat` extra."}
    from benchmarks.pipecat_turns import turn_ends

    ends = turn_ends([clip.samples for clip in clips])
    return {"version": version("pipecat-ai")} | _waits(clips, ends)


def _in_rooms(calls: _Calls, clips: list[Clip], rng: np.random.Generator) -> Figures:
    """Exactly one turn, which ends within 1.5 s after the caller does."""
    noise, some = real_turns.restaurant_noise(), clips[::3]
    company = [calls.in_time(over(c, talk(clips, c, rng), _OTHER_VOICE_DB)) for c in clips]
    noisy = [over(clip, np.roll(noise, rng.integers(len(noise))), 10) for clip in some]
    return {
        "alone": _share([calls.in_time(alone(clip)) for clip in clips]),
        "other_voice_20_db_down": _share(company),
        "restaurant_10_db_down": _share([calls.in_time(scene) for scene in noisy]),
    }


def _from_the_background(calls: _Calls, clips: list[Clip], rng: np.random.Generator) -> str:
    orders = [clip for clip in clips if clip.kind == "orders"]
    requests = [real_turns.real_clip(f"requests/{number}.flac") for number in range(1, 6)]
    gained = []
    for clip in orders:
        scene = over(clip, talk(requests, clip, rng), _OTHER_VOICE_DB)
        gained.append(bool(calls.values(scene.samples) - calls.values(clip.samples)))
    return _share(gained)


def _share(flags: Sequence[bool] | np.ndarray) -> str:
    return f"{sum(flags)} of {len(flags)} ({np.mean(flags):.1%})"
