"""Working out what kind of thing a column holds, from its heading and its cells."""

import re
from collections import Counter
from collections.abc import Sequence

from dialogue.domains.cells import amount_spellings, level_of, split_list, yes_and_no
from dialogue.domains.headings import Heading
from dialogue.domains.measures import measure_of, topic_in
from dialogue.domains.wording import Kind, SlotWording, is_plural

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_STREET = "street|st|road|rd|lane|ln|avenue|ave|drive|dr|boulevard|blvd|way|place|square|court|hwy"
_LOOKS = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "coordinates": r"(point)? ?[(\[]?-?\d{1,3}\.\d{3,}[,; ]+-?\d{1,3}\.\d{3,}.*",
        "colour code": r"#[\da-f]{3,8}|(?=.*\d)(?=.*[a-f]|0)[\da-f]{6}|rgba?\(.*",
        "image": r"\S+\.(jpe?g|png|gif|webp|svg)(\?\S*)?|data:image.*",
        "code": r"(?=.*\d)(?=.*[a-z])[\da-f-]{12,}|[\[{]+['\"]\w+['\"]:.*",
        "serial": r"[a-z]{1,4}[-_]?\d{3,}",
        "day number": r"[2-5]\d{4}",
        "decimal": r"\d+[.,]\d+",
        "link": r"(https?://|www\.)\S+|\S+@\S+\.\w+|[\w.-]+\.(com|org|net|edu|gov|co\.uk)(/\S*)?",
        "date": r"\d{4}([-/.])\d\d?\1\d\d?([ t]\d\d:.*)?|\d\d?([-/.])\d\d?\3(\d\d){1,2}( \d+:.*)?"
        rf"|(\d\d?(st|nd|rd|th)?[ -])?{_MONTH}[ -](\d\d?(st|nd|rd|th)?,? )?(\d\d){{1,2}}",
        "phone": r"(\+|\(|0)(?=(\D*\d){7})[\d ()./-]+|\d{3}[ .-]\d{3}[ .-]\d{4}",
        "hours": r".*(\b([01]?\d|2[0-4]):[0-5]\d ?(-|–|to)|\d ?[ap]\.?m\b|24/7).*",
        "address": rf"(.*, )?\d+[a-z]?(-\d+)?,? .*\b({_STREET})\b.*"
        r"|\d+[a-z]?,? (rue|chemin|all[eé]e|quai|via|calle|rua) .+",
    }.items()
}
_MOSTLY = 0.8
_SAMPLED = 400
_LONGEST_ITEM_WORDS, _LONGEST_DETAIL_WORDS = 4, 12
_MOST_LEVELS = 5


def kind_of(heading: Heading, cells: Sequence[str], is_array: bool) -> Kind:
    """`cells` leaves out the missing ones."""
    sample = cells[:: 1 + len(cells) // _SAMPLED]

    def look(like: str) -> bool:
        alike = sum(bool(_LOOKS[like].fullmatch(cell[:300])) for cell in sample)
        return alike > 0 and alike >= _MOSTLY * len(sample)

    tidy = amount_spellings(sample, is_money=topic_in(heading.label) == "price").values()
    measure = measure_of(SlotWording(heading.label, "scale"), tidy)
    # Under a unit, a few cells such as "ask us" do not make it words.
    is_amount = bool(measure and not measure.is_scale) or bool(heading.unit)
    if yes_and_no(cells) and not (heading.unit or heading.has("stars")):
        return "yes_no"
    if heading.has("postcode"):
        return "postcode"
    if heading.has("internal") or any(map(look, ("coordinates", "image", "code"))):
        return "internal"
    if (look("colour code") and not is_amount) or _counts_rows(heading, cells):
        return "internal"
    if look("link") or heading.has("link"):
        return "link"
    if heading.has("phone") or (look("phone") and not (look("date") or look("decimal"))):
        return "phone"
    if look("date") or (heading.has("date") and look("day number")):
        return "date"
    padded = is_amount and any(re.fullmatch(r"0\d+", cell) for cell in sample)
    if not heading.has("hours") and (padded or (look("serial") and len(set(cells)) == len(cells))):
        return "internal"
    if heading.has("address") or (look("address") and _mean_words(sample) < 16):
        return "address"
    if _is_scale(heading, cells) or (measure and measure.is_scale):
        return "scale"
    names_hours = heading.has("hours") and not (is_amount and heading.label == "hours")
    if names_hours or (look("hours") and not heading.has("text")):
        return "hours"
    if is_amount:
        return "amount"
    if _is_list(heading, sample, is_array):
        return "list"
    is_long = _mean_words(sample) > (3 if heading.has("text") else _LONGEST_DETAIL_WORDS)
    return "text" if is_long else "words"


def _mean_words(cells: Sequence[str]) -> float:
    return sum(len(cell.split()) for cell in cells) / max(1, len(cells))


def _counts_rows(heading: Heading, cells: Sequence[str]) -> bool:
    if len(cells) < 8 or topic_in(heading.label) or heading.has("stars") or "rank" in heading.label:
        return False
    return any(all(cell == str(n) for n, cell in enumerate(cells, first)) for first in (0, 1))


def _is_scale(heading: Heading, cells: Sequence[str]) -> bool:
    distinct = set(cells)
    levels = [level_of(cell) for cell in distinct]
    if not levels or None in levels or heading.unit:
        return False
    in_signs = not any(cell[0].isdigit() for cell in distinct)
    few = all(level is not None and level <= _MOST_LEVELS for level in levels)
    return in_signs or heading.has("stars") or (few and heading.has("price_level"))


def separator_of(cells: Sequence[str]) -> str:
    """A comma may stand within an item, so it parts a list only where nothing else does."""
    marks = (mark for mark in (";", "|", ",", "/") if any(mark in cell for cell in cells))
    return next(marks, ",")


def _is_list(heading: Heading, cells: Sequence[str], is_array: bool) -> bool:
    separator = separator_of(cells)
    lists = [split_list(cell.casefold(), separator) for cell in dict.fromkeys(cells)]
    several = [each for each in lists if len(each) > 1]
    items = [item for each in lists for item in each]
    if not (several or is_array) or _mean_words(items) > _LONGEST_ITEM_WORDS or heading.has("text"):
        return False
    if is_array or all(each.startswith("[") for each in cells) or heading.has("list"):
        return True
    if len(several) < 0.05 * len(lists):
        return False
    if separator in ";|" or (heading.has("place") and separator == ","):
        return True
    if is_plural(heading.label) and len(set(map(len, lists))) > 1:
        return True
    # In "Smith, Jo" each part has its place. In a list, an item turns up first, later and alone.
    first, later = {each[0] for each in lists}, Counter(i for each in several for i in each[1:])
    return sum(count for item, count in later.items() if item in first) >= 0.3 * later.total()
