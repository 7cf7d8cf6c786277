"""Whether the measures of turn-taking recover what a scripted system did.

The caller is real clips, cut to their speech. The system is synthetic speech, placed by the script.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import soxr
from scipy import signal

from benchmarks.real_turns import Clip, louder, real_clips, restaurant_noise
from benchmarks.recognition import recordings
from callroom.parts import catalogue
from dialogue.acts import TextHypothesis
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.audio import SAMPLE_RATE, resample
from dialogue.speech.levels import level_of
from dialogue.speech.models import AnyVoice
from dialogue.speech.recogniser import Recogniser, WholeTurnRecogniser
from dialogue.two_channels.measures import Event, events_in
from dialogue.two_channels.timeline import timeline_of

REPLIES = (
    "There are several places like that in the centre of town. Which price range would suit you?",
    "The Golden House serves Chinese food in the north. Would you like to have its phone number?",
    "I have found two that are open this evening, and both of them have tables outside.",
)
MOVES = ("plain", "yield", "no_yield", "talked_through", "stopped", "cut_in", "no_response")
_BACKCHANNELS = ("Uh-huh.", "Okay.", "Mm-hm.", "Right.")
_VOICE_DB, _TARGET_SECS = -24, 0.04
# A found event is the script's if it is of the same kind, and this near it.
_SAME_EVENT_SECS = 0.5
Channels = tuple[np.ndarray, np.ndarray]


@dataclass
class Script:
    """A call that is being put together."""

    caller: list[tuple[float, np.ndarray]] = field(default_factory=list)
    system: list[tuple[float, np.ndarray]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def channels(self) -> Channels:
        sounds = (*self.caller, *self.system)
        secs = 1 + max(start + len(sound) / SAMPLE_RATE for start, sound in sounds)
        both = np.zeros((2, round(secs * SAMPLE_RATE)), np.float32)
        for channel, own in zip(both, (self.caller, self.system), strict=True):
            for start, sound in own:
                channel[round(start * SAMPLE_RATE) :][: len(sound)] += sound
        return both[0], both[1]


def put(side: list[tuple[float, np.ndarray]], start: float, sound: np.ndarray) -> float:
    """It returns when the sound ends."""
    side.append((start, louder(sound, _VOICE_DB - level_of(sound))))
    return start + len(sound) / SAMPLE_RATE


def spoken(voice: AnyVoice, text: str) -> np.ndarray:
    """Without the silence around it."""
    samples = resample(voice.samples(text), voice.sample_rate)
    loud = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max())
    return samples[loud[0] : loud[-1]]


def scripted_call(
    moves: Sequence[str],
    sentence: Callable[[], np.ndarray],
    backchannel: Callable[[], np.ndarray],
    replies: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> Script:
    """Each move is one turn of the caller's, and what then happens in the system's reply."""
    script = Script()
    caller, system, events = script.caller, script.system, script.events

    def reply() -> np.ndarray:
        return replies[int(rng.integers(len(replies)))]

    def respond(end: float) -> float:
        events.append(Event("response", end, delay := rng.uniform(0.2, 1.8)))
        return end + delay

    now = put(system, 0.5, reply())
    for move in moves:
        start = now + rng.uniform(1.0, 1.5)
        end = put(caller, start, sentence())
        if move == "no_response":
            events.append(Event("no_response", end))
            end = put(caller, end + 3, sentence())
        if move == "cut_in":
            events.append(Event("cut_in", at := (start + end) / 2))
            now = max(end, put(system, at, np.concatenate([reply(), reply()])))
            continue
        begin = respond(end)
        at, stop_secs = begin + rng.uniform(1.0, 2.0), rng.uniform(0.15, 0.7)
        cut = reply()[: round((at + stop_secs - begin) * SAMPLE_RATE)]
        if move == "yield":
            events.append(Event("yield", at, stop_secs))
            put(system, begin, cut)
            now = put(system, respond(put(caller, at, sentence())), reply())
        elif move == "stopped":
            events.append(Event("stopped", at))
            put(system, begin, cut)
            now = put(system, at + stop_secs + rng.uniform(0.6, 1.6), reply())
            put(caller, at, backchannel())
        elif move in ("no_yield", "talked_through"):
            events.append(Event("no_yield" if move == "no_yield" else "talked_through", at))
            end = put(caller, at, sentence() if move == "no_yield" else backchannel())
            now = put(system, begin, np.concatenate([reply(), reply()]))
        else:
            now = put(system, begin, reply())
    return script


def _in_noise(caller: np.ndarray, system: np.ndarray) -> Channels:
    noise = np.resize(restaurant_noise(), len(caller))
    return caller + louder(noise, _VOICE_DB - 20 - level_of(noise)), system


def _by_telephone(caller: np.ndarray, system: np.ndarray) -> Channels:
    band = signal.butter(4, (300, 3400), "band", fs=8000, output="sos")
    narrow = signal.sosfilt(band, soxr.resample(np.stack([caller, system], 1), SAMPLE_RATE, 8000).T)
    both = soxr.resample(narrow.T.astype(np.float32), 8000, SAMPLE_RATE)
    return both[:, 0].copy(), both[:, 1].copy()


def _with_echo(caller: np.ndarray, system: np.ndarray) -> Channels:
    """As from a loudspeaker with no echo cancellation: 0.1 s late, 12 dB down, and ringing."""
    times = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    ring = np.random.default_rng(0).normal(size=len(times)) * 10 ** (-3 * times / 0.3)
    room = np.concatenate([np.zeros(SAMPLE_RATE // 10), [1], 0.5 * ring / np.linalg.norm(ring)])
    echo = signal.oaconvolve(system, room)[: len(caller)].astype(np.float32)
    return caller + louder(echo, -12), system


CONDITIONS: dict[str, Callable[[np.ndarray, np.ndarray], Channels]] = {
    "quiet": lambda caller, system: (caller, system),
    "restaurant_20_db_down": _in_noise,
    "telephone": _by_telephone,
    "loudspeaker": _with_echo,
}


def recovered(
    scripts: Sequence[Script], condition: str, recogniser: Recogniser
) -> dict[str, object]:
    counts, errors = Counter[str](), {"response": list[float](), "yield": list[float]()}
    for script in scripts:
        caller, system = CONDITIONS[condition](*script.channels())
        found = events_in(timeline_of(caller, system, recogniser))
        for true in script.events:
            near = (each for each in found if abs(each.at_secs - true.at_secs) < _SAME_EVENT_SECS)
            match = next((each for each in near if each.what == true.what), None)
            group = "responses" if "response" in true.what else "overlaps"
            counts.update({group: 1, f"{group}_found": bool(match)})
            if match:
                found.remove(match)
                if true.secs is not None and match.secs is not None:
                    errors[true.what].append(match.secs - true.secs)
            else:
                counts[f"missed_{true.what}"] += 1
        counts["false_events"] += len(found)
    times = {
        f"{what}_error_ms": {
            "mean": round(1000 * float(np.mean(own))),
            "median_size": round(1000 * float(np.median(np.abs(own)))),
            "share_within_40": round(float(np.mean(np.abs(own) <= _TARGET_SECS)), 2),
        }
        for what, own in errors.items()
    }
    return {**counts, **times}


class _ShortOnly(WholeTurnRecogniser):
    """No measure turns on the words of a long stretch, and they take most of the time."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser

    def recognise(self, samples: np.ndarray) -> Sequence[TextHypothesis]:
        if len(samples) > 2 * SAMPLE_RATE:
            return [TextHypothesis("some words", 1.0)]
        stream = self._recogniser.stream()
        stream.accept(samples)
        return stream.result()


def scripts_of(clips: Sequence[Clip], calls: int, seed: int) -> list[Script]:
    rng, models = np.random.default_rng(seed), catalogue.speech_models()
    replies = [spoken(models.voice(), each) for each in REPLIES]
    # Long enough to outlast a yield, and short enough to end within two replies.
    sentences = [each.speech for each in clips if 1.5 < len(each.speech) / SAMPLE_RATE < 5]
    yeses = {each.file for each in recordings() if each.text == "yes"}
    asides = [each.speech for each in clips if each.name in yeses]
    # The voice says each differently every time.
    asides += [spoken(models.voice(), each) for each in _BACKCHANNELS * 4]

    def any_of(sounds: list[np.ndarray]) -> Callable[[], np.ndarray]:
        return lambda: sounds[rng.integers(len(sounds))]

    sounds = (any_of(sentences), any_of(asides), replies)
    return [scripted_call(rng.permutation(MOVES).tolist(), *sounds, rng) for _ in range(calls)]


def run(seed: int) -> dict[str, object]:
    """On every second speaker. The settings were chosen on the others, and on the mock agent."""
    vocabulary = vocabulary_of(catalogue.find_domain("restaurants"))
    recogniser = catalogue.speech_models().recogniser("whisper", vocabulary)
    scripts = scripts_of(real_clips(held_out=True), 8, seed)
    began = time.process_time()
    secs = timeline_of(*scripts[0].channels(), recogniser).parts[-1].end
    cost = {"processor_secs_per_sec": round((time.process_time() - began) / secs, 3)}
    return cost | {name: recovered(scripts, name, _ShortOnly(recogniser)) for name in CONDITIONS}
