"""What to do while the caller says nothing: prompt them, doubt the microphone, or give up."""

from typing import Literal

import numpy as np

# A live microphone in a quiet room still peaks above this.
_DEAD_PEAK = 1e-4
_PROMPT_SECS = (10, 35)
_NEVER_WORKED_SECS = 6
# Longer, because headsets with a noise gate send pure silence between turns.
_STOPPED_WORKING_SECS = 20
_GIVE_UP_SECS = 75
_GIVE_UP_TYPING_SECS = 300


class SilenceWatch:
    def __init__(self, now: float, typing: bool) -> None:
        self.microphone_in_doubt = False
        self._typing = typing
        self._ever_sounded = self._ever_spoke = False
        self._restart(now)

    def _restart(self, now: float) -> None:
        self._active_at = self._sound_at = now
        self._waiting_since: float | None = None
        self._prompts = 0

    def reply_played(self, now: float) -> None:
        """It is the caller's turn. The end of a prompt does not restart the wait."""
        if self._waiting_since is None:
            self._waiting_since = self._sound_at = now

    def audio(self, samples: np.ndarray, now: float) -> None:
        if samples.size and np.abs(samples).max() > _DEAD_PEAK:
            self._sound_at, self._ever_sounded = now, True

    def caller_acted(self, now: float, typed: bool) -> None:
        self._typing, self._ever_spoke = typed, self._ever_spoke or not typed
        self.microphone_in_doubt = False
        self._restart(now)

    def due(self, now: float) -> Literal["prompt", "microphone", "give_up"] | None:
        if now - self._active_at > _GIVE_UP_TYPING_SECS:
            return "give_up"
        if self._typing or self._waiting_since is None:
            return None
        waited = now - self._waiting_since
        if waited > _GIVE_UP_SECS:
            return "give_up"
        dead = now - self._sound_at > (
            _STOPPED_WORKING_SECS if self._ever_sounded else _NEVER_WORKED_SECS
        )
        unheard = not self._ever_spoke and waited > _STOPPED_WORKING_SECS
        if (dead or unheard) and not self.microphone_in_doubt:
            self.microphone_in_doubt = True
            return "microphone"
        if self._prompts < len(_PROMPT_SECS) and waited > _PROMPT_SECS[self._prompts]:
            self._prompts += 1
            return "prompt"
        return None
