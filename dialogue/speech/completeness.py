"""Whether a turn is over, from its words, its sound and the question that it answers."""

from dataclasses import dataclass

import numpy as np

from dialogue.acts import QUESTION_KINDS, Acts
from dialogue.speech.last_words import chance_of_ending

_YES = {"yes", "yeah", "yep", "yup", "correct", "right", "exactly", "sure"}
_WITH_YES = {"that's", "it", "is", "please"}
_WHOLE_TURNS = {"repeat", "help", "pardon"}
_FAREWELLS = {"goodbye", "bye"}
# These open longer turns as often as they stand alone.
_OPENERS = {"no", "okay", "ok", "hi", "hello", "well", "sorry", "actually", *_YES}


@dataclass(frozen=True)
class Pause:
    """A turn up to a pause."""

    text: str
    # The recogniser's own view, if it has one.
    finished: float | None
    speech_secs: float
    # Of those after which the caller went on.
    longest_pause_secs: float
    asked: Acts

    @property
    def confirms(self) -> bool:
        """A bare yes to a check, to which nothing need be added."""
        words = set(self.text.split()) - _WITH_YES
        checked = any(act.kind == "expl-conf" for act in self.asked)
        return checked and bool(words) and words <= _YES

    @property
    def breaks_off(self) -> bool:
        """On words that end no sentence, or that seldom do and did not sound as if they had."""
        sounds_open = self.finished is not None and self.finished < 0.5 and " " in self.text
        return chance_of_ending(self.text) < (0.2 if sounds_open else 0.03)

    @property
    def doubt(self) -> float:
        """From 0 for a turn that is plainly over, to 1. The worst sign decides."""
        words = self.text.split()
        if not words:
            return 1.0
        if self.text in _WHOLE_TURNS or words[-1] in _FAREWELLS:
            return 0.0
        if set(words) <= _OPENERS:
            return 0.7
        hesitant = _ramp(self.longest_pause_secs, 0.2, 0.5)
        open_words = _ramp(chance_of_ending(self.text), 0.35, 0.1)
        answers = any(act.kind in QUESTION_KINDS for act in self.asked)
        if answers and len(words) <= 2:
            return max(hesitant, open_words / 3)
        # Slow speakers pause for longer, and sound no different when they do.
        slow = _ramp(len(words) / max(self.speech_secs, 0.1), 3.6, 2.6)
        sounds_open = 0.0 if self.finished is None else _ramp(self.finished, 0.85, 0.4)
        # Whisper leaves some whole sentences unmarked, so that counts for less if they end well.
        sounds_open = min(sounds_open, 1 - 0.45 * _ramp(chance_of_ending(self.text), 0.35, 0.5))
        # Few have said it all in a second, least of all when first asked what they want.
        opens_call = all(act.kind == "welcomemsg" for act in self.asked)
        brief = (0.6 if opens_call else 0.3) * _ramp(self.speech_secs, 2.0, 1.2)
        return max(hesitant, open_words, slow, sounds_open, brief)


def _ramp(value: float, harmless: float, worst: float) -> float:
    return float(np.clip((value - harmless) / (worst - harmless), 0, 1))
