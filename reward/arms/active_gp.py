"""A GP classifier over call embeddings, which asks for a rating only when it is unsure."""

import numpy as np

from dialogue.arrays import Arrays, nest, part
from reward.arms.interface import Observation, Verdict
from reward.classifier import Classifier
from reward.embedding import Embedding
from reward.query_rule import should_ask, should_fit

# A kernel fitted to fewer labels of either class grows so wide that it is sure of everything.
_LABELS_OF_EACH_CLASS = 3


class ActiveGP:
    sees_objective = False

    def __init__(self, embedding: Embedding) -> None:
        self._embedding = embedding
        self.classifier = Classifier.empty(len(embedding.centre))
        self._calls_seen = 0

    def judge(self, call: Observation) -> Verdict:
        point = self._embedding.embed([call.features])
        probability = float(self.classifier.probability(point)[0])
        return Verdict(probability >= 0.5, probability, should_ask(probability, self._calls_seen))

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> bool | None:
        self._calls_seen += 1
        if rating is not None:
            point = self._embedding.embed([call.features])[0]
            self.classifier = self.classifier.with_label(point, rating)
        labels = self.classifier.labels
        rarer = min(np.sum(labels > 0), np.sum(labels < 0))
        if should_fit(self._calls_seen) and rarer >= _LABELS_OF_EACH_CLASS:
            self.classifier = self.classifier.fitted()
        return verdict.success if rating is None else rating

    def to_arrays(self) -> Arrays:
        seen = {"calls_seen": np.array(self._calls_seen)}
        return seen | nest("classifier", self.classifier.to_arrays())

    def restore(self, arrays: Arrays) -> None:
        self._calls_seen = int(arrays["calls_seen"])
        self.classifier = Classifier.from_arrays(part("classifier", arrays))
