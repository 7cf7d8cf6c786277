"""A report's tables and words, from the same code as the dashboard's."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from django.db.models import Max, Min

from callroom.home import VERSION
from dialogue.languages.language import Language
from trial_site.analysis.call_columns import columns_of
from trial_site.analysis.call_facts import load_facts, uses_endpoints
from trial_site.analysis.cautions import cautions_about
from trial_site.analysis.counting import CallColumns
from trial_site.analysis.main_comparison import (
    MainResult,
    locked_version,
    main_result,
    stopped_short,
)
from trial_site.analysis.methods import analysis_in_words, design_in_words
from trial_site.analysis.questionnaires import Answered, load_answers, scores_in
from trial_site.analysis.results import Stated, exploratory_rows, furthest_common_call
from trial_site.analysis.standings import STANDINGS
from trial_site.calls.hold import calls_by_version
from trial_site.calls.models import Call, EndReason
from trial_site.dashboard.comparison import (
    accounts_table,
    by_measure,
    main_tables,
    simulated_table,
    span_in_words,
    withheld_measure,
)
from trial_site.dashboard.questionnaires import score_in_words
from trial_site.dashboard.tables import FigureTable, Rows
from trial_site.listening.tables import listeners_tables
from trial_site.preferences.choices import Pair
from trial_site.preferences.pairs import load_pairs
from trial_site.preferences.tables import preference_tables
from trial_site.questionnaires.scoring import scale_of
from trial_site.report.account import what_happened
from trial_site.report.recompute import ending_rows, flow_rows
from trial_site.report.records import Worker, worker_rows
from trial_site.studies.blocks import calls_in_block
from trial_site.studies.costs import counted, listed
from trial_site.studies.models import Study
from trial_site.studies.outcomes import measures_of, score_key


@dataclass(frozen=True)
class Report:
    study: Study

    @cached_property
    def facts(self) -> dict[str, Sequence[Any]]:
        return load_facts(self.study, with_ids=True)

    @cached_property
    def _answered(self) -> list[Answered]:
        asked = self.study.plan.questionnaires
        return [load_answers(self.study, each, without_excluded=True) for each in asked]

    @cached_property
    def kept(self) -> CallColumns:
        return columns_of(self.study, self.facts, self._answered).kept().numbered()

    @cached_property
    def main(self) -> MainResult | None:
        return main_result(self.study, self.kept)

    @cached_property
    def _pairs(self) -> list[Pair]:
        return load_pairs(self.study)

    @cached_property
    def main_tables(self) -> list[FigureTable]:
        return [e for e in main_tables(self.main, self._pairs) if e.rows] if self.main else []

    @cached_property
    def preferences(self) -> list[FigureTable]:
        return [FigureTable(*e) for e in preference_tables(self.study, self._pairs, self.withheld)]

    @cached_property
    def listeners(self) -> list[tuple[str, list[FigureTable]]]:
        found = listeners_tables(self.study)
        return [(account, [FigureTable(*each) for each in tables]) for account, tables in found]

    @cached_property
    def rehearsal(self) -> tuple[Study, dict[str, Sequence[Any]]] | None:
        """With the facts of its bots' calls, if there are any. A preview is no bot's."""
        if not (copy := Study.objects.filter(original=self.study).first()):
            return None
        bots = set(copy.participants.filter(is_bot=True).values_list("pk", flat=True))
        facts = load_facts(copy, with_ids=True)
        own = [caller in bots for caller in facts["caller"]]
        return (copy, {n: list(compress(e, own)) for n, e in facts.items()}) if any(own) else None

    @cached_property
    def simulated(self) -> list[FigureTable]:
        if not self.rehearsal:
            return []
        table = simulated_table(self.kept, columns_of(*self.rehearsal, ()).kept().numbered())
        return [table] if table.rows else []

    @cached_property
    def workers(self) -> list[Worker]:
        return worker_rows(self.study)

    @cached_property
    def flow(self) -> FigureTable:
        rows = flow_rows([each._asdict() for each in self.workers], self.kept, STANDINGS)
        return FigureTable("workers", "Who entered, left and was excluded", rows)

    @cached_property
    def endings(self) -> FigureTable:
        rows = ending_rows(self.kept)
        shown = [row | {"End reason": EndReason(row["End reason"]).label} for row in rows]
        return FigureTable(
            "endings", "How their calls ended, with those that do not count", rows, shown
        )

    @cached_property
    def accounts(self) -> FigureTable:
        return accounts_table(self.kept, uses_endpoints(self.study))

    @cached_property
    def happenings(self) -> list[str]:
        return what_happened(self.study, self.kept)

    @cached_property
    def exploratory(self) -> list[FigureTable]:
        tables = []
        for key, rows in exploratory_rows(self.kept, self.baseline, self.withheld).items():
            evaluation = key.startswith("evaluation")
            span = span_in_words(evaluation, 1, furthest_common_call(self.kept, evaluation))
            title = f"Means over {span}, with 95% intervals"
            if key.endswith("differences"):
                title = (
                    f"Differences {'in scores ' * ('score' in key)}from {self.baseline} over "
                    f"{span}, with intervals that hold together for all {len(rows)}"
                )
            tables += [by_measure(key, title, rows, self.kept)] if rows else []
        return tables

    @property
    def baseline(self) -> str:
        return self.study.plan.compared_arms[0].label

    @property
    def withheld(self) -> str:
        return withheld_measure(self.study, self.main)

    @cached_property
    def scores(self) -> FigureTable:
        rows: Rows = []
        shown: Rows = []
        scores = (score for each in self._answered for score in scores_in(each))
        for score, arm in ((each, arm) for each in scores for arm in each.arms):
            name = score.questionnaire.name
            rows.append(
                {"questionnaire": name, "score": score.subscale, "questions": score.questions}
                | asdict(arm)
                | {"alpha_over_all_arms": score.alpha}
                | {"alpha_over_all_low": score.alpha_low, "alpha_over_all_high": score.alpha_high}
            )
            title = f"{name}: {score.subscale} ({counted(score.questions, 'question')})"
            shown.append({"Score": title} | score_in_words(score, arm))
        return FigureTable("questionnaires", "Scores, with Cronbach's alpha", rows, shown)

    @property
    def tables(self) -> list[FigureTable]:
        of_calls = (self.flow, self.endings, self.accounts, *self.exploratory, *self.preferences)
        labels = (table for _, tables in self.listeners for table in tables)
        rest = (self.scores, *labels, *self.simulated)
        return [each for each in (*self.main_tables, *of_calls, *rest) if each.rows]

    @cached_property
    def cautions(self) -> list[str]:
        study, lines = self.study, []
        if study.is_rehearsal or study.participants.filter(is_bot=True).exists():
            lines.append("These figures include bots, which are simulated callers, or previews.")
        if self.main and not (study.original or study).preregistered_at:
            lines.append("The study is still a draft, so its main comparison is not locked.")
        if len(versions := calls_by_version(study)) > 1:
            sizes = (f"{calls:,} on version {number}" for number, calls in versions.items())
            lines.append(f"An upgrade changed the system. Its calls are pooled: {listed(sizes)}.")
        lone = (arm.name for arm in study.arms.filter(learns=True) if arm.learners.count() == 1)
        if names := list(lone):
            lines.append(
                f"With one learner in {listed(names)}, a result is about that learner alone."
            )
        return lines + cautions_about(study, self.kept, self.main)

    @cached_property
    def methods(self) -> list[str]:
        study, plan = self.study, self.study.plan
        calls = Call.objects.filter(learner__arm__study=study)
        days = calls.aggregate(first=Min("started_at"), last=Max("started_at"))
        pay = study.participants.aggregate(least=Min("agreed_pay"), most=Max("agreed_pay"))
        source = "Prolific" if plan.platform == "prolific" else "a link"
        sentences = [
            f"The trial runs on Callroom {VERSION}, and workers come to it through {source}."
        ]
        if days["first"]:
            sentences.append(
                f"From {days['first']:%Y-%m-%d} to {days['last']:%Y-%m-%d}, "
                f"{counted(len(np.unique(self.kept['caller'])), 'worker')} made "
                f"{counted(len(self.kept), 'call')} that count."
            )
        if pay["most"]:
            amounts = " to ".join(dict.fromkeys(map(plan.money, pay.values())))
            sentences.append(
                f"The pay is {amounts} for about {counted(plan.minutes, 'minute')}, whatever the "
                "ratings and the success of the calls."
            )
        sentences.append(f"The calls are in {Language(plan.language).name}.")
        sentences += ["Workers give their consent first."] * bool(plan.consent)
        analysis = analysis_in_words(study, self.main.stated if self.main else None)
        if locked_version(study) != self.kept.version:
            analysis += " The locked result is analysed as the preregistration says instead."
        return [" ".join([*sentences, design_in_words(study)]), analysis]

    def as_json(self) -> dict[str, Any]:
        """The figures, and the settings that `recompute.py` needs."""
        plan = self.study.plan
        stated = [each.name for each in fields(Stated)]
        design = {
            "arms": {
                arm.name: {"learners": len(numbers), "numbers": numbers, "learns": arm.learns}
                for arm in self.study.arms.all()
                for numbers in [list(arm.learners.values_list("number", flat=True))]
            },
            "main": self.main and {name: getattr(self.main.stated, name) for name in stated},
            "locked_version": locked_version(self.study),
            "baseline": self.baseline,
            "withheld": self.withheld,
            "measures": list(map(asdict, measures_of(plan).values())),
            "calls_in_block": calls_in_block(plan),
            "asks_preference": plan.asks_preference,
            "rounds": dict(self.study.rounds.values_list("number", "questions")),
            "standings": STANDINGS,
            "scores": [
                {
                    "questionnaire": each.name,
                    "score": name,
                    "key": score_key(each, name),
                    "kind": each.score,
                    "scale": scale_of(each, name),
                    "reversed": {each.items[n].name: each.items[n].reversed for n in places},
                }
                for each in plan.questionnaires
                for name, places in each.subscales.items()
            ],
        }
        locked_at = (self.study.original or self.study).preregistered_at
        return {
            "study": self.study.slug,
            "preregistered_at": locked_at and locked_at.isoformat(timespec="seconds"),
            "is_final": bool(self.main and self.main.is_final),
            "closed_early": stopped_short(self.study) > 0,
            "scorers": self.kept.scorers,
            "cautions": self.cautions,
            "what_happened": self.happenings,
            "methods": self.methods,
            "design": design,
            "figures": {table.key: table.rows for table in self.tables},
        }
