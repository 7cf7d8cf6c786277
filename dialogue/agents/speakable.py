"""Streamed text, perhaps in Markdown, as whole sentences that a voice can say."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from dialogue.agents.asides import END_OF_THOUGHT, sort_out
from dialogue.errors import PartFailure

MAX_REPLY_CHARACTERS = 600
# Of all that is streamed, with markup and any thinking aloud.
_MOST_STREAMED = 50_000
_ABBREVIATION = (
    r"(?<!\b[A-Za-z])(?<!\b(?:St|Rd|Mr|Ms|Dr|vs|Mt))(?<!\b(?:Mrs|Ave|Tel|etc))(?<!\bapprox)"
)
_END = re.compile(rf"\n|(?:[?!]|{_ABBREVIATION}\.)[.?!*_”\"')]*(?= +\S)")
# Its end is plain before more comes, unlike that of "3." or "www."
_PLAIN_END = re.compile(
    rf"[?!]\s*$|(?:^|\s)(?!www)[^\W\d_]{{3,}}{_ABBREVIATION}\.\s*$|{_ABBREVIATION}\.\s+$"
)
_MARKER = re.compile(r"^\s*(?:[-*+•>]+\s+|#+\s*|\d{1,2}[.)](?:\s+|$))+")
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


class Sentences:
    """Of a reply that comes in pieces. They stop at its limit of length."""

    def __init__(self, pieces: Iterable[str], broke_off: Callable[[], bool] = bool) -> None:
        """`broke_off` is asked after the last piece, whether that left a sentence unfinished."""
        self._pieces, self._broke_off = pieces, broke_off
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
            while end := _END.search(waiting, _after_marker(waiting)):
                yield waiting[: end.end()]
                waiting = waiting[end.end() :]
            is_long = len(waiting) > 2 * MAX_REPLY_CHARACTERS
            if is_long or _PLAIN_END.search(waiting[_after_marker(waiting) :]):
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
        c for c in " ".join(text.split()) if c == "°" or unicodedata.category(c) not in _UNSPOKEN
    )
    text = " ".join("".join(kept).replace("\ufe0f", "").split())
    if not any(map(str.isalnum, text)):
        return ""
    return text if text.rstrip("”\"')")[-1:] in ".?!:" else f"{text.rstrip(',;')}."
