"""Success classifiers within and across domains (Vandyke et al., section 4)."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from callroom.lab.reproduce.paper_domains import KEYS, Features, Plan, calls_of, described
from callroom.lab.reproduce.statistics import ClassScores, share
from reward.features import full_features, padded_features, slotless_features, turn_features
from reward.rnn import SuccessClassifier
from reward.sequence_model import Labelled

FEATURE_SETS: dict[str, Features] = {
    "F": full_features,
    "F28": slotless_features,
    "F74": turn_features,
    "F74, padded actions": padded_features,
}
_LAST_TURNS = 5
_AT_ONCE = 1000

Result = dict[str, object]


def within_domain(job: tuple[Plan, str]) -> list[Result]:
    """Tables 1 and 3: each feature set and training size, and the last five turns alone."""
    plan, key = job
    parts = ("train", "large", "validation", "A", "B")
    sets = {part: described(calls_of(plan, key, part), FEATURE_SETS) for part in parts}
    for each in sets.values():
        each["F74, last 5 turns"] = [(turns[-_LAST_TURNS:], label) for turns, label in each["F74"]]
    results: list[Result] = []
    for name in sets["train"]:
        for part in ("train", "large") if name in ("F", "F28", "F74") else ("train",):
            models = [
                SuccessClassifier.trained(sets[part][name], sets["validation"][name], seed)
                for seed in range(plan.networks)
            ]
            about = {"features": name, "size": models[0].features, "calls": len(sets[part][name])}
            results += [
                {"domain": key, "test": test} | about | _scores(models, sets[test][name])
                for test in "AB"
            ]
    return results


@cache
def portable_set(plan: Plan, key: str, part: str) -> list[Labelled]:
    return described(calls_of(plan, key, part), {"F74": turn_features})["F74"]


@cache
def pooled(plan: Plan, keys: tuple[str, ...], seed: int) -> SuccessClassifier:
    training, validation = (
        [each for key in keys for each in portable_set(plan, key, part)]
        for part in ("train", "validation")
    )
    return SuccessClassifier.trained(training, validation, seed)


def all_but(key: str) -> tuple[str, ...]:
    """Both laptop tables list the same machines, so neither trains for the other."""
    return tuple(each for each in KEYS if not key.startswith(each))


def across_domains(plan: Plan) -> dict[str, list[Result]]:
    """Tables 4 and 5, and each domain left out of a pool of the others."""
    seeds = range(plan.networks)

    def tested(source: str, models: Sequence[SuccessClassifier], key: str) -> list[Result]:
        return [
            {"source": source, "domain": key, "test": test}
            | _scores(models, portable_set(plan, key, test))
            for test in "AB"
        ]

    results: dict[str, list[Result]] = {"transfer": [], "left_out": [], "adaptation": []}
    for keys in (*((key,) for key in KEYS), KEYS[:2], KEYS[:3], KEYS):
        models = [pooled(plan, keys, seed) for seed in seeds]
        results["transfer"] += [
            row for key in KEYS for row in tested(" + ".join(keys), models, key)
        ]
    for key in plan.keys:
        models = [pooled(plan, all_but(key), seed) for seed in seeds]
        results["left_out"] += tested(" + ".join(all_but(key)), models, key)
    for source in KEYS:
        for key in KEYS:
            models = [pooled(plan, (source,), seed) for seed in seeds]
            if key != source:
                own, validation = (
                    portable_set(plan, key, part) for part in ("train", "validation")
                )
                models = [
                    SuccessClassifier.trained(own, validation, seed, start=model)
                    for seed, model in enumerate(models)
                ]
            results["adaptation"] += tested(source, models, key)
    return results


def _scores(models: Sequence[SuccessClassifier], calls: Sequence[Labelled]) -> Result:
    truth = np.array([bool(label) for _, label in calls])
    f_measures, balanced = [], []
    for model in models:
        batches = (calls[at : at + _AT_ONCE] for at in range(0, len(calls), _AT_ONCE))
        said = np.concatenate([model.probability([x for x, _ in each]) for each in batches]) >= 0.5
        f_measures.append(ClassScores.of(truth, said).f_measure)
        balanced.append((share(said, truth) + share(~said, ~truth)) / 2)
    return {"f": f_measures, "balanced": balanced, "majority": max(truth.mean(), 1 - truth.mean())}
