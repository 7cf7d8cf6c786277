"""Working a learner out from its log, and comparing the result with what is stored."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from callroom import learner as learning
from reward.arm import Verdict
from trial_site.learning.models import Update
from trial_site.learning.records import record_of
from trial_site.studies.models import Learner

# In any stored number. Another processor may round differently; one call moves some by 1 or more.
TOLERANCE = 0.01


@dataclass(frozen=True)
class Replay:
    learner: learning.LearnerParts
    # Unsaved, each with the probability and the reward that this replay gave it.
    updates: list[Update]

    @property
    def calls(self) -> int:
        """How many its policy learned from."""
        return sum(update.reward is not None for update in self.updates)


def updates_in(learner: Learner) -> QuerySet[Update]:
    return Update.objects.filter(version__learner=learner, withheld=False)


def replay(start: learning.LearnerParts, updates: QuerySet[Update], rework: bool = False) -> Replay:
    """Teach `start` these updates. Whether to ask is never decided again.

    With `rework`, each call's probability is worked out anew, at the point in the log where it was
    judged. So a rating that has left the log shapes no reward, and a whole log changes nothing.
    """
    ordered = list(
        updates.order_by("version__number").select_related(
            "version", "call__verdict", "call__participant", "call__learner__arm__study"
        )
    )
    unjudged = deque(sorted(ordered, key=_judged_by) if rework else ())
    for update in ordered:
        while unjudged and _judged_by(unjudged[0]) < update.version.number:
            due = unjudged.popleft()
            due.probability = start.judge_again(record_of(due.call), due.probability)
        verdict = Verdict(update.call.verdict.asked, update.probability)
        update.reward = start.learn(record_of(update.call), verdict, update.rating)
    return Replay(start, ordered)


def _judged_by(update: Update) -> int:
    return update.call.verdict.judged_by_version


def differences(stored: learning.LearnerParts, rebuilt: learning.LearnerParts) -> dict[str, float]:
    """The largest in each array, by its name."""
    theirs, ours = stored.to_arrays(), rebuilt.to_arrays()
    both = theirs.keys() & ours.keys()
    return {
        name: _difference(theirs[name], ours[name]) if name in both else np.inf
        for name in {**theirs, **ours}
    }


def are_alike(stored: learning.LearnerParts, rebuilt: learning.LearnerParts) -> bool:
    return all(each <= TOLERANCE for each in differences(stored, rebuilt).values())


def _difference(stored: np.ndarray, rebuilt: np.ndarray) -> float:
    stored, rebuilt = np.asarray(stored), np.asarray(rebuilt)
    if stored.dtype.names and stored.dtype == rebuilt.dtype:
        stored, rebuilt = np.array(stored.tolist()), np.array(rebuilt.tolist())
    if stored.shape != rebuilt.shape or stored.dtype.kind != "f" or not stored.size:
        return 0.0 if np.array_equal(stored, rebuilt) else np.inf
    # Two infinities or two NaNs are no difference.
    same = (stored == rebuilt) | (np.isnan(stored) & np.isnan(rebuilt))
    return float(np.abs(stored[~same] - rebuilt[~same]).max(initial=0))
