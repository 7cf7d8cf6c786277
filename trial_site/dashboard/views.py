"""A study's dashboard, and the downloads of its figures."""

import re
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from django.contrib.staticfiles import finders
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.utils.http import content_disposition_header

from callroom.colours import colours_of
from dialogue.languages.language import Language
from trial_site.analysis.call_columns import load_columns
from trial_site.analysis.call_facts import uses_endpoints
from trial_site.analysis.cautions import cautions_about
from trial_site.analysis.counting import CallColumns
from trial_site.analysis.main_comparison import MainResult, main_result
from trial_site.analysis.results import furthest_common_call
from trial_site.calls.corrections import error_unit, fully_transcribed, word_errors
from trial_site.calls.hold import calls_by_version, changes_of, hold_of
from trial_site.dashboard import curves, questionnaires, reward_checks
from trial_site.dashboard.comparison import (
    accounts_table,
    compare,
    main_tables,
    withheld_measure,
)
from trial_site.dashboard.health import health_of
from trial_site.dashboard.large_studies import Context, render_figures
from trial_site.dashboard.running_costs import running_costs
from trial_site.dashboard.tables import FigureTable
from trial_site.listening.tables import listeners_tables
from trial_site.preferences.choices import Pair
from trial_site.preferences.pairs import load_pairs
from trial_site.preferences.tables import preference_tables
from trial_site.studies.access import for_researchers, may_change
from trial_site.studies.models import Study
from trial_site.studies.pinned import Unavailable


@dataclass(frozen=True)
class Figures:
    """A study's figures, under the choices in a page's address."""

    study: Study
    choices: QueryDict

    def _number(self, name: str, default: int) -> int:
        given = self.choices.get(name, "")
        return max(1, int(given[:9])) if given.isdecimal() else default

    @property
    def without_excluded(self) -> bool:
        return "without_excluded" in self.choices

    @cached_property
    def counted(self) -> CallColumns:
        return load_columns(self.study, self.without_excluded)

    @property
    def window(self) -> int:
        return self._number("window", curves.usual_window(self.counted))

    @property
    def evaluation(self) -> bool:
        """Unless a phase is chosen, it is the latest that has calls."""
        given = self.choices.get("phase")
        return given == "evaluation" if given else bool(self.counted["evaluation"].any())

    @property
    def baseline(self) -> str:
        given = self.choices.get("baseline", "")
        return given if given in self.counted.arms else self.study.plan.compared_arms[0].label

    @cached_property
    def main(self) -> MainResult | None:
        return main_result(self.study, self.counted)

    @property
    def withheld(self) -> str:
        return withheld_measure(self.study, self.main)

    def curves(self) -> list[FigureTable]:
        return curves.learning_curves(self.counted, self.window)

    def comparison(self) -> list[FigureTable]:
        first = self._number("first", 1)
        last = self._number("last", furthest_common_call(self.counted, self.evaluation))
        return compare(self.counted, self.evaluation, first, last, self.baseline, self.withheld)

    @cached_property
    def _pairs(self) -> list[Pair]:
        return load_pairs(self.study)

    def findings(self) -> list[FigureTable]:
        return main_tables(self.main, self._pairs) if self.main else []

    def preferences(self) -> list[FigureTable]:
        return [FigureTable(*e) for e in preference_tables(self.study, self._pairs, self.withheld)]

    def listeners(self) -> list[tuple[str, list[FigureTable]]]:
        found = listeners_tables(self.study)
        return [(account, [FigureTable(*each) for each in tables]) for account, tables in found]

    def accounts(self) -> list[FigureTable]:
        return [accounts_table(self.counted, uses_endpoints(self.study)), running_costs(self.study)]

    def spot_checks(self) -> list[FigureTable]:
        return reward_checks.against_spot_checks(self.counted)

    def table(self, key: str) -> FigureTable:
        if key.startswith(("scores-", "differences-", "answers-")):
            return questionnaires.table_of(self.choices, self.study, key)
        if key == "map":
            try:
                return reward_checks.embedding_map(self.study, self.without_excluded)
            except Unavailable as error:
                raise Http404 from error
        for source in (
            self.findings,
            self.accounts,
            self.preferences,
            self.curves,
            self.comparison,
            self.spot_checks,
            lambda: [table for _, tables in self.listeners() for table in tables],
            lambda: health_of(self.study, self.counted).tables,
        ):
            for table in source():
                if table.key == key:
                    return table
        raise Http404


@cache
def _plotly_style_ids() -> list[str]:
    """Plotly adds an inline style for its maps, unless an element already has that style's id.

    The content policy refuses the style, no chart here needs it, and each release has another id.
    """
    script = Path(str(finders.find("plotly/plotly.min.js"))).read_text(encoding="utf-8")
    return re.findall(r'getElementById\("([0-9a-f]{64})"\)', script)


def _size(training: CallColumns, key: str) -> int:
    if key not in training.measures:
        return int(np.count_nonzero(~np.isnan(training[key])))
    return sum(training.of_arm(name).count(key) for name in training.arms)


def _shown(study: Study, choices: QueryDict) -> Context:
    figures = Figures(study, choices)
    counted, learning, main = figures.counted, figures.curves(), figures.main
    scores, calibration = figures.spot_checks()
    training = counted.where(counted["evaluation"] == 0)
    language = Language(study.plan.language)
    errors, words, transcribed = word_errors(fully_transcribed(study), language)
    return {
        "health": health_of(study, counted),
        "has_calls": len(counted) > 0,
        "window": figures.window,
        "curves": [(each, _size(training, each.key)) for each in learning if each.rows],
        "unrated": [name for name in counted.arms if not training.of_arm(name).count("rated")],
        "cautions": cautions_about(study, counted, main),
        "findings": figures.findings(),
        "standing": main and main.standing,
        "preferences": figures.preferences(),
        "accounts": figures.accounts(),
        "scorers": counted.scorers,
        "arms": list(counted.arms),
        "baseline": figures.baseline,
        "evaluation": figures.evaluation,
        "withheld": figures.withheld,
        "comparison": figures.comparison(),
        "lone_learners": any(
            len(counted.arms[arm.name]) == 1 for arm in study.arms.filter(learns=True)
        ),
        "listeners": figures.listeners(),
        "scores": scores,
        "calibration": calibration,
        "word_error_rate": 100 * errors / words if words else None,
        "error_unit": error_unit(language),
        "transcribed": transcribed,
        "charts": {
            "colours": colours_of(counted.arms),
            "tables": {each.key: vars(each) for each in (*learning, calibration)},
        },
    }


@for_researchers
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    calls = calls_by_version(study)
    rest = {
        "hold": hold_of(study),
        "versions": [(each, calls[each], change) for each, change in changes_of(calls).items()],
        "may_change": may_change(request.user, study),
        "without_excluded": "without_excluded" in request.GET,
        "plotly_style_ids": _plotly_style_ids(),
    }
    figures = partial(_shown, study, request.GET)
    return render_figures(request, study, "dashboard/dashboard.html", figures, rest)


@for_researchers
def download(request: HttpRequest, study: Study, key: str, kind: str) -> HttpResponse:
    if kind not in ("csv", "tex", "json"):
        raise Http404
    table = Figures(study, request.GET).table(key)
    if kind == "json":
        return JsonResponse(vars(table))
    text, media = (table.csv(), "csv") if kind == "csv" else (table.latex(), "x-tex")
    disposition = content_disposition_header(True, f"{study.slug}-{table.key}.{kind}")
    headers = {"Content-Disposition": str(disposition)}
    return HttpResponse(text, f"text/{media}; charset=utf-8", headers=headers)
