"""Which passages of a call repeat a turn. A paraphrase is for the admin to find."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz import fuzz, process

from dialogue.languages.language import Language
from dialogue.languages.numbers import with_digits
from dialogue.languages.scripts import spaced, units_of
from dialogue.words import words
from trial_site.calls.models import Turn
from trial_site.privacy import rows
from trial_site.privacy.acts import figures_in
from trial_site.privacy.fields import Kind
from trial_site.studies.pinned import Pinned, Unavailable

# A word is everyday if it is in this share of the sentences that the domain expects of callers.
_COMMON = 0.001
# A model may put right a name that was misheard.
_ALIKE_PERCENT = 82
# So many digits in a row tell of a longer number, however it was spaced.
_DIGITS = 4


@dataclass(frozen=True)
class Passage:
    key: rows.PassageKey
    title: str
    text: str
    # The turn's words and numbers that it has too.
    repeated: list[str]

    @property
    def turn(self) -> int | None:
        return int(self.key) if self.key.isdecimal() else None


def passages_after(turn: Turn) -> list[Passage]:
    """Those that are left, apart from the turn's own reply."""
    everyday, names = _language_of(Pinned(turn.call.participant.study))
    said = " ; ".join(
        _texts_in(rows.values_in_turn(rows.SITE, turn.call_id, turn.number, Kind.SAID))
    )
    telling, figures = _words(said) - everyday, figures_in(turn.caller_acts)
    language = Language(turn.call.participant.study.plan.language)
    numbers = _numbers(said, language) | {f"{each:.15g}" for each in figures}
    acts = dict(turn.call.turns.values_list("number", "system_turn"))
    # A voice agent that talks through a turn may answer it in the same breath.
    first_reply, found = turn.number - turn.call.caller_spoke, []
    for key, left in rows.passages(rows.SITE, turn.call_id).items():
        is_earlier = key.isdecimal() and int(key) < first_reply
        if any(value for _, value in left) and not is_earlier and key != str(turn.number):
            text = " ; ".join(_texts_in([value for _, value in left]))
            own = _words(names.sub(" ", text)) - everyday
            repeated = {each for each in own if _is_among(each, telling)}
            repeated |= numbers & _numbers(text, language)
            if key.isdecimal():
                repeated |= {f"{each:.15g}" for each in figures & figures_in(acts.get(int(key)))}
            table, first = left[0]
            found.append(Passage(key, table.title, "; ".join(_texts_in(first)), sorted(repeated)))
    return found


def repeating(turn: Turn) -> set[rows.PassageKey]:
    return {each.key for each in passages_after(turn) if each.repeated}


def _language_of(pinned: Pinned) -> tuple[set[str], re.Pattern[str]]:
    """The words that any caller might say, and a pattern for the names in the domain's table.

    A word of a name is not among the former: Jasmine Court is a venue, but Jasmine is a person.
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    try:
        domain, sentences = pinned.domain(), pinned.vocabulary().sentences
    except Unavailable:
        return set(ENGLISH_STOP_WORDS), re.compile("(?!)")
    values = _words(" ".join(value for each in domain.informable.values() for value in each))
    counts = Counter(" ".join(sentences).split())
    common = (word for word, count in counts.items() if count >= _COMMON * len(sentences))
    usual = _words(" ".join(common)) - _words(" ".join(domain.names))
    full_names = [re.escape(name) for name in domain.names if len(words(name)) > 1] or ["(?!)"]
    pattern = re.compile(rf"\b({'|'.join(full_names)})\b", re.IGNORECASE)
    return usual | values | ENGLISH_STOP_WORDS, pattern


def _texts_in(stored: object) -> Iterator[str]:
    if isinstance(stored, dict | list):
        for name, each in stored.items() if isinstance(stored, dict) else enumerate(stored):
            if name != "probability":
                yield from _texts_in(each)
    elif stored is not None:
        # A tool call's arguments are JSON in a string, and may be cut off.
        yield re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), str(stored))


def _words(text: str) -> set[str]:
    pieces = set(re.split(r"[\s'’]", text))
    # Where words are not spaced, any two characters in a row may be one.
    unspaced = (units_of(piece) for piece in pieces if not spaced(piece))
    pairs = {first + second for each in unspaced for first, second in pairwise(each)}
    return pairs | {
        each for piece in pieces for each in words(piece) if each[1:] and not each.isdecimal()
    }


def _is_among(word: str, others: set[str]) -> bool:
    return bool(process.extractOne(word, others, scorer=fuzz.ratio, score_cutoff=_ALIKE_PERCENT))


def _numbers(text: str, language: Language) -> set[str]:
    """In digits, whether written or spelt out. One digit alone tells nothing."""
    written = re.sub(r"(?<=\d),(?=\d{3})", "", with_digits(text, language))
    runs = (re.sub(r"\D", "", each) for each in re.findall(r"\d(?:[ ,./-]*\d)*", written))
    pieces = {run[at : at + _DIGITS] for run in runs for at in range(len(run) - _DIGITS + 1)}
    return pieces | set(re.findall(r"\d{2,}", written))
