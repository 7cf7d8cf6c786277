"""A figure's numbers, to show and to download."""

import io
import re
from dataclasses import dataclass, field

from trial_site.spreadsheets import row_writer

Rows = list[dict[str, object]]
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "–": "--",
    "−": "$-$",
    # After \\, a bracket would be read as an option.
    "[": "{[}",
}


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    # One plain value to a cell, for the CSV file.
    rows: Rows
    # The same as people read it, where that differs.
    shown: Rows = field(default_factory=list)

    @property
    def grid(self) -> list[list[object]]:
        return _grid(self.shown or self.rows, blank="–")

    def csv(self) -> str:
        file = io.StringIO()
        write = row_writer(file)
        for row in _grid(self.rows, blank=""):
            write(row)
        return file.getvalue()

    def latex(self) -> str:
        """It needs the booktabs package."""
        head, *body = (" & ".join(map(_escaped, row)) + r" \\" for row in self.grid)
        columns = "l" + "r" * (len(self.grid[0]) - 1)
        rules = [r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
        lines = [f"% {self.title}", rf"\begin{{tabular}}{{{columns}}}", *rules, r"\end{tabular}"]
        return "\n".join(lines) + "\n"


def _grid(rows: Rows, blank: str) -> list[list[object]]:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[blank if row.get(each) is None else row[each] for each in columns] for row in rows]
    return [list(columns), *cells]


def _escaped(cell: object) -> str:
    special = r"[&%$#_{}\\~^<>–−\[]"
    return re.sub(special, lambda found: _LATEX.get(found[0], f"\\{found[0]}"), str(cell))
