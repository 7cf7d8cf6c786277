"""Reward models over DSTC2's real ratings: train, then dev."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from callroom.lab.corpora import unpacked
from callroom.lab.replay import RatedCall, read_rated_calls, replay
from callroom.lab.reproduce.offline import embedding_map
from callroom.lab.reproduce.runs import arm_or_variant
from callroom.lab.reproduce.statistics import auc, interval_by_caller, share
from reward.arm import Arm
from reward.embedding import train_embedding
from reward.trained_models import TrainedModels


@dataclass(frozen=True)
class RatingsReplay:
    arm: str
    # Whether the unsupervised embedding is trained on DSTC2 train, without its labels.
    real_embedding: bool = False
    seed: int = 0


def replay_dstc2(job: RatingsReplay) -> dict[str, object]:
    train, dev = (read_rated_calls(unpacked("dstc2", split)) for split in ("train", "dev"))
    models, shipped, maps = TrainedModels(), TrainedModels(), {}
    if job.real_embedding:
        embedding = train_embedding([call.observation.features for call in train], job.seed)
        models = TrainedModels(
            lambda name: embedding.to_bytes() if name == "embedding" else shipped.read(name)
        )
        features = [call.observation.features for call in dev]
        ratings = [bool(call.rating) for call in dev]
        maps["Unsupervised, real calls"] = embedding_map(embedding, features, ratings)
    return {"maps": maps} | replayed(arm_or_variant(job.arm, models), train, dev, job.seed)


def replayed(
    arm: Arm, train: list[RatedCall], dev: list[RatedCall], seed: int = 0
) -> dict[str, Any]:
    calls = train + dev
    verdicts = list(replay(arm, calls, seed))
    return {
        "is_dev": [False] * len(train) + [True] * len(dev),
        "caller": [call.observation.caller for call in calls],
        "rating": [call.rating for call in calls],
        "asked": [verdict.asked for verdict in verdicts],
        "probability": [verdict.probability for verdict in verdicts],
        "chance": [verdict.chance for verdict in verdicts],
        "prediction": [verdict.prediction for verdict in verdicts],
    }


def rating_values(columns: dict[str, np.ndarray]) -> dict[str, float]:
    """The label is the rating if it was asked for, and otherwise the prediction."""
    rating, asked, probability = columns["rating"], columns["asked"], columns["probability"]
    label = np.where(asked, rating, probability >= 0.5)
    return {
        "asked": 100 * asked.mean(),
        "AUC": auc(rating, probability),
        "label agrees": 100 * np.mean(label == rating),
        "noes caught": 100 * share(~label, ~rating),
    }


def rating_figures(columns: dict[str, np.ndarray], seed: int) -> dict[str, str]:
    """With 95% intervals by caller."""

    def figures(calls: np.ndarray) -> list[float]:
        own = {name: columns[name][calls] for name in ("rating", "asked", "probability")}
        return list(rating_values(own).values())

    intervals = interval_by_caller(figures, columns["caller"], seed)
    return {
        name: f"{value:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"
        for (name, value), digits, (low, high) in zip(
            rating_values(columns).items(), (1, 3, 1, 0), intervals, strict=True
        )
    }
