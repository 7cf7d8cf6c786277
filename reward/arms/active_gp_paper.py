"""The active GP as published (Su et al., 2018, sections 5.2 and 6.3.2). Do not improve it."""

import numpy as np

from dialogue.arrays import Arrays, nest, part
from reward.arm import Arm, Observation, Verdict
from reward.classifier import Classifier
from reward.kernel_fitting import fitted
from reward.kernels import PaperKernel
from reward.networks import Embeds
from reward.trained_models import TrainedModels


def threshold(calls_seen: int) -> float:
    """λ, which falls from 1 to 0.85 over the first 50 calls."""
    return 1 - 0.15 * min(1.0, calls_seen / 50)


class PublishedGP(Arm):
    needs_features = True

    def __init__(self, embedding: Embeds) -> None:
        self._embedding = embedding
        self.classifier = Classifier(PaperKernel())
        self._calls_seen = 0

    def judge(self, call: Observation) -> Verdict:
        probability = float(self.classifier.probability(self._embedding.embed([call.features]))[0])
        limit = threshold(self._calls_seen)
        if 1 - limit <= probability <= limit:
            return Verdict(True, probability, f"p was between {1 - limit:.2f} and {limit:.2f}.")
        return Verdict(False, probability)

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> float | None:
        self._calls_seen += 1
        if rating is not None:
            point = self._embedding.embed([call.features])[0]
            self.classifier = self.classifier.with_label(point, rating)
        # Until both answers have been seen, the marginal likelihood has no maximum to find.
        if len(set(self.classifier.labels)) == 2 and (
            self._calls_seen <= 40 or self._calls_seen % 20 == 0
        ):
            self.classifier = fitted(self.classifier)
        return verdict.success if rating is None else rating

    def to_arrays(self) -> Arrays:
        seen = {"calls_seen": np.array(self._calls_seen)}
        return seen | nest("classifier", self.classifier.to_arrays())

    def restore(self, arrays: Arrays) -> None:
        self._calls_seen = int(arrays["calls_seen"])
        self.classifier = self.classifier.restored(part("classifier", arrays))


def make(models: TrainedModels) -> Arm:
    return PublishedGP(models.embedding)
