"""What to do while the caller says nothing: prompt them, doubt the microphone, or give up."""

from typing import Literal

import numpy as np

# A live microphone in a quiet room still peaks above this.
_DEAD_PEAK = 1e-4
_DEAD_SECS = 5
# This much pure silence before or after the caller speaks shows a noise gate, not a fault.
_GATE_SECS = 0.3
# Behind a gate, a muted microphone and a quiet caller sound alike.
_MAYBE_MUTED_SECS = 30
_UNHEARD_SECS = 20
_PROMPT_SECS = (10, 35)
_GIVE_UP_SECS = 75
_GIVE_UP_TYPING_SECS = 300


class SilenceWatch:
    def __init__(
        self, now: float, typing: bool, has_spoken: bool = False, has_gate: bool = False
    ) -> None:
        self._typing, self._has_spoken = typing, has_spoken
        self.has_gate, self._went_silent = has_gate, False
        self._frame_at = self._sound_at = self._silent_at = now
        self._restart(now)

    def _restart(self, now: float) -> None:
        self._active_at = now
        self._waiting_since: float | None = None
        self._prompts = 0
        self._warned = False

    def reply_begun(self) -> None:
        """The page may send no audio until the reply has been played."""
        self._frame_at = self._sound_at = float("inf")

    def reply_played(self, now: float) -> None:
        """It is the caller's turn. The end of a prompt does not restart the wait."""
        if self._waiting_since is None:
            self._waiting_since = now
        self._frame_at = self._sound_at = now

    def audio(self, samples: np.ndarray, now: float) -> None:
        self._frame_at = now
        if samples.size and np.abs(samples).max() > _DEAD_PEAK:
            self._went_silent |= self._is_silent and not self._warned
            self._sound_at = now
        elif samples.size:
            self._silent_at = now

    @property
    def _is_silent(self) -> bool:
        """By the frames that came: a gap in the connection is no gate."""
        return self._silent_at - self._sound_at > _GATE_SECS

    def caller_acted(self, now: float, typed: bool) -> None:
        self._typing = typed
        self._has_spoken |= not typed
        self.has_gate |= (self._went_silent or self._is_silent) and not typed
        self._restart(now)

    def asked_to_wait(self) -> None:
        """After "hang on", only the last prompt is given."""
        self._prompts = len(_PROMPT_SECS) - 1

    def doubts_microphone(self, now: float) -> bool:
        """No audio is coming, or only pure silence, or never a word in this call."""
        if self._typing:
            return False
        waited = 0.0 if self._waiting_since is None else now - self._waiting_since
        dead = not self.has_gate and now - self._sound_at > _DEAD_SECS
        unheard = not self._has_spoken and waited > _UNHEARD_SECS
        return now - self._frame_at > _DEAD_SECS or dead or unheard

    def due(self, now: float) -> Literal["prompt", "microphone", "give_up"] | None:
        if now - self._active_at > _GIVE_UP_TYPING_SECS:
            return "give_up"
        maybe_muted = not self._typing and now - self._sound_at > _MAYBE_MUTED_SECS
        if not self._warned and (maybe_muted or self.doubts_microphone(now)):
            self._warned = True
            return "microphone"
        if self._typing or self._waiting_since is None:
            return None
        waited = now - self._waiting_since
        if waited > _GIVE_UP_SECS:
            return "give_up"
        # Talking over a warning about the microphone would help nobody.
        prompts_left = self._prompts < len(_PROMPT_SECS) and not self.doubts_microphone(now)
        if prompts_left and waited > _PROMPT_SECS[self._prompts]:
            self._prompts += 1
            return "prompt"
        return None
