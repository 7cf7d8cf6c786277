"""The reward models against ratings, and a map of their embedding."""

from itertools import groupby

import numpy as np

from trial_site.analysis.counting import CallColumns
from trial_site.calls.models import COUNTED_STAGES, Call, Turn
from trial_site.dashboard.tables import FigureTable, Rows
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned

_BINS = 5
_MAPPED_CALLS = 600


def against_spot_checks(counted: CallColumns) -> list[FigureTable]:
    """Each verdict was given before its rating was known.

    An arm with no spot checks goes by its own draws, each weighted by the inverse of its chance.
    """
    known = ~np.isnan(counted["rating"] + counted["verdict_probability"])
    checked = counted.where(counted.asked_for("rated") & known)
    scores: Rows = []
    bins: Rows = []
    for name in counted.arms:
        arm = checked.of_arm(name)
        weights = 1 / arm["chance"]
        if (spot_checked := arm["spot_check"] == 1).any():
            arm, weights = arm.where(spot_checked), np.ones(spot_checked.sum())
        if not len(arm) or np.isnan(weights).any():
            continue
        for label, value in (("failure", 0), ("success", 1)):
            truth, said = arm["rating"] == value, arm["verdict_success"] == value
            scores.append(
                {
                    "arm": name,
                    "class": label,
                    "precision": _mean(truth, weights, said, 3),
                    "recall": _mean(said, weights, truth, 3),
                    "verdicts": int(said.sum()),
                    "ratings": int(truth.sum()),
                }
            )
        places = np.minimum(arm["verdict_probability"] * _BINS, _BINS - 1).astype(int)
        bins += [
            {
                "arm": name,
                "probability": _mean(arm["verdict_probability"], weights, places == place, 4),
                "rated_yes": _mean(arm["rating"], weights, places == place, 4),
                "sample_size": int((places == place).sum()),
            }
            for place in np.unique(places)
        ]
    shown: Rows = [
        {k.capitalize(): f"{v:.2f}" if isinstance(v, float) else v for k, v in row.items()}
        for row in scores
    ]
    span = "all calls" + " but excluded participants'" * counted.without_excluded
    return [
        FigureTable(
            "precision", f"Verdicts against ratings drawn by chance, over {span}", scores, shown
        ),
        FigureTable("calibration", "Calibration on those ratings", bins),
    ]


def _mean(values: np.ndarray, weights: np.ndarray, among: np.ndarray, digits: int) -> float | None:
    if not among.any():
        return None
    return round(float(np.average(values[among], weights=weights[among])), digits)


def embedding_map(study: Study, without_excluded: bool) -> FigureTable:
    """The latest calls, on the first two principal components of the study's embedding."""
    calls = Call.objects.filter(learner__arm__study=study, stage__in=COUNTED_STAGES)
    calls = calls.filter(participant__excluded_for="") if without_excluded else calls
    latest = list(calls.values_list("pk", flat=True)[:_MAPPED_CALLS])
    turns = Turn.objects.filter(call__in=latest).order_by("call_id", "number")
    features = {
        call: np.array([row for _, row in own])
        for call, own in groupby(turns.values_list("call", "reward_features"), lambda row: row[0])
    }
    # A call that the pipeline did not follow has none.
    features = {call: own for call, own in features.items() if own.size}
    rows: Rows = []
    if len(features) > 2:
        points = Pinned(study).trained_models().embedding.embed(list(features.values()))
        points -= points.mean(axis=0)
        axes = np.linalg.svd(points, full_matrices=False)[2][:2]
        # A component's sign is arbitrary. Fixing it keeps the map from flipping as calls come.
        axes *= np.sign(axes.sum(axis=1, keepdims=True))
        places = dict(zip(features, (points @ axes.T).round(3).tolist(), strict=True))
        facts = Call.objects.filter(pk__in=places).values_list(
            "pk", "learner__arm__name", "turn_count", "verdict__success"
        )
        rows = [
            {"call": str(pk), "arm": arm, "x": places[pk][0], "y": places[pk][1]}
            | {"turns": turn_count, "verdict": verdict}
            for pk, arm, turn_count, verdict in facts
        ]
    return FigureTable("map", "The latest calls by their embedding", rows)
