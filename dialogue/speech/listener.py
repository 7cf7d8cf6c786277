"""Finding turns in a stream of audio, and recognising each while waiting for its end."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dialogue.acts import TextHypothesis
from dialogue.errors import InputError
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.detector import FRAME, FRAME_SECS, VoiceDetector
from dialogue.speech.recogniser import Recogniser

_SPEECH, _SILENCE = 0.5, 0.35
_ONSET_FRAMES = 3
_LEAD_IN_FRAMES = 12
_UNFINISHED = (
    "a an the and or but of to with serving serves about um uh er erm hmm i i'm i'd "
    "want need some their its what's maybe sorry well oh so"
)


@dataclass(frozen=True)
class TurnSettings:
    # After this much silence the turn is recognised, in case it is over.
    pause_secs: float = 0.15
    # After this much, it is over,
    stop_secs: float = 0.73
    # unless its last word shows that the caller is thinking.
    thinking_secs: float = 2.0
    unfinished_words: tuple[str, ...] = tuple(_UNFINISHED.split())
    max_secs: float = 25.0


@dataclass(frozen=True)
class Started:
    """The caller has begun to speak."""


@dataclass(frozen=True)
class Paused:
    """The turn may be over. If so, `Ended` will bring these same hypotheses."""

    heard: tuple[TextHypothesis, ...]


@dataclass(frozen=True)
class Ended:
    heard: tuple[TextHypothesis, ...]
    samples: np.ndarray


Event = Started | Paused | Ended


class Listener:
    def __init__(self, recogniser: Recogniser, settings: TurnSettings) -> None:
        self._stream, self._settings = recogniser.stream(), settings
        self.reset()

    def reset(self) -> None:
        """Forget the turn in progress."""
        self._stream.reset()
        self._detector = VoiceDetector()
        self._leftover = np.zeros(0, dtype=np.float32)
        self._lead_in: deque[np.ndarray] = deque(maxlen=_LEAD_IN_FRAMES)
        self._frames: list[np.ndarray] = []
        self._given = 0
        self._loud = self._quiet = 0
        self._heard: tuple[TextHypothesis, ...] | None = None

    @property
    def in_turn(self) -> bool:
        return bool(self._frames)

    def partial(self) -> str:
        return self._stream.partial()

    def hear(self, samples: np.ndarray) -> Iterator[Event]:
        """Audio that follows the end of a turn in the same piece is dropped."""
        samples = np.concatenate([self._leftover, samples])
        whole = len(samples) - len(samples) % FRAME
        self._leftover = samples[whole:]
        for frame in samples[:whole].reshape(-1, FRAME):
            probability = self._detector.probability(frame)
            event = (self._during if self._frames else self._before)(frame, probability)
            if event:
                yield event
            if isinstance(event, Ended):
                return

    def finish(self) -> Ended:
        """End the turn in progress now."""
        ended = Ended(self._recognise(), np.concatenate(self._frames))
        self.reset()
        return ended

    def _before(self, frame: np.ndarray, probability: float) -> Event | None:
        self._lead_in.append(frame)
        self._loud = self._loud + 1 if probability > _SPEECH else 0
        if self._loud < _ONSET_FRAMES:
            return None
        self._frames = list(self._lead_in)
        return Started()

    def _during(self, frame: np.ndarray, probability: float) -> Event | None:
        settings = self._settings
        self._frames.append(frame)
        if probability > (_SPEECH if self._quiet else _SILENCE):
            self._quiet, self._heard = 0, None
        else:
            self._quiet += 1
        quiet_secs = self._quiet * FRAME_SECS
        if len(self._frames) * FRAME_SECS >= settings.max_secs:
            return self.finish()
        if self._heard is None:
            self._pass_on()
            return Paused(self._recognise()) if quiet_secs >= settings.pause_secs else None
        last_word = self._heard[0].text.rpartition(" ")[2] if self._heard else ""
        thinking = last_word in settings.unfinished_words
        if quiet_secs >= (settings.thinking_secs if thinking else settings.stop_secs):
            return self.finish()
        return None

    def _pass_on(self) -> None:
        if self._given < len(self._frames):
            self._stream.accept(np.concatenate(self._frames[self._given :]))
            self._given = len(self._frames)

    def _recognise(self) -> tuple[TextHypothesis, ...]:
        if self._heard is None:
            self._pass_on()
            self._heard = self._stream.result()
        return self._heard


def transcribe(recogniser: Recogniser, samples: np.ndarray) -> tuple[TextHypothesis, ...]:
    """A recording as one turn. Empty where nobody speaks, as recognisers make words of noise."""
    detector = VoiceDetector()
    padded = np.pad(samples, (4 * FRAME, -len(samples) % FRAME + 8 * FRAME))
    frames = padded.reshape(-1, FRAME)
    loud = np.array([detector.probability(frame) > _SPEECH for frame in frames])
    onsets = np.flatnonzero(np.convolve(loud, np.ones(_ONSET_FRAMES), "same") == _ONSET_FRAMES)
    if not len(onsets):
        return ()
    # Long silences are cut out, at the ends and within.
    near_speech = np.convolve(loud, np.ones(2 * _LEAD_IN_FRAMES))[_LEAD_IN_FRAMES:][: len(frames)]
    speech = frames[near_speech > 0].ravel()
    if len(speech) > 30 * SAMPLE_RATE:
        raise InputError("The recording holds more than 30 seconds of speech, the most in a turn.")
    stream = recogniser.stream()
    stream.accept(speech)
    return stream.result()
