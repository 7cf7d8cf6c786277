"""Whether written words name one value of a column, and no other.

Words may be misspelt, run together or cut short. Numbers may not.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from jellyfish import metaphone
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA, LCSseq

from dialogue.scoring.written import FILLERS, NEGATIONS, folded, is_number, words_of

Words = tuple[str, ...]
_ARTICLES = ("the", "a", "an", "and")
# The values that are most like the text are the only ones that it could be taken for.
_RIVALS = 30
_MOST_JOINED = 5


@dataclass(frozen=True)
class _Mention:
    # The places of the written words that it accounts for.
    covers: frozenset[int]
    is_whole: bool
    has_its_numbers: bool
    edits: int


class Values:
    def __init__(self, forms: Mapping[str, Iterable[str]]) -> None:
        """`forms` has each value's other names."""
        self._forms = [(value, each) for value, own in forms.items() for each in (value, *own)]
        self._texts = [folded(form) for _, form in self._forms]
        self._others = {value: tuple(own) for value, own in forms.items()}
        self._vocabulary = frozenset(re.findall(r"\w+", folded(" ".join(forms))))

    def nearest(self, written: str) -> set[str]:
        """The few values that it could possibly name."""
        words = words_of(written)
        found = [(value, self._mention(words, form)) for value, form in self._near(written, words)]
        most = max((len(mention.covers) for _, mention in found), default=0)
        return {value for value, e in found if e.covers and (e.is_whole or len(e.covers) == most)}

    def names_only(self, written: str, values: list[str], aside: Iterable[str] = ()) -> bool:
        """Whether it names each of these. `aside` is text that it may repeat without harm."""
        words, harmless = words_of(written), FILLERS.union(*map(words_of, aside))
        stems = tuple(word for word in harmless - FILLERS if len(word) > 3 and word.isalpha())
        harmless |= {word for word in words if word.startswith(stems)} - self._vocabulary
        # As in "the cheap one".
        harmless |= {"1"} if "one" in folded(written).split() else set()
        own = [self._best(words, value) for value in values]
        covered = frozenset[int]().union(*(each.covers for each in own))
        rest = {word for at, word in enumerate(words) if at not in covered}
        if not all(each.covers and each.has_its_numbers for each in own):
            return False
        if rest & (NEGATIONS | {"or"}):
            return False
        # "Clock Street" is no short form of "Clock Lane".
        has_rest = bool(rest - harmless or (rest - FILLERS) & self._vocabulary)
        rest -= harmless
        has_numbers = any(is_number(words[at]) for at in covered)
        if rest & self._vocabulary or (has_numbers and any(map(is_number, rest))):
            return False
        rivals = list(self._rivals(written, words, values))
        if any(each.is_whole and _adds(each.covers - covered, words, harmless) for each in rivals):
            return False
        return all(_stands_out(each, rivals, words, harmless, has_rest) for each in own)

    def is_mentioned(self, written: str, value: str) -> bool:
        return self._best(words_of(written), value).is_whole

    def _best(self, words: Words, value: str) -> _Mention:
        found = (self._mention(words, form) for form in (value, *self._others.get(value, ())))
        return max(found, key=lambda each: (each.is_whole, len(each.covers), -each.edits))

    def _rivals(self, written: str, words: Words, values: list[str]) -> Iterator[_Mention]:
        own = set(map(_key_words, values))
        for value, form in self._near(written, words):
            if _key_words(value) not in own:
                yield self._mention(words, form)

    def _near(self, written: str, words: Words) -> set[tuple[str, str]]:
        return {
            self._forms[at]
            for text in {folded(written), " ".join(words)}
            for scorer in (fuzz.ratio, fuzz.token_set_ratio)
            for *_, at in process.extract(text, self._texts, scorer=scorer, limit=_RIVALS)
        }

    def _mention(self, words: Words, form: str) -> _Mention:
        """Pair the closest runs of words first, in any order."""
        wanted, needed = words_of(form), _key_words(form)
        pairs = [
            (edits, -len(ours) - len(theirs), tuple(ours), tuple(theirs))
            for ours in _runs(len(words))
            for theirs in _runs(len(wanted))
            if len(ours) == 1 or len(theirs) == 1
            if wanted[theirs.stop - 1] in needed
            if (edits := self._edits(words, ours, wanted, theirs)) is not None
        ]
        covers, found, total = set[int](), set[int](), 0
        for edits, _, ours, theirs in sorted(pairs):
            if covers.isdisjoint(ours) and found.isdisjoint(theirs):
                covers, found, total = covers | set(ours), found | set(theirs), total + edits
        lacking = [word for at, word in enumerate(wanted) if at not in found and word in needed]
        return _Mention(frozenset(covers), not lacking, not any(map(is_number, lacking)), total)

    def _edits(self, words: Words, ours: range, wanted: Words, theirs: range) -> int | None:
        """None if the two runs are not the same word."""
        text, true = (
            "".join(words[ours.start : ours.stop]),
            "".join(wanted[theirs.start : theirs.stop]),
        )
        if text == true:
            return 0
        if any(map(str.isdigit, text + true)):
            return None
        if text.removesuffix("s") == true.removesuffix("s"):
            return 1
        edits, is_single = OSA.distance(text, true), len(ours) == len(theirs)
        # A word that the column has is no slip for another: a lake is no lane.
        is_known = is_single and text in self._vocabulary
        may_be_short = text not in FILLERS and (len(wanted) > 1 or (len(text) > 2 and not is_known))
        if is_single and may_be_short and abbreviates(text, true):
            return 2
        if is_known:
            return None
        # As "lunchtime" or "cheapish", but not "northeast".
        ending = text.removeprefix(true)
        if is_single and len(ending) <= 4 <= len(true) < len(text) and text.startswith(true):
            return None if ending in self._vocabulary else edits
        sounds_alike = 3 * edits <= 2 * max(len(text), len(true)) and sound_of(text) == sound_of(
            true
        )
        most = len(true) // 4 if is_single else min(len(true) // 5, 2)
        return edits if edits <= most or sounds_alike else None


def sound_of(word: str) -> str:
    """Its consonants, without those that are hard to hear. A word in another script is itself."""
    key = metaphone(word).replace("0", "T").replace("TS", "S") if word.isascii() else word
    return key[:1] + key[1:].replace("W", "").replace("H", "").replace("Y", "")


def _key_words(form: str) -> Words:
    words = words_of(form)
    return tuple(word for word in words if word not in _ARTICLES) or words


def _runs(length: int) -> Iterator[range]:
    for size in range(1, _MOST_JOINED + 1):
        yield from (range(start, start + size) for start in range(length - size + 1))


def abbreviates(one: str, other: str) -> bool:
    """As "rd" does "road", and "ave" does "avenue"."""
    short, long = sorted((one, other), key=len)
    is_within = short[0] == long[0] and LCSseq.similarity(short, long) == len(short)
    is_cut = long.startswith(short) or set(short[1:]).isdisjoint("aeiou")
    return is_within and is_cut and len(short) <= 4


def _adds(places: frozenset[int], words: Words, harmless: frozenset[str]) -> bool:
    return any(words[at] not in harmless for at in places)


def _stands_out(
    own: _Mention, rivals: list[_Mention], words: Words, harmless: frozenset[str], has_rest: bool
) -> bool:
    """A part of a value will do, if it is all that was written and no other value has it."""
    as_near = [each for each in rivals if each.covers >= own.covers and each.edits <= own.edits]
    if own.is_whole:
        return not any(each.is_whole for each in as_near)
    has_a_word = not all(is_number(words[at]) for at in own.covers)
    return has_a_word and _adds(own.covers, words, harmless) and not (has_rest or as_near)
