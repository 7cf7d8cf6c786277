"""Callroom's own active reward model. `docs/reward.md` measures each departure from the paper."""

from dataclasses import dataclass, fields, replace
from typing import Any, cast

import numpy as np

from dialogue.arrays import Arrays, by_name, named, nest, part
from reward.arm import Arm, Observation, Verdict
from reward.classifier import Classifier
from reward.features import FEATURE_NAMES
from reward.kernels import TrendKernel
from reward.likelihood import Flips
from reward.query_rule import QueryRule
from reward.retired_settings import (
    BEFORE_THEY_WERE_SETTINGS,
    FIRST_LENGTHSCALE,
    FIRST_RULES,
    RetiredSettings,
    ThresholdRule,
)
from reward.trained_models import TrainedModels
from reward.words import WordView

_OFFER_FITS = FEATURE_NAMES.index("offer fits")


@dataclass(frozen=True)
class ActiveSettings:
    # How much each view of a call counts in the distance between two.
    supervised: float = 1.0
    unsupervised: float = 0.5
    counts: float = 0.4
    # Log odds off the RNN's score if the call does not end on an offer that fits what was heard.
    misfit: float = 3.0
    learns_flips: bool = True
    # Whether the reward is the probability of success, or all or nothing as in the paper.
    soft_reward: bool = True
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
        view: WordView | None = WordView(),  # noqa: B008 (it is frozen)
    ) -> None:
        self._rnn, self._embedding, self._view = models.offline_rnn, models.embedding, view
        self._settings = settings or ActiveSettings()
        self.rule: QueryRule | ThresholdRule = rule or QueryRule()
        flips = Flips(0.1, 0.03) if self._settings.learns_flips else Flips()
        self.classifier = Classifier(kernel or TrendKernel(), flips)
        self._retired: RetiredSettings | None = None
        self.reads_words, self.usual_chance = bool(view), self.rule.rate

    def judge(self, call: Observation) -> Verdict:
        point, flips = self.point(call), self.classifier.flips
        success = float(self.classifier.probability(point[None])[0])
        # Where raters are lenient, even a sure failure's rating is in doubt, and that is how their
        # leniency gets measured.
        yes = flips.chance_of_yes(success)
        if isinstance(self.rule, QueryRule):
            chance, reason = self.rule.chance(yes)
            return Verdict(chance == 1, success, reason, chance, yes)
        success = success if len(self.classifier.labels) else 0.5
        reason = self.rule.reason_to_ask(success, flips)
        if self._retired and not reason:
            reason = self._retired.reason_to_ask(self.rule.credit, self.classifier, point, success)
        return Verdict(bool(reason), success, reason, predicted_rating=yes)

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> float | None:
        success = verdict.probability or 0.0
        self.rule = self.rule.after(verdict.asked, self.classifier.flips.chance_of_yes(success))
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
        # A learner with no view of the words takes an agent's features for its acts.
        views = [self._by_acts(call.features)] if call.has_acts or not self._view else []
        if self._view:
            views.append(self._view.point_and_score(call))
        points, scores = zip(*views, strict=True)
        return np.concatenate([*points, [sum(scores), call.caller]])

    def _by_acts(self, turns: np.ndarray) -> tuple[np.ndarray, float]:
        settings, (supervised, score) = self._settings, self._rnn.embed_and_score(turns)
        point = [
            settings.supervised * supervised,
            settings.unsupervised * self._embedding.point(turns),
            settings.counts * np.log1p(turns.sum(axis=0)),
        ]
        score -= settings.misfit * (1 - float(turns[-2:, _OFFER_FITS].mean()))
        return np.concatenate(point), score - (self._retired.trouble(turns) if self._retired else 0)

    def begin_without_words(self, name: str) -> None:
        """Make this fresh arm what the reward of that name was before it read words."""
        kernel = replace(cast(TrendKernel, self.classifier.kernel), lengthscale=FIRST_LENGTHSCALE)
        self._settings, self.rule = replace(self._settings, misfit=0), FIRST_RULES[name]
        self._view, self.classifier = None, replace(self.classifier, kernel=kernel)
        self.restore(self.to_arrays())

    def to_arrays(self) -> Arrays:
        parts = filter(None, (self._settings, self._view, self._retired))
        settings = {name: value for each in parts for name, value in vars(each).items()}
        own = {"settings": named(settings), "rule": named(vars(self.rule))}
        return own | nest("classifier", self.classifier.to_arrays())

    def restore(self, arrays: Arrays) -> None:
        """Settings are restored too: an upgrade must not change a running study."""
        stored = BEFORE_THEY_WERE_SETTINGS | by_name(arrays["settings"]) | by_name(arrays["rule"])

        def own(kind: Any) -> Any:
            return kind(**{field.name: stored[field.name] for field in fields(kind)})

        self._settings = own(ActiveSettings)
        self.rule = own(ThresholdRule if "longest_gap" in stored else QueryRule)
        self._view = own(WordView) if "words" in stored else None
        self.reads_words = bool(self._view)
        self.usual_chance = self.rule.rate if isinstance(self.rule, QueryRule) else 0.0
        self._retired = own(RetiredSettings) if "spare" in stored else None
        self.classifier = self.classifier.restored(part("classifier", arrays))


def label_to_forget(labels: np.ndarray) -> int:
    """The oldest of the commoner answer, so that the rarer one is never lost."""
    return int(np.argmax(labels == (1.0 if labels.sum() >= 0 else -1.0)))


def make(models: TrainedModels) -> Arm:
    return ActiveGP(models)
