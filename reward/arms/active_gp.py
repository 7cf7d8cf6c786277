"""Callroom's own active reward model. `docs/reward.md` measures each departure from the paper."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from dialogue.arrays import Arrays, by_name, named, nest, part
from reward.arm import Arm, Observation, Verdict
from reward.classifier import Classifier
from reward.kernels import TrendKernel
from reward.likelihood import Flips
from reward.query_rule import QueryRule
from reward.retired_settings import BEFORE_THEY_WERE_SETTINGS, RetiredSettings
from reward.trained_models import TrainedModels


@dataclass(frozen=True)
class ActiveSettings:
    # How much each view of a call counts in the distance between two.
    supervised: float = 1.0
    unsupervised: float = 0.5
    counts: float = 0.4
    learns_flips: bool = True
    # Whether the reward is the probability of success, or all or nothing as in the paper.
    soft_reward: bool = True
    # How much doubt counts when the call looks like a failure. Real raters say yes to most
    # failures and no to few successes, so a question tells more about a seeming success.
    doubt_of_failure: float = 0.3
    # EP costs the cube of this.
    most_labels: float = 400
    # Of EP, for each rating. Every later rating sweeps the earlier ones again.
    sweeps: float = 2


class ActiveGP(Arm):
    def __init__(
        self,
        models: TrainedModels,
        settings: ActiveSettings | None = None,
        kernel: TrendKernel | None = None,
        rule: QueryRule | None = None,
    ) -> None:
        self._rnn = models.offline_rnn
        self._embedding = models.embedding
        self._settings, self.rule = settings or ActiveSettings(), rule or QueryRule()
        flips = Flips(0.1, 0.03) if self._settings.learns_flips else Flips()
        self.classifier = Classifier(kernel or TrendKernel(), flips)
        self._retired: RetiredSettings | None = None

    def judge(self, call: Observation) -> Verdict:
        point, flips = self.point(call), self.classifier.flips
        success = float(self.classifier.probability(point[None])[0])
        # Doubt about the answer, less what no model could remove. Where raters are lenient, even
        # a sure failure is in doubt, and that is how their leniency gets measured.
        yes = flips.chance_of_yes(success)
        doubt = min(yes, 1 - yes) - flips.no_to_success
        doubt *= self._settings.doubt_of_failure if success < 0.5 else 1
        reason = self.rule.reason_to_ask(doubt)
        if self._retired and not reason:
            reason = self._retired.reason_to_ask(self.rule.credit, self.classifier, point, success)
        return Verdict(bool(reason), success, reason)

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> float | None:
        self.rule = self.rule.after(verdict.asked)
        success = verdict.probability or 0.0
        if rating is not None:
            self._add(self.point(call), rating)
            success = self.classifier.flips.success_given(rating, min(max(success, 1e-6), 1 - 1e-6))
        if self._settings.soft_reward:
            return success
        return verdict.success if rating is None else rating

    def _add(self, point: np.ndarray, rating: bool) -> None:
        classifier, settings = self.classifier, self._settings
        if len(classifier.labels) >= settings.most_labels:
            classifier = classifier.without(label_to_forget(classifier.labels))
        self.classifier = classifier.with_label(
            point, rating, bool(settings.learns_flips), int(settings.sweeps)
        )

    def point(self, call: Observation) -> np.ndarray:
        settings, turns = self._settings, call.features
        supervised, score = self._rnn.embed_and_score(turns)
        if self._retired:
            score -= self._retired.trouble(turns)
        return np.concatenate(
            [
                settings.supervised * supervised,
                settings.unsupervised * self._embedding.point(turns),
                settings.counts * np.log1p(turns.sum(axis=0)),
                [score, call.caller],
            ]
        )

    def to_arrays(self) -> Arrays:
        settings = vars(self._settings) | (vars(self._retired) if self._retired else {})
        own = {"settings": named(settings), "rule": named(vars(self.rule))}
        return own | nest("classifier", self.classifier.to_arrays())

    def restore(self, arrays: Arrays) -> None:
        """Settings are restored too: an upgrade must not change a running study."""
        stored = BEFORE_THEY_WERE_SETTINGS | by_name(arrays["settings"]) | by_name(arrays["rule"])

        def own(kind: type) -> dict[str, Any]:
            return {field.name: stored[field.name] for field in fields(kind)}

        self._settings, self.rule = (
            ActiveSettings(**own(ActiveSettings)),
            QueryRule(**own(QueryRule)),
        )
        self._retired = RetiredSettings(**own(RetiredSettings)) if "spare" in stored else None
        self.classifier = self.classifier.restored(part("classifier", arrays))


def label_to_forget(labels: np.ndarray) -> int:
    """The oldest of the commoner answer, so that the rarer one is never lost."""
    return int(np.argmax(labels == (1.0 if labels.sum() >= 0 else -1.0)))


def make(models: TrainedModels) -> Arm:
    return ActiveGP(models)
