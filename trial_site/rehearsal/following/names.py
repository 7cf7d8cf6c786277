"""The table's names in a reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from trial_site.rehearsal.following.facts import STREET_WORDS
from trial_site.rehearsal.following.wordings import Wordings, Words, find_words

_STREET = re.compile(rf"(?i:\b(?:{STREET_WORDS}|st|rd|ave))$")
_OWN_VERBS = {"is", "for", "of"}
_BEFORE_NAME = {
    "try",
    "suggest",
    "recommend",
    "about",
    "also",
    "whether",
    "called",
    "at",
    *_OWN_VERBS,
}
_AFTER_NAME = {"is", "serves", "has", "offers", "allows", "accepts", "does", "s"}
_LONGEST_PLAIN_WORD = 9


@dataclass(frozen=True)
class Name:
    start: int
    end: int
    rows: tuple[int, ...]


def find_names(text: str, wordings: Wordings) -> tuple[list[Name], str]:
    """In order, and the text with each blanked out."""
    names = list(_table_names(text, wordings))
    for name in names:
        text = text[: name.start] + "_" * (name.end - name.start) + text[name.end :]
    return names, text


def _table_names(text: str, wordings: Wordings) -> Iterator[Name]:
    found, at = find_words(text), 0
    words = tuple(each.text for each in found)
    while at < len(words):
        sizes = range(min(wordings.longest, len(words) - at), 0, -1)
        size = next((n for n in sizes if words[at : at + n] in wordings.names), 0)
        if size and _is_name(words, at, size, wordings):
            rows = tuple(wordings.names[words[at : at + size]])
            yield Name(found[at].start, found[at + size - 1].end, rows)
            at += size - 1
        at += 1


def _is_name(words: Words, at: int, size: int, wordings: Wordings) -> bool:
    """A name may also be a plain word, a value, or the start of an address."""
    form, before, after = (
        words[at : at + size],
        words[at - 1 : at],
        words[at + size : at + size + 1],
    )
    is_introduced = not (_BEFORE_NAME.isdisjoint(before) and _AFTER_NAME.isdisjoint(after))
    longer = (each for each in (before + form, form + after) if each != form)
    if any(each in wordings.values for each in longer) or _STREET.match(" ".join(after)):
        return False
    if form in wordings.values:
        return is_introduced and _OWN_VERBS.isdisjoint(before)
    return is_introduced or size > 1 or len(form[0]) > _LONGEST_PLAIN_WORD
