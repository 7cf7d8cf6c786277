"""A stretch of audio that holds speech, and which of its frames are the loudest voice's."""

from dataclasses import dataclass

import numpy as np

from dialogue.speech.detector import FRAME_SECS
from dialogue.speech.levels import SILENT_DB, background_level, speech_level
from dialogue.speech.room import Room

LEAD_IN_FRAMES = 13
# A syllable is the voice's own if it comes this near to the voice's level: in a quiet room, and
# where there is noise or another voice.
_WIDEST_DB, _NARROWEST_DB = 11, 6
_ABOVE_NOISE_DB = 5
# After such a syllable, the voice may fade this long and this far.
_FADE_FRAMES, _FADE_DB = 9, 25
# Another voice matters if its peaks come this near.
_COMPANY_DB = 24
# A cough or a shout must not make the rest of a known caller's speech seem somebody else's.
_RISE_DB = 6
# Speech within the first of these of the caller's level is theirs at once. Within the second, it
# is the caller leaning back, if it keeps that up and is louder than the other voices get.
_SAME_DB, _LEANING_DB, _LEANING_SECS = 8, 14, 0.25
# A caller who has not spoken since their sound check has had less time to lean back.
_LEANING_AT_FIRST_DB = 11.5
# Speech stands out from the room, or the detector is surer of it than it gets of a crowd's babble.
_ABOVE_ROOM_DB, _CLEAR, _CLEAR_FRAMES = 10, 0.9, 5


@dataclass(frozen=True)
class Frame:
    samples: np.ndarray
    level: float
    # Of speech, by the detector.
    probability: float
    voiced: bool


class Utterance:
    def __init__(self, room: Room, caller_level: float | None) -> None:
        self._room, self._caller_level = room, caller_level
        self.frames: list[Frame] = []
        # Of the loudest voice, in dBFS.
        self.level = SILENT_DB
        self._levels = np.zeros(0)
        self._voiced = self._clear = self._speaking = np.zeros(0, dtype=bool)

    def extend(self, frames: list[Frame]) -> None:
        self.frames += frames
        self._levels = np.append(self._levels, [frame.level for frame in frames])
        self._voiced = np.append(self._voiced, [frame.voiced for frame in frames])
        self._clear = np.append(self._clear, [frame.probability > _CLEAR for frame in frames])
        self._speaking = np.append(self._speaking, [False] * len(frames))
        if any(frame.voiced for frame in frames):
            self._mark()

    def drop(self, count: int) -> None:
        """The first frames turn out to be the room's."""
        for frame in self.frames[:count]:
            self._room.note(frame.level, frame.voiced)
        del self.frames[:count]
        self._levels, self._voiced = self._levels[count:], self._voiced[count:]
        self._clear, self._speaking = self._clear[count:], self._speaking[count:]

    @property
    def is_callers(self) -> bool:
        if self._clear.sum() < _CLEAR_FRAMES and self.level < self.background + _ABOVE_ROOM_DB:
            return False
        if self._caller_level is None or self.level > self._caller_level - _SAME_DB:
            return True
        least = max(self._caller_level - _LEANING_DB, self._room.other_voice + 3)
        if (checked := self._room.in_sound_check) is not None:
            least = max(least, self._caller_level - _LEANING_AT_FIRST_DB, checked + _ABOVE_ROOM_DB)
        return self.level > least and (self.speech_secs >= _LEANING_SECS or self.quiet_frames > 3)

    @property
    def has_company(self) -> bool:
        return self._room.other_voice > self.level - _COMPANY_DB

    @property
    def foreign_frames(self) -> int:
        """How many frames at the start came before this voice, and were much fainter."""
        first = int(self._speaking.argmax())
        if first <= LEAD_IN_FRAMES + 3:
            return 0
        count = first - LEAD_IN_FRAMES
        earlier = self._levels[:count][self._voiced[:count]]
        began_softly = len(earlier) and speech_level(earlier) > self.level - _LEANING_DB
        return 0 if began_softly and not self.has_company else count

    @property
    def speech_secs(self) -> float:
        return int(self._speaking.sum()) * FRAME_SECS

    @property
    def quiet_frames(self) -> int:
        """Since the voice was last heard."""
        return int(self._speaking[::-1].argmax()) if self._speaking.any() else len(self.frames)

    @property
    def trailing_secs(self) -> float:
        """For how much of that quiet the detector went on hearing speech, however faint."""
        return max(0, self.quiet_frames - int(self._voiced[::-1].argmax())) * FRAME_SECS

    @property
    def longest_pause_secs(self) -> float:
        """Of those after which the voice went on."""
        return int(np.diff(np.flatnonzero(self._speaking)).max(initial=1) - 1) * FRAME_SECS

    @property
    def is_murmuring(self) -> bool:
        """Whether fainter speech goes on: another voice, or this one turned away."""
        audible = self._voiced & (self._levels > self.level - _FADE_DB - 5)
        return int(audible[len(audible) - self.quiet_frames :].sum()) > 4

    @property
    def background(self) -> float:
        """The level of the room, before the voice or in its pauses."""
        return max(self._room.background, background_level(self._levels[~self._near_speech(3, 3)]))

    def own_samples(self, start: int) -> list[np.ndarray]:
        """The voice and its margins from that frame on, without the room in its pauses."""
        own = self._near_speech(LEAD_IN_FRAMES, 6)
        if not self.has_company:
            own |= self._voiced & (self._levels > self.level - _LEANING_DB - 4)
        return [self.frames[at].samples for at in range(start, len(own)) if own[at]]

    def _near_speech(self, before: int, after: int) -> np.ndarray:
        spread = np.convolve(self._speaking, np.ones(before + 1 + after))
        return spread[before : before + len(self.frames)] > 0

    def _mark(self) -> None:
        levels, voiced = self._levels, self._voiced
        self.level = speech_level(levels[voiced])
        level = min(self.level, (self._caller_level or 0) + _RISE_DB)
        background = self._room.background
        room = level if self.has_company else background + _ABOVE_NOISE_DB
        least = min(max(room, level - _WIDEST_DB), level - _NARROWEST_DB)
        # Over three frames, since a fainter voice's peaks are brief.
        power = np.convolve(10 ** (levels / 10), np.ones(3) / 3)[: len(levels)]
        own = voiced & (power > 10 ** (least / 10)) & (levels > least - 3)
        own &= self._clear | (levels > background + _ABOVE_ROOM_DB)
        fading = np.convolve(own, np.ones(1 + _FADE_FRAMES))[: len(levels)] > 0
        self._speaking = own | fading & voiced & (levels > level - _FADE_DB)
