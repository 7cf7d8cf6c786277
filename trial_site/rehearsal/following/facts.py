"""What a stretch of a reply says of one row, column by column."""

import re
from collections.abc import Iterator

from trial_site.rehearsal.following.wordings import (
    Wordings,
    Words,
    places_of,
    stem,
    words_of,
    words_with_numbers,
)

STREET_WORDS = "street|road|lane|avenue|way|hill|square|place|drive|close|row|walk|boulevard|parade"
_NEGATIONS = {"not", "no", "without", "never", "lacks", "nor", "neither", "than", "rather"}
_NEGATION_REACH = 4
_CODES = {
    "phone": re.compile(r"(?<![\w.$£€])\+?\(?\d(?:[ ().-]{0,2}\d){6,}"),
    "postcode": re.compile(
        r"(?i:\b[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}\b)|(?<=code is )[A-Z\d][A-Z\d -]*\d[A-Z]*"
    ),
    "address": re.compile(
        rf"\b\d+[A-Za-z]? (?:[A-Z][\w'’]+ ){{1,3}}(?i:{STREET_WORDS}|st|rd|ave)\b"
    ),
}
_CURRENCIES = set("$£€¥₹")


def facts_in(text: str, row: int, wordings: Wordings) -> dict[str, str]:
    """`text` is about that row, and has had names taken out. A code counts as it was last said."""
    words, entity, facts = words_with_numbers(text), wordings.domain.entities[row], {}
    # Words that state one thing of this row state nothing else: "North Street" is no area.
    used: set[int] = set()
    open_slots = [slot for slot in wordings.slots if not wordings.domain.slots[slot].yes_no]
    for slot in sorted(filter(entity.__contains__, open_slots), key=lambda s: -len(entity[s])):
        places = _true_places(slot, entity[slot], words, wordings)
        if place := next(filter(used.isdisjoint, places), None):
            facts[slot] = entity[slot]
            used.update(place)
    rest = tuple("" if at in used else word for at, word in enumerate(words))
    own = " | ".join("".join(words_of(cell)) for cell in entity.values())
    for slot in wordings.slots:
        if yes_no := wordings.domain.slots[slot].yes_no:
            if (holds := _whether(slot, rest, wordings)) is not None:
                facts[slot] = yes_no.yes if holds else yes_no.no
        elif pattern := _CODES.get(wordings.domain.topics[slot]):
            said = pattern.findall(text)
            if said and "".join(words_of(said[-1])) not in own:
                facts[slot] = said[-1]
    return facts


def values_in(words: Words, wordings: Wordings) -> Iterator[tuple[str, str, range]]:
    """Searchable values, the longest phrase first."""
    used: set[int] = set()
    for size in range(min(6, len(words)), 0, -1):
        for at in range(len(words) - size + 1):
            form, place = words[at : at + size], range(at, at + size)
            for slot, value in wordings.values.get(form, ()):
                if used.isdisjoint(place) and wordings.is_clear(form, slot, words):
                    used.update(place)
                    yield slot, value, place


def _true_places(slot: str, cell: str, words: Words, wordings: Wordings) -> Iterator[range]:
    domain = wordings.domain
    wording, topic = domain.slots[slot], domain.topics[slot]
    if wording.spell or topic in ("phone", "postcode"):
        yield from _spelt(cell, words)
        return
    forms = {form for item in (cell, *wording.items(cell)) for form in wordings.forms(slot, item)}
    if topic == "address":
        forms.add(words_of(cell.partition(",")[0]))
    own = words_of(cell)
    if len(own) == 2 and own[0] in _CURRENCIES:
        forms.add(own[::-1])
    if slot in domain.amounts:
        forms |= {(word,) for word in own if word[0].isdigit()}
    for form in sorted(forms, key=len, reverse=True):
        if wordings.is_clear(form, slot, words):
            yield from places_of(form, words)


def _spelt(cell: str, words: Words) -> Iterator[range]:
    """However it is spaced."""
    wanted = "".join(words_of(cell))
    for start in range(len(words)):
        joined, end = "", start
        while end < len(words) and wanted.startswith(joined) and joined != wanted:
            joined, end = joined + words[end], end + 1
        if joined == wanted:
            yield range(start, end)


def _whether(slot: str, words: Words, wordings: Wordings) -> bool | None:
    for at, word in enumerate(words):
        if stem(word) in wordings.labels[slot]:
            # "Does not take cards or allow dogs" denies both.
            reach = _NEGATION_REACH * (2 if "or" in words[max(0, at - 3) : at] else 1)
            before = words[max(0, at - reach) : at]
            breaks = [n for n, each in enumerate(before) if each in ("and", "but", "that", "it")]
            after = words[at + 1 : at + 3] in (("are", "not"), ("is", "not")) or words[
                at + 1 : at + 2
            ] == ("no",)
            return _NEGATIONS.isdisjoint(before[breaks[-1] if breaks else 0 :]) and not after
    return None
