"""Finding the caller's turns in a stream of audio, and recognising each while awaiting its end."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import model_validator

from dialogue.acts import Act, Acts, TextHypothesis, top_text
from dialogue.errors import InputError
from dialogue.languages.language import Language
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.completeness import Pause
from dialogue.speech.detector import FRAME, FRAME_SECS, SILENCE, SPEECH, VoiceDetector, frames_of
from dialogue.speech.last_words import chance_of_ending
from dialogue.speech.levels import level_of
from dialogue.speech.recogniser import Recogniser
from dialogue.speech.room import Room
from dialogue.speech.utterance import LEAD_IN_FRAMES, Frame, Utterance

_ONSET_FRAMES = 3
_MARGIN_FRAMES = 12
# Speech that is not yet the caller's is kept this long, in case it grows into a turn.
_DOUBT_FRAMES = 45
# Few callers are this faint. Until one has been heard, a louder voice may be yet to come.
_FAINT_DBFS, _FAINT_SECS = -35, 1.3
# The wait while a fainter voice goes on, which may be the caller's or may go on for ever.
_MURMUR_SECS = 1.05
# A fixed wait counts from the last speech of any level, unless that goes on longer than this.
_TRAILING_SECS = 0.4
_FILLERS = ("um", "uh", "er", "erm", "hmm", "and", "or", "but", "maybe", "oh", "serving", "serves")


@dataclass(frozen=True)
class TurnSettings:
    # After this much quiet the turn is recognised, in case it is over.
    pause_secs: float = 0.15
    # It is over after this much if it is plainly complete,
    quick_secs: float = 0.38
    # after up to this much if that is in doubt,
    stop_secs: float = 1.1
    # and after this much if the caller is thinking, as these last words always show.
    thinking_secs: float = 2.0
    unfinished_words: tuple[str, ...] = _FILLERS
    max_secs: float = 25.0
    # Without it the wait is always `stop_secs`, and only `unfinished_words` show thinking.
    judges_completeness: bool = True

    @staticmethod
    def usual_in(language: Language) -> "TurnSettings":
        """The signs that a turn is complete were found in English, so others have a fixed wait."""
        if language.is_english:
            return TurnSettings()
        words = tuple(each.lower() for each in language.words.unfinished)
        return TurnSettings(unfinished_words=words, judges_completeness=False)

    @model_validator(mode="before")
    @classmethod
    def _keep_a_fixed_wait(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """A study that did not pin this choice was made with a fixed wait."""
        return {"judges_completeness": False} | stored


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
    # How long the caller had been quiet when the turn was declared over.
    quiet_secs: float
    ran_to_limit: bool
    # Of the caller's speech in this turn, and of their room, in dBFS.
    level: float
    background: float


@dataclass(frozen=True)
class Dropped:
    """What had started was the room's sound, and no turn."""


Event = Started | Paused | Ended | Dropped


class Listener:
    def __init__(
        self, recogniser: Recogniser, settings: TurnSettings, caller_level: float | None = None
    ) -> None:
        # Of the caller's speech, in dBFS: from the sound check at first, then from their turns.
        self.caller_level = caller_level
        self._stream, self._settings = recogniser.stream(), settings
        self._room = Room()
        self._asked: Acts = ()
        # No caller should wait for its counts to load.
        chance_of_ending("")
        self.reset()

    def reset(self) -> None:
        """Forget the turn in progress."""
        self._detector = VoiceDetector()
        self._leftover = np.zeros(0, dtype=np.float32)
        self._lead_in: deque[Frame] = deque(maxlen=LEAD_IN_FRAMES)
        self._voiced_frames = 0
        self._forget_utterance()

    def after_sound_check(self, caller_level: float, room_level: float) -> None:
        """Until the caller's first turn, only speech much like that of the check is theirs."""
        self.caller_level, self._room.in_sound_check = caller_level, room_level
        self._forget_utterance()

    def expect(self, system_acts: Iterable[Act]) -> None:
        """Note what the system has just said. It outlasts `reset`."""
        self._asked = tuple(system_acts)

    def resume(self, samples: np.ndarray) -> None:
        """Put an ended turn's samples back, before the turn in progress or as the start of one."""
        detector = VoiceDetector()
        detected = [(each, detector.probability(each)) for each in frames_of(samples)]
        earlier = [Frame(each, level_of(each), p, p > SILENCE) for each, p in detected]
        frames = [*earlier, *(self._utterance.frames or self._lead_in)]
        self._forget_utterance()
        self._lead_in.clear()
        self._utterance.extend(frames)
        self.in_turn, self._resumed_at = True, len(frames)

    def partial(self) -> str:
        return self._stream.partial()

    def hear(self, samples: np.ndarray) -> Iterator[Event]:
        """Audio that follows the end of a turn in the same piece is dropped."""
        samples = np.concatenate([self._leftover, samples])
        whole = len(samples) - len(samples) % FRAME
        self._leftover = samples[whole:]
        for each in frames_of(samples[:whole]):
            least = SILENCE if self._voiced_frames >= _ONSET_FRAMES else SPEECH
            probability = self._detector.probability(each)
            frame = Frame(each, level_of(each), probability, probability > least)
            self._voiced_frames = self._voiced_frames + 1 if frame.voiced else 0
            event = self._during(frame) if self.in_turn else self._before(frame)
            if event:
                yield event
            if isinstance(event, Ended):
                return

    def finish(self) -> Ended:
        """End the turn in progress now."""
        utterance, known = self._utterance, self.caller_level
        ended = Ended(
            self._recognise(),
            np.concatenate([frame.samples for frame in utterance.frames]),
            utterance.quiet_frames * FRAME_SECS,
            self._is_at_limit(),
            utterance.level,
            utterance.background,
        )
        # Half way, so that one shout or one mumble does not shut the caller out or the room in.
        self.caller_level = utterance.level if known is None else (known + utterance.level) / 2
        for frame in utterance.frames[len(utterance.frames) - utterance.quiet_frames :]:
            self._room.note(frame.level, frame.voiced)
        self.reset()
        return ended

    def _forget_utterance(self) -> None:
        self._utterance = Utterance(self._room, self.caller_level)
        self.in_turn, self._resumed_at = False, 0
        self._recognise_afresh()

    def _recognise_afresh(self) -> None:
        self._stream.reset()
        self._given = 0
        self._heard: tuple[TextHypothesis, ...] | None = None
        self._finished: float | None = None

    def _before(self, frame: Frame) -> Event | None:
        utterance = self._utterance
        if utterance.frames:
            utterance.extend([frame])
        else:
            if len(self._lead_in) == self._lead_in.maxlen:
                self._room.note(self._lead_in[0].level, self._lead_in[0].voiced)
            self._lead_in.append(frame)
            if self._voiced_frames < _ONSET_FRAMES:
                return None
            self._utterance = utterance = Utterance(self._room, self.caller_level)
            utterance.extend(list(self._lead_in))
            self._lead_in.clear()
        if utterance.quiet_frames < LEAD_IN_FRAMES and utterance.is_callers:
            self.in_turn = True
            return Started()
        if any(each.voiced for each in utterance.frames[-LEAD_IN_FRAMES:]):
            utterance.drop(max(0, len(utterance.frames) - _DOUBT_FRAMES))
        else:
            self._lead_in.extend(utterance.frames[-LEAD_IN_FRAMES:])
            utterance.drop(len(utterance.frames) - LEAD_IN_FRAMES)
            self._forget_utterance()
        return None

    def _during(self, frame: Frame) -> Event | None:
        utterance = self._utterance
        utterance.extend([frame])
        if not self._resumed_at and (foreign := utterance.foreign_frames):
            utterance.drop(foreign)
            self._recognise_afresh()
        quiet_frames = min(utterance.quiet_frames, len(utterance.frames) - self._resumed_at)
        quiet_secs = quiet_frames * FRAME_SECS
        if self._is_at_limit():
            return self._end()
        if quiet_secs < self._settings.pause_secs:
            self._heard = None
            self._pass_on()
            return None
        if self._heard is None:
            return Paused(self._recognise())
        return self._end() if quiet_secs >= self._wait_secs() else None

    def _is_at_limit(self) -> bool:
        return len(self._utterance.frames) * FRAME_SECS >= self._settings.max_secs

    def _end(self) -> Ended | Dropped:
        if self._resumed_at or self._utterance.is_callers:
            self._room.in_sound_check = None
            return self.finish()
        self._utterance.drop(len(self._utterance.frames))
        self._forget_utterance()
        return Dropped()

    def _wait_secs(self) -> float:
        settings, utterance = self._settings, self._utterance
        text = top_text(self._heard)
        if text.rpartition(" ")[2] in settings.unfinished_words:
            return settings.thinking_secs
        if not settings.judges_completeness:
            return settings.stop_secs + min(utterance.trailing_secs, _TRAILING_SECS)
        pause = Pause(
            text,
            self._finished,
            utterance.speech_secs,
            utterance.longest_pause_secs,
            self._asked,
        )
        if pause.breaks_off:
            wait = settings.thinking_secs
        elif pause.confirms:
            wait = settings.pause_secs
        else:
            # Most fluent turns leave a slight doubt, which should cost them little.
            share = pause.doubt**1.5
            wait = settings.quick_secs + share * (settings.stop_secs - settings.quick_secs)
        if utterance.has_company:
            # The longer the turn stays open, the likelier the other voice is to get into it.
            return _MURMUR_SECS if utterance.is_murmuring else min(wait, _MURMUR_SECS)
        if self.caller_level is None and utterance.level < _FAINT_DBFS:
            return max(wait, _FAINT_SECS)
        return max(wait, _MURMUR_SECS) if utterance.is_murmuring else wait

    def _pass_on(self) -> None:
        if new := self._utterance.own_samples(self._given):
            self._stream.accept(np.concatenate(new))
        self._given = len(self._utterance.frames)

    def _recognise(self) -> tuple[TextHypothesis, ...]:
        if self._heard is None:
            self._pass_on()
            self._heard, self._finished = self._stream.result(), self._stream.finished()
        return self._heard


def transcribe(recogniser: Recogniser, samples: np.ndarray) -> tuple[TextHypothesis, ...]:
    """A recording as one turn. Empty where nobody speaks, as recognisers make words of noise."""
    detector = VoiceDetector()
    padded = np.pad(samples, (4 * FRAME, -len(samples) % FRAME + 8 * FRAME))
    frames = padded.reshape(-1, FRAME)
    loud = np.array([detector.probability(frame) > SPEECH for frame in frames])
    onsets = np.flatnonzero(np.convolve(loud, np.ones(_ONSET_FRAMES), "same") == _ONSET_FRAMES)
    if not len(onsets):
        return ()
    # Long silences are cut out, at the ends and within.
    near_speech = np.convolve(loud, np.ones(2 * _MARGIN_FRAMES))[_MARGIN_FRAMES:][: len(frames)]
    speech = frames[near_speech > 0].ravel()
    if len(speech) > 30 * SAMPLE_RATE:
        raise InputError("The recording holds more than 30 seconds of speech, the most in a turn.")
    stream = recogniser.stream()
    stream.accept(speech)
    return stream.result()
