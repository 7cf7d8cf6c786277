"""Words that are heard over a reply, and may be no turn: a listener's "mm-hm", or its own echo."""

import math
import re
from difflib import SequenceMatcher
from functools import lru_cache

from dialogue.acts import TextHypothesis
from dialogue.languages.language import ENGLISH, Language
from dialogue.languages.scripts import units_of
from dialogue.speech.recogniser import n_best

_YES = r"yes|yeah|yep|yup|right|sure"
# Recognisers spell a hum in many ways.
_HUM = r"oh|ah|aha|[ua]+h+ ?huh|huh|u+[hm]+|[hm]*m[hm]*|mhum|hum"
_BACKCHANNEL = re.compile(
    rf"(?:(?:{_YES}|ok|okay|o k|kay|alright|all right|i see|got it|good|great|fine|cool|nice|"
    rf"hello|hi|thanks|thank you|{_HUM}) )*"
)
_STOPS = frozenset(
    {"stop", "wait", "no", "sorry", "pardon", "what", "excuse", "hold", "hang", "actually"}
)
_ALIKE = 0.8


def _words(text: str) -> list[str]:
    return units_of(re.sub(r"[-.,:/%$£€]", " ", text))


@lru_cache(maxsize=16)
def _backchannel(language: Language) -> re.Pattern[str]:
    if language.is_english:
        return _BACKCHANNEL
    own = (" ".join(_words(each)) for each in (*language.words.yes, *language.words.listening))
    return re.compile(rf"(?:(?:{'|'.join(map(re.escape, own))}|{_HUM}) )*")


def is_backchannel(text: str, language: Language = ENGLISH) -> bool:
    """Whether it only shows that the caller is listening, or has no words at all."""
    return bool(_backchannel(language).fullmatch("".join(f"{word} " for word in _words(text))))


def is_scrap(text: str) -> bool:
    """A word or two that do not ask the system to stop."""
    said = _words(text)
    return len(said) <= 2 and _STOPS.isdisjoint(said)


def is_yes_or_no(text: str, language: Language = ENGLISH) -> bool:
    answers = ("yes", "no") if language.is_english else language.words.yes + language.words.no
    return _words(text) in map(_words, answers)


def says_yes(text: str, language: Language = ENGLISH) -> bool:
    if not language.is_english:
        said = f" {' '.join(_words(text))} "
        return any(f" {' '.join(_words(each))} " in said for each in language.words.yes)
    return any(re.fullmatch(_YES, word) for word in _words(text))


def quotes(text: str, speech: str, fewest: int) -> bool:
    """Whether it is at least so many words, which the reply has in a row, or nearly."""
    said, own = _words(text), _words(speech)
    runs = (own[start : start + len(said)] for start in range(len(own)))
    return len(said) >= fewest and any(_likeness(said, run) >= _ALIKE for run in runs)


def is_ending_of(text: str, speech: str) -> bool:
    """An echo that begins in mid-word is heard poorly, so a rough likeness will do."""
    said, own = _words(text), _words(speech)
    return any(_likeness(said, own[-count:]) >= 0.5 for count in range(1, len(said) + 2))


def without_ending(
    heard: tuple[TextHypothesis, ...], speech: str, fewest: int
) -> tuple[TextHypothesis, ...]:
    """Where the reply's last words, at least so many, come before the caller's own."""
    own = _words(speech)

    def rest(text: str) -> str:
        said = text.split()
        counts = range(fewest, min(len(said), len(own) + 1))
        likeness, count = max(((_likeness(said[:n], own[-n:]), n) for n in counts), default=(0, 0))
        return " ".join(said[count:]) if likeness >= _ALIKE else text

    if all(rest(each.text) == each.text for each in heard):
        return heard
    return n_best((rest(each.text), math.log(each.probability or 1e-12)) for each in heard)


def _likeness(first: list[str], second: list[str]) -> float:
    return SequenceMatcher(None, " ".join(first), " ".join(second)).ratio()
