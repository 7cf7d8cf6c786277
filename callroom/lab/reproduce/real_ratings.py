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
    return {"maps": maps} | replayed(arm_or_variant(job.arm, models), train, dev)


def replayed(arm: Arm, train: list[RatedCall], dev: list[RatedCall]) -> dict[str, Any]:
    calls = train + dev
    verdicts = list(replay(arm, calls))
    return {
        "is_dev": [False] * len(train) + [True] * len(dev),
        "caller": [call.observation.caller for call in calls],
        "rating": [call.rating for call in calls],
        "asked": [verdict.asked for verdict in verdicts],
        "probability": [verdict.probability for verdict in verdicts],
    }


def rating_figures(columns: dict[str, np.ndarray], seed: int) -> dict[str, str]:
    """With 95% intervals by caller. The label is the rating if asked, else the prediction."""
    rating, asked, probability = columns["rating"], columns["asked"], columns["probability"]
    label = np.where(asked, rating, probability >= 0.5)

    def figures(calls: np.ndarray) -> list[float]:
        return [
            100 * asked[calls].mean(),
            auc(rating[calls], probability[calls]),
            100 * np.mean(label[calls] == rating[calls]),
            100 * share(~label[calls], ~rating[calls]),
        ]

    names = {"asked": 1, "AUC": 3, "label agrees": 1, "noes caught": 0}
    intervals = interval_by_caller(figures, columns["caller"], seed)
    return {
        name: f"{value:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"
        for (name, digits), value, (low, high) in zip(
            names.items(), figures(np.arange(len(rating))), intervals, strict=True
        )
    }
