"""A report as one self-contained HTML file, with a CSV file for each table and chart."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Template
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

Rows = list[dict[str, object]]


@dataclass(frozen=True)
class Section:
    # Also the name of its CSV file.
    key: str
    title: str
    text: str
    rows: Rows
    # Shown in place of the rows, or above them if `show_rows`.
    chart: Figure | None = None
    show_rows: bool = True

    @property
    def table(self) -> list[list[object]]:
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        cells = [[_blank_if_none(row.get(column)) for column in columns] for row in self.rows]
        return [list(columns), *cells]

    @property
    def chart_html(self) -> str:
        options = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
        return (
            self.chart.to_html(options, full_html=False, include_plotlyjs=False)
            if self.chart
            else ""
        )


def _blank_if_none(value: object) -> object:
    return "" if value is None else value


def write_report(folder: Path, title: str, summary: str, sections: Sequence[Section]) -> Path:
    for section in sections:
        if section.rows:
            with (folder / f"{section.key}.csv").open(
                "w", encoding="utf-8-sig", newline=""
            ) as file:
                csv.writer(file).writerows(section.table)
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    context = {
        "title": title,
        "summary": summary,
        "sections": sections,
        "plotly": get_plotlyjs(),
    }
    page = folder / "report.html"
    page.write_text(Template(template, autoescape=True).render(context), encoding="utf-8")
    return page
