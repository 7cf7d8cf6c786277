"""The reports' charts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from plotly.graph_objects import Bar, Figure, Scatter
from plotly.subplots import make_subplots
from scipy.stats import sem

from callroom.colours import PALETTE, colours_of
from callroom.lab.reproduce.report import Rows

_STEP = 10

# For each panel and each arm, a row for each seed and a column for each call.
Curves = Mapping[str, Mapping[str, np.ndarray]]


def _panels(titles: list[str], **options: Any) -> Figure:
    figure = make_subplots(
        cols=len(titles), subplot_titles=titles, horizontal_spacing=0.04, **options
    )
    return figure.update_layout(
        template="simple_white",
        height=430,
        margin={"l": 60, "r": 10, "t": 40, "b": 40},
        legend={"orientation": "h", "y": -0.22},
    )


def curves_chart(curves: Curves, measure: str) -> tuple[Figure, Rows]:
    """Means over seeds, with bands of one standard error."""
    figure, rows = _panels(list(curves), shared_yaxes=True), []
    named: set[str] = set()
    colours = colours_of(arm for arms in curves.values() for arm in arms)
    for column, (panel, arms) in enumerate(curves.items(), start=1):
        for arm, values in arms.items():
            calls = np.arange(_STEP, values.shape[1] + 1, _STEP)
            mean, error = values[:, calls - 1].mean(axis=0), sem(values[:, calls - 1])
            shared = {"legendgroup": arm, "name": arm, "mode": "lines"}
            band = Scatter(
                x=[*calls, *calls[::-1]],
                y=[*(mean + error), *(mean - error)[::-1]],
                fill="toself",
                fillcolor=colours[arm],
                opacity=0.15,
                line={"width": 0},
                hoverinfo="skip",
                showlegend=False,
                **shared,
            )
            line = {"color": colours[arm], "width": 3 if arm == "active_gp" else 1.5}
            curve = Scatter(x=calls, y=mean, line=line, showlegend=arm not in named, **shared)
            named.add(arm)
            figure.add_traces([band, curve], rows=1, cols=column)
            rows += [
                {"panel": panel, "arm": arm, "call": n, measure: round(m, 2), "error": round(e, 2)}
                for n, m, e in zip(calls.tolist(), mean.tolist(), error.tolist(), strict=True)
            ]
    return figure.update_xaxes(title="calls").update_yaxes(title=measure, col=1), rows


def maps_chart(maps: Mapping[str, Mapping[str, list[Any]]]) -> tuple[Figure, Rows]:
    figure, rows = _panels(list(maps)), []
    for column, (title, points) in enumerate(maps.items(), start=1):
        calls = [
            dict(zip(points, each, strict=True)) for each in zip(*points.values(), strict=True)
        ]
        rows += [{"map": title, **call} for call in calls]
        for success, name, symbol in ((True, "success", "circle"), (False, "failure", "x")):
            own = [call for call in calls if call["success"] == success]
            x, y, turns = ([call[key] for call in own] for key in ("x", "y", "turns"))
            marker = {"symbol": symbol, "size": 6, "color": turns, "coloraxis": "coloraxis"}
            trace = Scatter(x=x, y=y, mode="markers", marker=marker, name=name, legendgroup=name)
            figure.add_trace(trace.update(showlegend=column == 1), row=1, col=column)
    colours = {"colorscale": "Viridis", "cmax": 16, "cmin": 1, "colorbar": {"title": "turns"}}
    figure.update_layout(coloraxis=colours, legend={"y": -0.05})
    return figure.update_xaxes(visible=False).update_yaxes(visible=False), rows


def accuracy_chart(rows: Rows) -> Figure:
    sizes = list(dict.fromkeys(row["training calls"] for row in rows))
    figure = _panels([f"Trained on {size:,} calls" for size in sizes], shared_yaxes=True)
    for column, size in enumerate(sizes, start=1):
        for model, colour in zip(
            dict.fromkeys(row["model"] for row in rows), PALETTE, strict=False
        ):
            own = [row for row in rows if (row["model"], row["training calls"]) == (model, size)]
            tests, scores = ([row[key] for row in own] for key in ("test", "F-measure"))
            bars = Bar(x=tests, y=scores, name=model, marker_color=colour, legendgroup=model)
            figure.add_trace(bars.update(showlegend=column == 1), row=1, col=column)
    figure.add_hline(0.93, line_dash="dot", line_width=1, opacity=1)
    return figure.update_yaxes(range=[0, 1.05]).update_yaxes(title="F-measure", col=1)
