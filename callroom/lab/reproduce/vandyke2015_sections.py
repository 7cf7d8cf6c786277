"""The report on Vandyke et al. (2015): our results beside the published ones."""

from typing import Any

import numpy as np

from callroom.lab.reproduce import charts
from callroom.lab.reproduce.paper_domains import KEYS, Plan
from callroom.lab.reproduce.report import Rows, Section
from callroom.lab.reproduce.statistics import mean_and_error, moving_average, p_value, share

Results = list[dict[str, Any]]

# Published F-measures: tests A and B for each of TT, SFR, SFH and LAP.
_TABLE_3 = {
    ("F", True): (96.0, 94.0, 92.3, 88.0, 94.3, None, 91.8, None),
    ("F28", True): (95.8, 92.8, 89.8, 85.5, 92.2, None, 85.5, None),
    ("F74", True): (95.7, 92.9, 92.4, 89.6, 93.8, None, 90.9, None),
    ("F", False): (95.0, 91.0, 90.8, 89.2, None, None, None, None),
    ("F28", False): (93.6, 90.5, 90.0, 86.0, None, None, None, None),
    ("F74", False): (94.1, 90.4, 89.6, 87.1, 89.8, 86.6, 88.0, 77.5),
    ("F74, last 5 turns", False): (94.0, 90.0, None, None, None, None, None, None),
}
_TABLE_4 = {
    "TT": (94.1, 90.4, 82.3, 88.8, 83.0, 88.7, 78.5, 84.2),
    "SFR": (85.5, 86.2, 89.6, 87.1, 89.9, 88.3, 83.6, 78.2),
    "SFH": (85.3, 85.6, 90.0, 85.3, 89.8, 86.6, 83.7, 76.2),
    "LAP": (85.3, 82.7, 88.7, 84.1, 87.7, 84.7, 88.0, 77.5),
    "TT + SFR": (94.0, 91.3, 91.8, 90.8, 90.9, 91.1, 85.1, 83.1),
    "TT + SFR + SFH": (93.9, 91.7, 89.5, 87.6, 91.8, 88.8, 86.0, 80.0),
    "TT + SFR + SFH + LAP": (93.3, 90.8, 89.9, 87.4, 89.8, 88.0, 87.9, 80.0),
}
_TABLE_5 = {
    "TT": (None, 90.4, None, 87.6, None, 88.5, None, 76.1),
    "SFR": (None, 90.7, None, 87.1, None, 90.4, None, 78.7),
    "SFH": (None, 91.6, None, 86.8, None, 86.6, None, 75.8),
    "LAP": (None, 90.7, None, 85.9, None, 88.1, None, 77.5),
}


def sections(
    plan: Plan,
    within: Results,
    across: dict[str, Results],
    policies: dict[str, dict[str, Results]],
    starts: dict[str, dict[str, dict[str, Results]]],
) -> list[Section]:
    def table_3(results: Results) -> Rows:
        return [
            {name: each[name] for name in ("features", "size", "calls")}
            | _figures(each, _TABLE_3.get((each["features"], each["calls"] > plan.calls)))
            for each in results
        ]

    def by_source(name: str, heading: str, published: dict[str, Any]) -> Rows:
        return [
            {heading: each["source"]} | _figures(each, published.get(each["source"]))
            for each in across[name]
        ]

    small = [each for each in within if each["calls"] == plan.calls]
    window = plan.learning_calls // 10
    curves = {
        key: {
            name: 100 * moving_average(_column(runs, "objective"), window)
            for name, runs in rewards.items()
        }
        for key, rewards in policies.items()
        if len(rewards) > 1
    }
    chart, curve_rows = charts.curves_chart(curves, "success, %")
    return [
        Section(
            "in_domain",
            f"F74 from {plan.calls:,} calls, in each domain",
            "The F-measure is that of the success class, over "
            f"{plan.networks} networks, with its standard error. Test A is balanced, at 15% "
            "errors. Test B pools 0, 15, 30 and 45% and is not balanced, so read it beside the "
            "majority class's share and the balanced accuracy.",
            table_3([each for each in small if each["features"] == "F74"]),
        ),
        Section(
            "left_out",
            "A domain left out of training",
            f"F74, trained on {plan.calls:,} calls from each of the other domains.",
            by_source("left_out", "trained on", _TABLE_4),
        ),
        Section(
            "informed_start",
            f"An informed start: the first {plan.learning_calls // 5} calls in a new domain",
            "The embedding and the RNN have seen only the other three domains. Failure recall is "
            "the share of failed calls that were rewarded as failures. p is Welch's t-test "
            "against active_gp_informed. The fourth row of each group shows what a small "
            "allowance of questions does without the prior. Not in the paper.",
            _starts(starts),
        ),
        Section(
            "policy_curves",
            "Policies trained on a reward from other domains (Figures 1 and 2)",
            f"Objective success while learning, as a moving average over {window} calls. In the "
            "paper, the TT classifier costs the San Francisco domains 2 to 5 points.",
            curve_rows,
            chart,
            show_rows=False,
        ),
        Section(
            "policies",
            "Where those policies end",
            f"Objective success over the last {2 * window} calls, for {plan.learners} learners. "
            "p is Welch's t-test against the objective reward. The paper's human trial (Table 6) "
            "is the vandyke2015 preset of a study.",
            _policies(policies, 2 * window),
        ),
        Section(
            "last_turns",
            "Table 1: the last five turns alone",
            "Our calls average fewer turns than the paper's, so less is cut.",
            table_3([each for each in small if each["features"] in ("F74", "F74, last 5 turns")]),
        ),
        Section(
            "feature_sets",
            "Table 3: feature sets and training sizes",
            "Our sets are named after the paper's; size is their true length. F74 merges the "
            "slots' actions by kind, as Su et al. do. With padded actions it is this paper's form.",
            table_3([each for each in within if "last" not in each["features"]]),
        ),
        Section(
            "transfer",
            "Table 4: transfer with no target data, and pooling",
            "F74 throughout.",
            by_source("transfer", "trained on", _TABLE_4),
        ),
        Section(
            "adaptation",
            "Table 5: adaptation",
            "Training in each domain starts from another domain's network.",
            by_source("adaptation", "adapted from", _TABLE_5),
        ),
    ]


def _figures(result: dict[str, Any], published: tuple[float | None, ...] | None) -> dict[str, Any]:
    key, test = result["domain"], result["test"]
    theirs = published[2 * KEYS.index(key) + (test == "B")] if published and key in KEYS else None
    return {
        "domain": key,
        "test": test,
        "F-measure (simulated)": mean_and_error(np.array(result["f"])),
        "published": theirs,
        "balanced accuracy": mean_and_error(np.array(result["balanced"])),
        "majority class": round(100 * result["majority"], 1),
    }


def _column(runs: Results, name: str) -> np.ndarray:
    return np.array([run[name] for run in runs], dtype=float)


def _policies(policies: dict[str, dict[str, Results]], last: int) -> Rows:
    rows: Rows = []
    for key, rewards in policies.items():
        late = {
            name: _column(runs, "objective")[:, -last:].mean(axis=1)
            for name, runs in rewards.items()
        }
        rows += [
            {
                "domain": key,
                "reward": name,
                "success": mean_and_error(own),
                "lowest learner": round(100 * own.min(), 1),
                "p": None if name == "objective" else p_value(own, late["objective"]),
            }
            for name, own in late.items()
        ]
    return rows


def _starts(starts: dict[str, dict[str, dict[str, Results]]]) -> Rows:
    def measures(runs: Results) -> dict[str, np.ndarray]:
        truth, rewarded = _column(runs, "objective"), _column(runs, "rewarded")
        recall = [share(r == 0, t == 0) for r, t in zip(rewarded, truth, strict=True)]
        return {"success": truth.mean(axis=1), "failure recall": np.array(recall)}

    pooled = {
        raters: {
            name: [run for key in starts for run in starts[key][raters][name]] for name in arms
        }
        for raters, arms in starts[KEYS[0]].items()
    }
    rows: Rows = []
    for key, groups in ({"all four": pooled} | starts).items():
        for raters, arms in groups.items() if key not in starts else [("honest", groups["honest"])]:
            informed = measures(arms["active_gp_informed"])
            for name, runs in arms.items():
                questions = mean_and_error(_column(runs, "asked").sum(axis=1), scale=1)
                rows.append(
                    {"left out": key, "raters": raters, "arm": name, "questions": questions}
                )
                for measure, own in measures(runs).items():
                    rows[-1][measure] = mean_and_error(own)
                    same = name == "active_gp_informed"
                    rows[-1][f"p of {measure}"] = None if same else p_value(own, informed[measure])
    return rows
