"""What a microphone has lately picked up apart from the caller."""

from collections import deque
from functools import cached_property

import numpy as np

from dialogue.speech.detector import FRAME_SECS
from dialogue.speech.levels import background_level

_MEMORY_FRAMES = round(8 / FRAME_SECS)
_RECENT_FRAMES = round(1.5 / FRAME_SECS)
# Less speech than this is a breath, or the caller's own mumble.
_VOICE_FRAMES = round(0.4 / FRAME_SECS)
# A caller who is still unheard by then may have moved away since their sound check.
_SOUND_CHECK_FRAMES = round(30 / FRAME_SECS)


class Room:
    def __init__(self) -> None:
        self._levels: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._voice_levels: deque[float] = deque(maxlen=_MEMORY_FRAMES)
        # Its level then, with any talk. None once the caller has taken a turn.
        self.in_sound_check: float | None = None
        self._frames = 0

    def note(self, level: float, voiced: bool) -> None:
        self._frames += 1
        if self._frames > _SOUND_CHECK_FRAMES:
            self.in_sound_check = None
        self._levels.append(level)
        self._voice_levels.append(level if voiced else -np.inf)
        for known in ("background", "other_voice"):
            vars(self).pop(known, None)

    @cached_property
    def background(self) -> float:
        return background_level(np.array(self._levels))

    @cached_property
    def other_voice(self) -> float:
        """How loud somebody else's speech gets. Minus infinity if there has been none."""
        levels = sorted(level for level in self._voice_levels if level > -np.inf)
        return levels[-3] if len(levels) >= _VOICE_FRAMES else -np.inf
