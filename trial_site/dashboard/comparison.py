"""The arms side by side: the main comparison, and Table 1 of Su et al. over any range of calls."""

from collections.abc import Mapping, Sequence

from trial_site.analysis.counting import CallColumns
from trial_site.analysis.main_comparison import MainResult
from trial_site.analysis.results import (
    Row,
    account_rows,
    beside_simulated,
    keys_of,
    main_rows,
    side_by_side,
)
from trial_site.dashboard.tables import FigureTable, Rows
from trial_site.preferences.choices import Pair, Preferred
from trial_site.studies.measure import Measure
from trial_site.studies.models import Study

_READINGS = {
    "missing_at_worst": "Missing answers at their worst for it",
    "missing_at_best": "Missing answers at their best for it",
    "outages_as_failures": "Outages counted as failures",
    "scored_by": "Calls scored by",
}
_ACCOUNTS = {
    "calls": "Calls that count",
    "broken": "Broken by the arm",
    "walked_out": "Walked out of, with no rating",
    "share_drawn": "Drawn for a rating, %",
    "share_rated": "Rated, % of those drawn for it",
    "missing_ratings": "Other ratings that are missing",
    "share_of_blank_notes": "Blank notes, %",
    "share_typed": "Turns that were typed, %",
    "reply_secs": "Mean time of the replies given, s",
    "cut_replies": "Replies cut for their length",
    "untranscribed": "Not transcribed, and so in no figure of turns or timing",
    "got_no_answer": "Calls that got no answer",
    "tokens": "Tokens",
    "cost": "Cost of tokens",
    "left_out_outage": "Left out: an outage",
    "left_out_fault": "Left out: another fault",
    "left_out_nothing_said": "Left out: nothing was said",
    "left_out_excluded": "Left out: an excluded worker",
}
_CALLERS = {"real": "Real callers", "simulated": "Simulated", "difference": "Simulated less real"}
_OF_ENDPOINTS = ("cut_replies", "got_no_answer", "tokens", "cost", "left_out_outage")


def main_tables(result: MainResult, pairs: Sequence[Pair] = ()) -> list[FigureTable]:
    """The main result; the corrected one, where another was locked; and its other readings."""
    if result.stated.outcome == "preference":
        found = Preferred(result, pairs).tables()
    else:
        found = main_rows(result.stated, result.calls, result.locked_version)
    title = f"The {result.stated.in_words}, with 95% intervals"
    titles = {"main": title}
    if "main_corrected" in found:
        titles = {"main": f"{title}, as it was locked", "main_corrected": "The same, corrected"}
    tables = [
        FigureTable(key, words, found[key], [_main_row(row, result) for row in found[key]])
        for key, words in titles.items()
    ]
    shown = [_reading_row(row, result) for row in found["readings"]]
    title = "The corrected result" if len(tables) > 1 else "The same result"
    return [*tables, FigureTable("readings", f"{title}, read otherwise", found["readings"], shown)]


def _main_row(row: Row, result: MainResult) -> dict[str, object]:
    measure = result.calls.measures.get(row["measure"], result.stated.measure)
    words = {"Arm": row["arm"], measure.title: _in_words(row, measure), "Workers": row["callers"]}
    if row.get("share_rated") is not None:
        words["Answered"] = f"{row['share_rated']:.0f}%"
    return words | _difference(row, result)


def _reading_row(row: Row, result: MainResult) -> dict[str, object]:
    (kind, _, scorer), digits = row["reading"].partition(" "), result.stated.measure.digits
    means = f"{row['mean']:z.{digits}f} against {row['baseline_mean']:z.{digits}f}"
    start = {"Reading": f"{_READINGS[kind]} {scorer}".strip(), "Arm": row["arm"]}
    return start | {"Means": means.replace("-", "−")} | _difference(row, result)


def _difference(row: Row, result: MainResult) -> dict[str, object]:
    if "difference" not in row:
        return {}
    low, high = row["difference_low"], row["difference_high"]
    if low is None:
        finding = "Too few calls, or no spread" if result.is_over else "Too early to say"
    elif low <= 0 <= high:
        finding = "Not established" if result.is_over else "Not established yet"
    else:
        finding = "Higher" if low > 0 else "Lower"
    gap = _in_words({"mean": row["difference"], "low": low, "high": high}, result.stated.measure)
    return {f"Difference from {row['baseline']}": gap, "Finding": finding}


def accounts_table(calls: CallColumns, with_endpoints: bool) -> FigureTable:
    rows = account_rows(calls)
    shown: Rows = [
        {"Of each arm": title} | {row["arm"]: _plain(row[key], key) for row in rows}
        for key, title in _ACCOUNTS.items()
        if any(row[key] for row in rows)
        or (any(row[key] == 0 for row in rows) and (with_endpoints or key not in _OF_ENDPOINTS))
    ]
    return FigureTable("accounts", "What happened in the calls, and what is left out", rows, shown)


def _plain(value: float | None, key: str) -> str | None:
    digits = {"reply_secs": 2, "cost": 4}.get(key, int(key.startswith("share")))
    return None if value is None else f"{value:,.{digits}f}"


def withheld_measure(study: Study, result: MainResult | None) -> str:
    """While calls come in, a narrower interval for the main outcome would invite stopping on it."""
    running = not (study.is_rehearsal or study.state == Study.State.CLOSED)
    return result.stated.outcome if result and running and not result.is_final else ""


def compare(
    counted: CallColumns,
    evaluation: bool,
    first: int,
    last: int,
    baseline: str,
    withheld: str = "",
    scores: bool = False,
) -> list[FigureTable]:
    """The means and the differences, of questionnaires' scores or of all the other outcomes."""
    numbers = counted["number"]
    chosen = counted.where(
        (counted["evaluation"] == evaluation) & (first <= numbers) & (numbers <= last)
    )
    means, gaps = side_by_side(chosen, keys_of(counted, scores), baseline, withheld, together=False)
    span = span_in_words(evaluation, first, last)
    span += ", without excluded participants" * counted.without_excluded
    return [
        by_measure("arms", f"Means over {span}, with 95% intervals", means, counted),
        by_measure("differences", f"Differences from {baseline} over {span}", gaps, counted),
    ]


def span_in_words(evaluation: bool, first: int, last: int) -> str:
    return f"{'evaluation ' * evaluation}calls {first} to {last} of each learner"


def by_measure(key: str, title: str, rows: list[Row], calls: CallColumns) -> FigureTable:
    """It shows a row for each outcome, and a column for each arm."""
    arms = dict.fromkeys(name for name in calls.arms if any(row["arm"] == name for row in rows))
    shown: dict[str, dict[str, object]] = {}
    for row in rows:
        measure = calls.measures[row["measure"]]
        own = shown.setdefault(row["measure"], {"Of each arm": measure.title, **arms})
        own[row["arm"]] = _in_words(row, measure)
    return FigureTable(key, title, rows, list(shown.values()))


def simulated_table(real: CallColumns, simulated: CallColumns) -> FigureTable:
    rows = beside_simulated(real, simulated)
    shown: dict[tuple[str, str], dict[str, object]] = {}
    for row in rows:
        measure = real.measures[row["measure"]]
        own = shown.setdefault((measure.key, row["arm"]), {"Outcome": measure.title})
        own |= {"Arm": row["arm"], _CALLERS[row["with"]]: _in_words(row, measure)}
    in_order = sorted(shown, key=lambda each: list(real.measures).index(each[0]))
    title = "Simulated callers beside real ones, with 95% intervals"
    return FigureTable("simulated_callers", title, rows, [shown[each] for each in in_order])


def _in_words(row: Mapping[str, object], measure: Measure) -> str:
    mean, low, high = (row[end] for end in ("mean", "low", "high"))
    form = f"z.{measure.digits}f"
    text = f"{mean:{form}}" + ("" if low is None else f" [{low:{form}}, {high:{form}}]")
    rated = f", {row['ratings']} rated" if "ratings" in row else ""
    text += f" (n = {row['calls']}{rated})" if "calls" in row else ""
    return text.replace("-", "−")
