"""Written English as a person reads it out, so that a voice has nothing to guess at.

Each reader turns what it knows into words and leaves the rest, so the most particular go first.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from dialogue.languages.language import ENGLISH, Language
from dialogue.speech.aloud import addresses, contacts, figures, quantities, shorthand, times
from dialogue.speech.aloud.numerals import in_pairs
from dialogue.speech.aloud.words import STOP, has_digit

_NUMBER_READERS = (
    times.read_dates,
    contacts.read_phones,
    times.read_days,
    addresses.read_addresses,
    times.read_times,
    figures.read_part_numbers,
    figures.read_signs,
    quantities.read_rates,
    quantities.read_money,
    figures.read_sizes,
    figures.read_fractions,
    quantities.read_measures,
    times.read_years,
)
# For a cell whose text alone does not show how to read it.
_CELL_READERS: dict[str, Callable[[str], str]] = {
    "address": addresses.read_address,
    "date": lambda cell: _years(times.read_calendar(cell)),
    "hours": times.read_hours,
    "link": lambda cell: cell if " " in cell else contacts.read_link(cell),
    "name": lambda cell: re.sub(r"(?<=\w)\.(?= )", "", _words(cell, in_name=True)),
    "phone": contacts.read_phone,
    "postcode": contacts.read_code,
    "year": lambda cell: _years(times.read_dates(cell)),
}
CELL_KINDS = frozenset(_CELL_READERS)


def read_aloud(
    text: str, cells: Mapping[str, str] | None = None, language: Language = ENGLISH
) -> str:
    """`cells` holds parts of the text whose words are known already, from `cell_aloud`."""
    if not language.is_english:
        from dialogue.speech.aloud.other_languages import read_aloud_in

        return read_aloud_in(language, text)
    return _tidy("".join(_parts(text, sorted((cells or {}).items(), key=lambda c: len(c[0])))))


@lru_cache(maxsize=4096)
def cell_aloud(cell: str, kind: str) -> str:
    """`kind` is one of `CELL_KINDS`."""
    return _tidy(_words(_CELL_READERS[kind](cell.rstrip(". "))))


def _parts(text: str, cells: list[tuple[str, str]]) -> Iterator[str]:
    """The last cell is sought first."""
    if not cells:
        yield _words(text)
        return
    written, said = cells[-1]
    # The cell "20" is no part of "$20" or "20.5".
    ending = re.compile(r"(?!\w|[.,:]\d)" + (STOP if written.endswith(".") else ""))
    written, done = written.rstrip(". "), 0
    start = text.find(written) if written else -1
    while start >= 0:
        end = ending.match(text, start + len(written))
        if end and text[start - 1 : start] in " “(":
            yield from _parts(text[done:start], cells[:-1])
            yield said
            done = end.end()
        start = text.find(written, max(done, start + 1))
    yield from _parts(text[done:], cells[:-1])


def _words(text: str, in_name: bool = False) -> str:
    text = re.sub(r"[^\S\n]+", " ", text)
    text = re.sub("★+", lambda found: f"{len(found[0])}★", text) if "★★" in text else text
    text = figures.read_fraction_signs(contacts.read_links(text))
    for reader in _NUMBER_READERS:
        text = reader(text) if has_digit(text) else text
    text = addresses.read_saints_and_doctors(times.read_days(text))
    if has_digit(text):
        text = figures.read_figures(text, are_labels=in_name)
    return shorthand.read_symbols(
        shorthand.read_abbreviations(quantities.read_currency_signs(text))
    )


def _years(text: str) -> str:
    text = re.sub(r"(?<=\d{4}) ?[-–] ?(?=\d{4})", " to ", text)
    return re.sub(r"\b((?:1\d|20)\d\d)(?:\.0)?\b", lambda found: in_pairs(found[1]), text)


def _tidy(text: str) -> str:
    text = re.sub(r" (?=[,.?!:;])", "", " ".join(text.split()))
    text = re.sub(r",+(?=[,.?!:;])|^, |(?<=[.?!:;]),|,$", "", text)
    return re.sub(r"\ba (?=eight|eleven)", "an ", text)
