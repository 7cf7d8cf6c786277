"""The report on Su et al. (2018): our results as tables and charts, beside the published ones."""

from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from callroom.lab.reproduce import charts
from callroom.lab.reproduce.real_ratings import RatingsReplay, rating_figures
from callroom.lab.reproduce.report import Rows, Section
from callroom.lab.reproduce.runs import DISAPPOINTED_SHARE, Run, simulator_for
from callroom.lab.reproduce.statistics import (
    ENOUGH_TO_TELL,
    ClassScores,
    locked_in,
    mean_and_error,
    moving_average,
    p_value,
    share,
)
from dialogue.pipeline.simulation.raters import RATERS
from policy.baselines import AtRandom, HandWritten
from policy.learning import SUCCESS_REWARD, call_return

# A row for each seed and a column for each call.
Columns = dict[str, np.ndarray]
Group = dict[Run, Columns]

_PAPER_CALLS, _PAPER_WINDOW = 850, 150
_PUBLISHED_TABLE_1 = {
    "offline_rnn": ("89.0 ± 1.8", None),
    "subjective": ("90.7 ± 1.7", "87.1 ± 1.0"),
    "active_gp_paper": ("91.7 ± 1.6", "90.9 ± 0.9"),
}
_PUBLISHED_TABLE_2 = {"failure": (1.0, 0.52, 0.68, 204), "success": (0.95, 1.0, 0.97, 1892)}


@dataclass(frozen=True)
class Results:
    calls: int
    groups: dict[str, Group]
    accuracy: Rows
    maps: dict[str, Any]
    replays: dict[RatingsReplay, dict[str, Any]]

    def span(self, first: int, last: int) -> tuple[slice, str]:
        """The paper's range of calls, scaled to this run's length, and its name."""
        start, stop = ((first - 1) * self.calls // _PAPER_CALLS, last * self.calls // _PAPER_CALLS)
        return slice(start, stop), f"{start + 1}–{stop}"

    def find(self, group: str, arm: str, raters: str) -> Columns:
        """An arm that never asks was run once, whoever rates."""
        own = {run.raters: each for run, each in self.groups[group].items() if run.arm == arm}
        return own.get(raters, own["honest"])


def sections(results: Results, seed: int) -> list[Section]:
    map_chart, map_rows = charts.maps_chart(results.maps)
    return [
        Section(
            "arms",
            "The arms compared",
            "Objective success in percent while learning. Failure recall is the share of all "
            "failed calls that were rewarded as failures. p is Welch's t-test against active_gp "
            "with the same raters. objective and offline_rnn never ask; subjective and agreement "
            "always do.",
            _comparison(results, "main"),
        ),
        _curves(results, "learning_curves", "Learning curves (Figures 8, 11 and 12)"),
        _curves(results, "questions", "Questions asked (Figure 13)"),
        Section(
            "table_1",
            "Table 1: success by stage",
            "Ours is objective success with noisy simulated raters. The paper's is real callers' "
            "own rating, from three learners an arm. p is Welch's t-test against subjective.",
            _table_1(results),
        ),
        Section(
            "table_2",
            "Table 2: predictions on calls that were not asked about",
            "Against the answer that the caller would have given, as in the paper. So with raters "
            "who err, even a perfect model would score low.",
            _table_2(results),
        ),
        Section(
            "real_ratings",
            "Real ratings: DSTC2 train, then dev",
            "Each model starts from nothing and sees a rating only if it asks. The label is the "
            "rating if asked, else the prediction. Brackets hold 95% intervals by caller. Settings "
            "were chosen on train alone. Ratings by DSTC2's crowd workers (Henderson, Thomson and "
            "Williams, 2014)."
            if results.replays
            else "Not run. Set CALLROOM_CORPORA to the folder that holds dstc2/.",
            _real(results, seed),
        ),
        Section(
            "other_callers",
            "Callers unlike those that the networks were trained on",
            "They are terse, lose patience sooner, change their minds more, and often hang up "
            "without a goodbye when content and with one when not.",
            _comparison(results, "brusque"),
        ),
        Section(
            "departures",
            "Each departure from the paper, undone",
            "active_gp with one change. p is against active_gp itself. The row that asks every "
            "time shows how much signal these raters leave.",
            _comparison(results, "variants"),
        ),
        Section(
            "lock_in",
            "Does active_gp lock into one answer?",
            "Over the second half of each run. A learner is locked into no if it rewards under "
            "20% of its successes, and into yes if it rewards over 80% of its failures. Each needs "
            f"{ENOUGH_TO_TELL} such calls, so brusque callers, who fail more, tell the most. "
            "In the new failure, "
            f"{DISAPPOINTED_SHARE:.0%} of callers who got all that they asked for say no and "
            "leave.",
            _lock_in(results),
        ),
        Section(
            "baselines",
            "Policies that do not learn",
            "On the same callers.",
            _baselines(results, seed),
        ),
        Section(
            "offline_rnn",
            "The off-line RNN (Figure 7)",
            "Training sets and test A are balanced, at 15% errors. Test B is not balanced, so an "
            "answer of success to every call already scores high: see failure recall too. "
            "The dotted line is the published result for 18,000 calls: above 0.93.",
            results.accuracy,
            charts.accuracy_chart(results.accuracy),
        ),
        Section(
            "embeddings",
            "The embeddings by t-SNE (Figures 9 and 10)",
            "In the paper, the supervised map splits by success and the unsupervised ones mostly "
            "by length. Real calls are DSTC2 dev, marked by their ratings.",
            map_rows,
            map_chart,
            show_rows=False,
        ),
    ]


def _success(columns: Columns, span: slice) -> np.ndarray:
    return columns["objective"][:, span].mean(axis=1)


def _failure_recall(columns: Columns, span: slice = slice(None)) -> np.ndarray:
    pairs = zip(columns["rewarded"][:, span], columns["objective"][:, span], strict=True)
    return np.array([share(rewarded == 0, truth == 0) for rewarded, truth in pairs])


def _comparison(results: Results, group: str) -> Rows:
    spans = [results.span(51, 100), results.span(401, 500), results.span(501, 850)]
    rows: Rows = []
    for run, columns in results.groups[group].items():
        ours = results.find("main" if group == "variants" else group, "active_gp", run.raters)
        returns = (SUCCESS_REWARD * columns["objective"] - columns["turns"])[:, spans[1][0]]
        late = spans[2][0]
        rows.append(
            {
                "raters": run.raters if columns["asked"].any() else "any",
                "arm": run.arm,
                **{
                    f"calls {name}": mean_and_error(_success(columns, span)) for span, name in spans
                },
                "p": None
                if ours is columns
                else p_value(_success(columns, late), _success(ours, late)),
                f"return {spans[1][1]}": mean_and_error(returns.mean(axis=1), scale=1, digits=2),
                "asked": mean_and_error(columns["asked"].mean(axis=1)),
                "failure recall": mean_and_error(_failure_recall(columns), digits=0),
            }
        )
    return rows


def _curves(results: Results, key: str, title: str) -> Section:
    window = _PAPER_WINDOW * results.calls // _PAPER_CALLS
    arms = list(dict.fromkeys(run.arm for run in results.groups["main"]))

    def curve(columns: Columns) -> np.ndarray:
        if key == "questions":
            return columns["asked"].cumsum(axis=1)
        return 100 * moving_average(columns["objective"], window)

    panels = {
        f"{raters} raters": {arm: curve(results.find("main", arm, raters)) for arm in arms}
        for raters in RATERS
    }
    chart, rows = charts.curves_chart(panels, "questions" if key == "questions" else "success, %")
    text = f"Objective success as a moving average over {window} calls, with one standard error."
    if key == "questions":
        text = (
            "The running total. The paper's active GP asked about 150 times in 850 calls (17.8%)."
        )
    return Section(key, title, text, rows, chart, show_rows=False)


def _table_1(results: Results) -> Rows:
    rows: Rows = []
    for stage, (span, name) in enumerate((results.span(401, 500), results.span(501, 850))):
        subjective = _success(results.find("main", "subjective", "noisy"), span)
        for arm in (*_PUBLISHED_TABLE_1, "active_gp"):
            ours = _success(results.find("main", arm, "noisy"), span)
            rows.append(
                {
                    "calls": name,
                    "arm": arm,
                    "ours (simulated)": mean_and_error(ours),
                    "p": None if arm == "subjective" else p_value(ours, subjective),
                    "published (real)": _PUBLISHED_TABLE_1.get(arm, (None, None))[stage],
                }
            )
    return rows


def _table_2(results: Results) -> Rows:
    def row(source: str, name: str, *figures: float) -> dict[str, object]:
        rounded = [round(each, 2) if each == each else None for each in figures]
        headings = ("precision", "recall", "F-measure", "calls")
        return {"model": source, "class": name, **dict(zip(headings, rounded, strict=True))}

    rows = [row("published (real)", name, *each) for name, each in _PUBLISHED_TABLE_2.items()]
    for arm in ("active_gp_paper", "active_gp"):
        for raters in RATERS:
            columns = results.find("main", arm, raters)
            unasked = columns["asked"] == 0
            for name, value in (("failure", 0), ("success", 1)):
                truth, predicted = (
                    columns[key][unasked] == value for key in ("answer", "predicted")
                )
                scores = ClassScores.of(truth, predicted)
                figures = (scores.precision, scores.recall, scores.f_measure, scores.count)
                rows.append(row(f"{arm}, {raters} raters (simulated)", name, *figures))
    return rows


def _real(results: Results, seed: int) -> Rows:
    rows: Rows = []
    for job, replayed in results.replays.items():
        name = job.arm + (", embedding from real calls" if job.real_embedding else "")
        columns = {key: np.array(value) for key, value in replayed.items() if key != "maps"}
        dev = columns["is_dev"]
        for part, chosen in (("both", dev | ~dev), ("train", ~dev), ("dev", dev)):
            own = {key: value[chosen] for key, value in columns.items()}
            rows.append({"model": name, "calls": part, **rating_figures(own, seed)})
    return rows


def _lock_in(results: Results) -> Rows:
    rows: Rows = []
    for run, columns in results.groups["lock_in"].items():
        late = slice(run.calls // 2, None)
        truth, rewarded, asked = (
            columns[key][:, late] == 1 for key in ("objective", "rewarded", "asked")
        )
        says_no, says_yes = locked_in(truth, rewarded)
        start = "trained policy" if run.trained_start else "empty policy"
        rows.append(
            {
                "setting": f"new failure after {run.new_failure_after}"
                if run.new_failure_after
                else start,
                "callers": run.callers,
                "model": run.arm,
                "raters": run.raters,
                "calls": run.calls,
                "seeds": len(truth),
                "locked into no": int(says_no.sum()),
                "locked into yes": int(says_yes.sum()),
                "too few failures to tell": int(((~truth).sum(axis=1) < ENOUGH_TO_TELL).sum()),
                "lowest success": f"{100 * truth.mean(axis=1).min():.0f}",
                "failure recall": mean_and_error(_failure_recall(columns, late), digits=0),
                "asked": mean_and_error(asked.mean(axis=1)),
            }
        )
    return sorted(rows, key=lambda row: str(row["setting"]))


def _baselines(results: Results, seed: int) -> Rows:
    rows: Rows = []
    for callers in ("usual", "brusque"):
        for name, policy in (("hand-written", HandWritten()), ("at random", AtRandom())):
            simulator, rng = simulator_for(callers), Random(seed)
            calls = (simulator.call(policy, rng) for _ in range(4 * results.calls))
            success, turns = np.array(
                [(each.objective, len(each.exchanges)) for each in calls], float
            ).T
            returns = np.array(list(map(call_return, success, turns)))
            rows.append(
                {
                    "callers": callers,
                    "policy": name,
                    "success": mean_and_error(success),
                    "turns": mean_and_error(turns, scale=1),
                    "return": mean_and_error(returns, scale=1, digits=2),
                }
            )
    return rows
