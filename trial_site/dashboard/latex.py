"""A table as LaTeX that fits the width of the text. It needs only the booktabs package."""

import math
import re
from collections.abc import Sequence

# Beside the first. More than these go on in another table below.
_MOST_COLUMNS = 5
_SPECIAL = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "–": "--",
    "−": "$-$",
    # After a line's end, a bracket would be read as an option.
    "[": "{[}",
} | {character: f"\\{character}" for character in "&%$#_{}"}


def in_parts(grid: Sequence[Sequence[object]]) -> list[list[list[object]]]:
    """Each has the first column, and an even share of the others."""
    count = len(grid[0]) - 1
    size = math.ceil(count / math.ceil(count / _MOST_COLUMNS)) if count > 0 else 1
    starts = range(1, max(count, 1) + 1, size)
    return [[[*row[:1], *row[start : start + size]] for row in grid] for start in starts]


def tabulars(title: str, grid: Sequence[Sequence[object]]) -> str:
    """Not a float, so that it can go inside one."""
    parts = (_tabular("" if n else title, each) for n, each in enumerate(in_parts(grid)))
    return "\n\\medskip\n".join(parts)


def _tabular(title: str, grid: Sequence[Sequence[object]]) -> str:
    count = max(1, len(grid[0]))
    column = rf"p{{\dimexpr\linewidth/{count}-2\tabcolsep-1sp\relax}}"
    whole = rf"\multicolumn{{{count}}}{{p{{\dimexpr\linewidth-2\tabcolsep\relax}}}}"
    head, *body = map(_row, grid)
    lines = [
        rf"\noindent\begin{{tabular}}{{*{{{count}}}{{{column}}}}}",
        *[rf"{whole}{{\raggedright {_escaped(title)}}} \tabularnewline"] * bool(title),
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[object]) -> str:
    aligned = (
        rf"\ragged{'left' if n else 'right'} {_cell(str(each))}" for n, each in enumerate(cells)
    )
    return " & ".join(aligned) + r" \tabularnewline"


def pieces_of(text: str) -> list[str]:
    """A mean, its interval and its size."""
    return re.split(r" (?=\[|\(n = )", text)


def _cell(text: str) -> str:
    """Each piece gets a line. A long name breaks if it must."""
    return r"\\ ".join(" ".join(map(_breakable, line.split())) for line in pieces_of(text))


def _breakable(word: str) -> str:
    pieces = re.findall(r"[^_]{1,8}_*|_+", word) if len(word) > 10 else [word]
    return r"\penalty9000\relax ".join(map(_escaped, pieces))


def _escaped(text: str) -> str:
    return "".join(_SPECIAL.get(character, character) for character in text)
