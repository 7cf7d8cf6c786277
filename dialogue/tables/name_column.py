"""Which column of a table holds its names."""

import re
from collections.abc import Sequence
from functools import lru_cache

_THINGS = (
    "title|model|product|item|hotel|restaurant|venue|laptop|car|business|listing|attraction|"
    "movie|film|book|game|track|song|course|recipe|dish"
)
# Whatever else has a name, and is seldom what a row is.
_OTHERS = "owner|host|user|contact|manager|file|type|category|brand|street|first|last|job|display"
_NOT_NAMES = re.compile(
    r"(.* )?(id|uuid|code|sku|ref|no|slug|url|link|website|image|e?mail|address|phone|telephone|"
    r"postcode|date|description|summary|notes?)"
)
_OWN, _NAMED_THING, _NESTED, _ROW_LABELS, _THING, _NAMED, _UNTOLD, _NEVER = range(8)
_RANKS = {
    _OWN: r"((full|common|official|display|english) ?)?names?( (en|english|common))?|nom|nombre|"
    r"nome|naam|nazwa|název",
    _NAMED_THING: rf"({_THINGS}) ?(name|title)|name of .+|title|"
    r"(nom|nombre|nome|naam|nazwa|název) .+|titre|titulo|título|titolo|titel",
    _THING: rf"({_THINGS})s?|label",
    _NAMED: rf"(?!({_OTHERS}) ?(name|title)).+(name|title)|name .+",
}
_CODE = re.compile(r"\S*[\d_/@]\S*|[A-Z]{1,3}|[a-z]+(-[a-z]+)+")
_WORDLESS = re.compile(r"[\W\d]*|[-$£€]?[\d.,]+ ?\S{1,4}|\w+://.*")
_LONGEST_NAME_WORDS = 10


@lru_cache(maxsize=1024)
def name_rank(heading: str) -> int:
    """How plainly a heading says that it stands over names. Lower is plainer."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))).lower()
    if _NOT_NAMES.fullmatch(words):
        return _NEVER
    if re.fullmatch(r"(fields|attributes|properties|tags|data) (name|title)", words):
        return _NESTED
    return next((rank for rank, form in _RANKS.items() if re.fullmatch(form, words)), _UNTOLD)


def names_things(heading: str) -> bool:
    return name_rank(heading) <= _THING


def headed_as_names(headings: Sequence[str], columns: Sequence[Sequence[str]]) -> int | None:
    """The position of the column whose heading says most plainly that it has the names."""
    found = []
    for position, (heading, cells) in enumerate(zip(headings, columns, strict=True)):
        rank = name_rank(heading)
        if not (heading or position) and _wordy(cells) and not _coded(cells):
            rank = _ROW_LABELS
        # Nothing else stands in for a first column that should have the names and has none.
        if position == 0 and rank <= _THING and not any(cells):
            found.append((rank, 0, position))
        if rank >= _UNTOLD or 2 * sum(map(bool, cells)) < len(cells):
            continue
        # Models and products repeat, but not as a column of Mr and Mrs does.
        distinct = len(set(cells) - {""})
        enough = min(len(cells) / 4, 20) if rank < _NAMED else len(cells) / 2
        if distinct > enough and (rank < _THING or _wordy(cells)):
            found.append((rank, -distinct, position))
    return min(found)[2] if found else None


def varied_like_names(headings: Sequence[str], columns: Sequence[Sequence[str]]) -> list[int]:
    """The columns that could hold names, or just one if it is clearly the likeliest."""
    distinct = [len(set(cells) - {""}) / len(cells) for cells in columns]
    wordy = [n for n, cells in enumerate(columns) if _wordy(cells)]
    varied = [n for n in wordy if distinct[n] > 0.5 and name_rank(headings[n]) != _NEVER]
    varied = [n for n in varied if not _coded(columns[n])] or varied
    # Tables put what a row is about before what is said of it. Two rows are too few to tell.
    if varied and (varied[0] == 0 or len(columns[0]) > 2):
        return [next(n for n in varied if distinct[n] >= 0.8 * max(distinct[m] for m in varied))]
    # In a table with a row for each country and year, say, even the names repeat.
    repeating = (n for n in wordy if n < 3 and len(set(columns[n])) >= 20)
    return varied or list(repeating)[:1]


def _wordy(cells: Sequence[str]) -> bool:
    own = [cell for cell in cells[:: len(cells) // 200 + 1] if cell]
    short = sum(len(cell.split()) for cell in own) <= _LONGEST_NAME_WORDS * len(own)
    return short and 2 * sum(bool(_WORDLESS.fullmatch(cell)) for cell in own) < len(own)


def _coded(cells: Sequence[str]) -> bool:
    own = [cell for cell in cells[:200] if cell]
    return 2 * sum(bool(_CODE.fullmatch(cell)) for cell in own) > len(own)
