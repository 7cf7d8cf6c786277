"""A figure's numbers, to show and to download."""

import io
from dataclasses import dataclass, field

from django.utils.html import format_html_join
from django.utils.safestring import mark_safe

from trial_site.dashboard.latex import in_parts, pieces_of, tabulars
from trial_site.store.spreadsheets import row_writer

Rows = list[dict[str, object]]


@dataclass(frozen=True)
class FigureTable:
    key: str
    title: str
    # One plain value to a cell, for the CSV file.
    rows: Rows
    # The same as people read it, where that differs.
    shown: Rows = field(default_factory=list)

    @property
    def grid(self) -> list[list[object]]:
        return _grid(self.shown or self.rows, blank="–")

    @property
    def html_grid(self) -> list[list[str]]:
        return [list(map(_html, row)) for row in self.grid]

    @property
    def narrow_html_grids(self) -> list[list[list[object]]]:
        """For paper, which does not scroll."""
        return in_parts(self.html_grid)

    def csv(self) -> str:
        file = io.StringIO()
        write = row_writer(file)
        for row in _grid(self.rows, blank=""):
            write(row)
        return file.getvalue()

    def latex(self) -> str:
        return tabulars(self.title, self.grid)


def _grid(rows: Rows, blank: str) -> list[list[object]]:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[_cell(row.get(each), blank) for each in columns] for row in rows]
    return [list(columns), *cells]


def _html(cell: object) -> str:
    """Where room is short, a name breaks after an underscore, and a figure between its pieces."""
    first, *rest = pieces_of(str(cell))
    name = format_html_join(mark_safe("_<wbr>"), "{}", zip(first.split("_")))
    return name + format_html_join("", ' <span class="unbroken">{}</span>', zip(rest))


def _cell(value: object, blank: str) -> object:
    # Adding zero turns the -0.0 that rounding leaves into 0.0.
    return blank if value is None else value + 0.0 if isinstance(value, float) else value
