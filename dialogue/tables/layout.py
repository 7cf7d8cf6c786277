"""Telling a table's header and rows from what people write around and among them."""

import re
from collections.abc import Iterator, Sequence

from dialogue.errors import InputError
from dialogue.tables.name_column import names_things

# Rows of cells, by their number in the file.
Rows = dict[int, list[str]]

NUMBER = re.compile(r"[-+$£€]?[\d.,]+")
_SUMMARY = re.compile(
    r"(?:(?P<sum>(?:grand |sub-?)?totals?|sum|gesamt|summe)|(?P<mean>average|avg|mean)"
    r"|(?P<count>count)|(?:last )?updated|source)(?: \(.*\)| rows)?:?",
    re.IGNORECASE,
)
# More rows than this with such a label are a category of the table's own.
_MOST_SUMMARIES = 200
_UNIT = re.compile(
    r"[(\[].*[)\]]|[$£€¥%]|°[cf]|[kcm]?[gm][²2]?|[mgt]b|usd|eur|gbp|in|inch(es)?|h|hours|hrs|"
    r"min(ute)?s?|days|years|lbs?|oz|ft|mi(les)?|m?l|k?wh?|[mg]hz|mah|hp|cc|mp[gh]|km/h|kcal",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"(sources?|notes?|(last )?updated)( ?:.+)|[*†©].+|#\s.+|\(?\d+ rows?.*"
    r"|(exported|generated|printed) (on|by|at|from) .+|page \d+ of \d+",
    re.IGNORECASE,
)


def slot_name(heading: str) -> str:
    return " ".join(heading.lower().split())


def find_header(source: str, top: Rows, name: str) -> int:
    """The first row that is about as full as any. Titles and group headings have gaps."""
    filled = {number: sum(map(bool, cells)) for number, cells in top.items()}
    if max(filled.values(), default=0) < 2:
        raise InputError(f"{source} needs a header with a 'name' column and one more.")
    usual = sorted(filled.values())[len(filled) * 3 // 4]

    def fullest_from(number: int) -> int:
        """A heading that is merged downwards stands in both rows of a two-row header."""
        below = top.get(number + 1, [])
        repeats = any(a == b != "" for a, b in zip(top[number][:2], below, strict=False))
        return number + (repeats and filled[number + 1] > filled[number])

    # An index column, as pandas writes it, has no heading.
    full = [n for n, cells in top.items() if filled[n] + (not cells[0]) >= max(2, usual)]
    named = [n for n, cells in top.items() if name in map(slot_name, cells)]
    for number in named:
        if filled[number] > max(1, min(2, usual - 2)) and len(top[number]) >= usual:
            return fullest_from(number)
    # Lower down, a word such as "Hotel" is likelier to be a value, as in a column of kinds.
    headed = (
        n
        for n in full[:4]
        if any(map(names_things, top[n])) and not any(map(NUMBER.fullmatch, top[n]))
        if n == full[0] or _heads_numbers(top, n) or filled[n] > filled[full[0]]
    )
    return fullest_from(next(headed, named[0] if named and filled[named[0]] > 1 else full[0]))


def _heads_numbers(top: Rows, number: int) -> bool:
    below = next((cells for n, cells in top.items() if n > number), [])
    return any(map(NUMBER.fullmatch, below))


def is_units(cells: list[str], below: Sequence[list[str]]) -> bool:
    """Whether the row under the header holds units. A unit stands above numbers, or in brackets."""
    own = {
        n: c
        for n, c in enumerate(cells)
        if c not in ("", "-") and not re.fullmatch("(?i)units?:?", c)
    }
    if not (own and below):
        return False
    over_numbers = [
        n for n in own if any(NUMBER.fullmatch(row[n]) for row in below if n < len(row))
    ]
    known = [n for n, cell in own.items() if _UNIT.fullmatch(cell)]
    if len(known) == len(own):
        return 0 not in own or bool(over_numbers) or own[0][0] in "(["
    wordless = not any(cell[0].isdigit() for cell in own.values())
    return bool(known) and wordless and 0 not in own and len(over_numbers) == len(own)


def strays(body: Rows, header: list[str]) -> dict[int, str]:
    """The rows below the header that are not the table's own, each with what it is."""
    folded = list(map(slot_name, header))
    found = {
        number: "repeats the header"
        for number, cells in body.items()
        if cells[-1].lower() == folded[-1] and list(map(slot_name, cells)) == folded
    }
    own = {number: cells for number, cells in body.items() if number not in found}
    found |= dict.fromkeys(_notes(own, len(header)), "is a note")
    own = {number: cells for number, cells in body.items() if number not in found}
    return found | dict.fromkeys(_summaries(own), "is a total or a summary")


def _notes(body: Rows, width: int) -> Iterator[int]:
    numbers = list(body)
    lone = {n: "".join(cells) for n, cells in body.items() if sum(map(bool, cells)) == 1}
    end = len(numbers)
    while end > 1 and numbers[end - 1] in lone:
        end -= 1
    apart = False
    for index in range(end, len(numbers)):
        apart = apart or _stands_apart(numbers, index)
        text = lone[numbers[index]]
        sentence = width > 2 and len(text.split()) > 5
        if (apart and (width > 2 or " " in text)) or sentence or _NOTE.fullmatch(text):
            yield numbers[index]
    yield from (n for n in numbers[:end] if lone.get(n, "").startswith(("# ", "* ")))


def _stands_apart(numbers: list[int], index: int) -> bool:
    """Whether there is a wider gap above this row than above the one before it."""
    usual = numbers[index - 1] - numbers[index - 2] if index > 1 else 1
    return numbers[index] - numbers[index - 1] > usual


def _summaries(body: Rows) -> Iterator[int]:
    numbers = list(body)
    labels = {n: _SUMMARY.fullmatch(next(filter(None, cells))) for n, cells in body.items()}
    if sum(map(bool, labels.values())) > _MOST_SUMMARIES:
        return
    above: list[list[str]] = []
    section = 0
    for index, (number, label) in enumerate(labels.items()):
        apart = (
            index > 0 and _stands_apart(numbers, index) and all(map(labels.get, numbers[index:]))
        )
        cells = body[number]
        if (
            label
            and above
            and (
                apart
                or _shaped_otherwise(cells, above)
                or any(_adds_up(label.lastgroup, cells, rows) for rows in (above, above[section:]))
            )
        ):
            section = len(above)
            yield number
        else:
            above.append(cells)


def _column(rows: list[list[str]], position: int) -> list[str]:
    return [row[position] if position < len(row) else "" for row in rows]


def _shaped_otherwise(cells: list[str], above: list[list[str]]) -> bool:
    """It holds only figures, and has none of the words that every row above has in some column."""
    label = next(position for position, cell in enumerate(cells) if cell)
    if any(cell and _amount(cell) is None for cell in cells[label + 1 :]):
        return False
    above = above[-100:]
    for position in set(range(max(map(len, above)))) - {label}:
        column, (own,) = _column(above, position), _column([cells], position)
        words = [cell for cell in column if cell and _amount(cell) is None]
        if len(words) >= 0.9 * len(column) or (not own and all(column)):
            return True
    return False


def _adds_up(kind: str | None, cells: list[str], above: list[list[str]]) -> bool:
    """Whether its figures are what its label says of the rows above."""
    agreeing = []
    for position, cell in enumerate(cells):
        if (figure := _amount(cell)) is None:
            continue
        amounts = [each for each in map(_amount, _column(above, position)) if each is not None]
        total, counts = sum(amounts), [len(above), len(amounts)]
        mean = total / max(1, len(amounts))
        by_kind: dict[str, Sequence[float]] = {
            "sum": [total, *counts],
            "mean": [mean],
            "count": counts,
        }
        expected = by_kind.get(kind or "", ())
        rounding = 0.51 * 10 ** -len(f"{figure:.15g}".partition(".")[2])
        agreeing.append(len(above) > 1 and any(abs(figure - each) <= rounding for each in expected))
    # A small figure may agree by chance, so a row with words of its own needs to be called a total.
    wordy = sum(map(bool, cells)) > len(agreeing) + 1
    return any(agreeing) and (kind == "sum" or not wordy)


def _amount(cell: str) -> float | None:
    if not (found := re.match(r"[$£€]? ?([-+]?\d(?:[\d.,]| (?=\d{3}\b)){0,30})", cell)):
        return None
    whole, decimals = found[1], "0"
    if split := re.fullmatch(r"(.*)[.,](\d{1,2}|\d{4,})", whole):
        whole, decimals = split.groups()
    return float(f"{re.sub('[., ]', '', whole)}.{decimals}")
