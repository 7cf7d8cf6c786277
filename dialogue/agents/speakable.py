"""Streamed text, perhaps in Markdown, as whole sentences that a voice can say."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from dialogue.agents.asides import END_OF_THOUGHT, sort_out
from dialogue.errors import PartFailure
from dialogue.languages.language import ENGLISH, Language, pairs

MAX_REPLY_CHARACTERS = 600
# Of all that is streamed, with markup and any thinking aloud.
_MOST_STREAMED = 50_000
_ABBREVIATION = (
    r"(?<!\b[A-Za-z])(?<!\b(?:St|Rd|Mr|Ms|Dr|vs|Mt))(?<!\b(?:Mrs|Ave|Tel|etc))(?<!\bapprox)"
)
# Of Chinese and Japanese, Arabic, Urdu and Hindi.
_OTHER_STOPS = "。？！؟۔।"
_MARKER = re.compile(r"^\s*(?:[-*+•>]+\s+|#+\s*|\d{1,2}[.)](?:\s+|$))+")
# Persian is spelt with the second.
_KEPT = "°\u200c"
_UNSPOKEN = ("So", "Sk", "Cc", "Cf", "Cs", "Co", "Cn")
_TIDYING: tuple[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]], ...] = (
    # Models set numbers with any of Unicode's hyphens, and a voice knows only the plain one.
    (re.compile(r"[\u2010-\u2012\u2043\ufe63\uff0d]|(?<=\d)\u2212(?=\d)"), "-"),
    (re.compile(r"[+(]?\d(?:[ ().–—-]{0,2}\d){8,}"), lambda n: re.sub("[–—]", "-", n[0])),
    # A model that tags its thinking may tag its answer too.
    (re.compile(r"(?i)</?\w*(?:answer|response|reply|final|output)\w*>"), ""),
    (re.compile(r"!?\[([^\]]*)\]\([^)]*\)"), r"\1"),
    (re.compile(r"^```.*|^[\s|:=-]+$|<\|[^>]*>|\*+|`+|~~|(?<!\w)_+|_+(?!\w)"), ""),
    (re.compile(r"^\s*\||\|\s*$"), ""),
    (re.compile(r"\s*\|\s*"), ", "),
)


@lru_cache(maxsize=16)
def _ends(language: Language) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Of a sentence that more follows; and one that is plain before then, unlike "3." or "www."."""
    short = (each.removesuffix(".") for each in pairs(language.words.abbreviations))
    goes_on = _ABBREVIATION + "".join(rf"(?<!\b{re.escape(each)})" for each in short)
    goes_on += r"(?<!\b\d)(?<!\b\d\d)" * language.dots_ordinals
    end = rf"\n|(?:[?!]|{goes_on}\.)[.?!*_”\"')]*(?= +\S)|[{_OTHER_STOPS}]+"
    plain = rf"[?!]\s*$|(?:^|\s)(?!www)[^\W\d_]{{3,}}{goes_on}\.\s*$|{goes_on}\.\s+$"
    return re.compile(end), re.compile(plain)


class Sentences:
    """Of a reply that comes in pieces. They stop at its limit of length."""

    def __init__(
        self,
        pieces: Iterable[str],
        broke_off: Callable[[], bool] = bool,
        language: Language = ENGLISH,
    ) -> None:
        """`broke_off` is asked after the last piece, whether that left a sentence unfinished."""
        self._pieces, self._broke_off = pieces, broke_off
        self._end, self._plain_end = _ends(language)
        self._room, self.is_capped = MAX_REPLY_CHARACTERS, False

    def __iter__(self) -> Iterator[str]:
        for sentence in filter(None, map(_speakable, self._split())):
            if len(sentence) > self._room:
                self.is_capped = True
                if self._room == MAX_REPLY_CHARACTERS:
                    # Neither half a word nor half a number.
                    start = sentence[: self._room - 1].rsplit(" ", 1)[0]
                    yield f"{start.rstrip('0123456789 ()+-.,') or start}."
                return
            self._room -= len(sentence) + 1
            yield sentence

    def _split(self) -> Iterator[str]:
        waiting, unfinished, streamed = "", "", 0
        for piece in self._pieces:
            is_last = (streamed := streamed + len(piece)) > _MOST_STREAMED
            if unfinished and not is_last and set(piece).isdisjoint("}]>"):
                unfinished += piece
                continue
            waiting, unfinished, *_ = sort_out(waiting + unfinished + piece[:_MOST_STREAMED])
            waiting = self._after_thought(waiting)
            while end := self._end.search(waiting, _after_marker(waiting)):
                yield waiting[: end.end()]
                waiting = waiting[end.end() :]
            is_long = len(waiting) > 2 * MAX_REPLY_CHARACTERS
            if is_long or self._plain_end.search(waiting[_after_marker(waiting) :]):
                yield waiting
                waiting = ""
            if is_last:
                self.is_capped = True
                return
        if not self._broke_off():
            yield waiting

    def _after_thought(self, text: str) -> str:
        *thought, rest = END_OF_THOUGHT.split(text)
        if thought and self._room < MAX_REPLY_CHARACTERS:
            raise PartFailure(
                "The model's thinking was spoken, since only its end was marked. Its server needs "
                "the parser for this model's reasoning."
            )
        return rest


def _after_marker(text: str) -> int:
    """The full stop of "1." in a list ends no sentence."""
    marker = _MARKER.match(text.partition("\n")[0])
    return marker.end() if marker else 0


def _speakable(text: str) -> str:
    text = " ".join(re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text).split())
    text = _MARKER.sub("", text) or text
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    # No emoji, and nothing that is invisible or that a database refuses.
    kept = (
        c for c in " ".join(text.split()) if c in _KEPT or unicodedata.category(c) not in _UNSPOKEN
    )
    text = " ".join("".join(kept).replace("\ufe0f", "").split())
    if not any(map(str.isalnum, text)):
        return ""
    is_ended = text.rstrip("”\"')")[-1:] in f".?!:{_OTHER_STOPS}"
    return text if is_ended else f"{text.rstrip(',;')}."
