"""What a study can find, and the cheapest study that could find a given difference."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from dialogue.errors import InputError
from trial_site.analysis.main_comparison import MainComparison
from trial_site.analysis.simulated_studies import ArmSize, Design, Studies
from trial_site.analysis.variation import Variation
from trial_site.preferences.simulated_pairs import PairStudies, Tastes
from trial_site.studies import costs
from trial_site.studies.blocks import calls_in_block
from trial_site.studies.measure import Measure
from trial_site.studies.outcomes import main_measure
from trial_site.studies.plan_settings import StudyPlan
from trial_site.studies.scenario_sources import kept_scenarios

# With this many, a power is off by about a point.
STUDIES, _WHILE_SEARCHING, _TO_CONFIRM = 2000, 500, 1000
_LEARNERS, _MOST_LEARNERS, _MOST_CALLS = (3, 5, 10, 20), 20, 1_000_000
# With fewer in an arm, a study stands on a handful of people whatever its power.
_FEWEST_WORKERS = 10
# Where the work has no end.
_CALLS_EACH = 10
# How many random ratings one that follows the model's doubt is planned to be worth. It is less than
# `benchmark ratings` finds, since each learner's model has fewer calls to learn from.
_WORTH = 1.4


@dataclass(frozen=True)
class ArmTraits:
    learns: bool
    always_asks: bool = False
    # The share of its calls that its reward draws for a rating, with a known chance.
    usual_chance: float = 0.0


@dataclass(frozen=True)
class Option:
    """Every arm with these learners and this quota, and every compared call measured."""

    learners: int
    quota: int
    power: float
    workers: int


@dataclass(frozen=True)
class Planner:
    plan: StudyPlan
    traits: Mapping[str, ArmTraits]
    variation: Variation
    # In the units that the dashboard shows.
    difference: float
    wanted_power: float
    seed: int = 0

    @cached_property
    def _measure(self) -> Measure:
        return main_measure(self.plan)

    @cached_property
    def main(self) -> MainComparison:
        learning = [name for name, each in self.traits.items() if each.learns]
        if main := MainComparison.of(self.plan, learning):
            return main
        if len(self.plan.arms) == 1:
            raise InputError("There is nothing to compare: the study has one arm.")
        raise InputError("The comparison has no end. Give the study a quota, or a last_call.")

    @cached_property
    def scenarios(self) -> int:
        """How many there are, where the main outcome varies with them."""
        varies = self.plan.has_scenarios and self._measure.about == "call"
        return len(kept_scenarios(self.plan.scenarios)) if varies else 0

    @property
    def calls_each(self) -> int:
        return self.plan.calls_per_worker or _CALLS_EACH

    @property
    def workers(self) -> int:
        """For the training, and for the evaluation if that is what is compared."""
        return sum(self._workers_in(each) for each in {False, self.main.evaluation})

    def _workers_in(self, evaluation: bool) -> int:
        plan, last = self.plan, max(self.main.last.values())
        ends = {"calls_per_worker": self.calls_each}
        if evaluation == self.main.evaluation:
            ends |= {"quota": plan.quota or last, "evaluation_quota": plan.evaluation_quota or last}
            arms = tuple(
                a.model_copy(update={"quota": last}) if a.quota == 0 else a for a in plan.arms
            )
            plan = plan.model_copy(update={"arms": arms})
        return costs.workers_needed(plan.model_copy(update=ends), evaluation) or 0

    def measured(self, arm: str) -> float:
        """The share of its calls that give a value, or of random calls that would tell as much."""
        if self._measure.given_with != "rating":
            return self.variation.answered
        return self.variation.answered * self.drawn(arm, _WORTH)

    def drawn(self, arm: str, worth: float = 1.0) -> float:
        """The share of its calls that are drawn for a rating. One of its own counts as `worth`."""
        traits, spot_checks = self.traits[arm], self.plan.spot_check_rate
        if self.main.evaluation or traits.always_asks:
            return 1.0
        return spot_checks + (1 - spot_checks) * min(1.0, worth * traits.usual_chance)

    def with_spot_checks(self, rate: float) -> "Planner":
        return replace(self, plan=self.plan.model_copy(update={"spot_check_rate": rate}))

    def design(self, arm: str) -> Design:
        """For the comparison of this arm with the baseline, which is taken to be the worse."""
        plan, main, sizes = self.plan, self.main, {}
        for each in plan.arms:
            learners, quota = plan.size_of(each, main.evaluation)
            name, quota = each.label, quota or max(main.last.values())
            compared = main.span(name) if name in main.last else quota
            learns = self.traits[name].learns and self._measure.about == "call"
            sizes[name] = ArmSize(learners, quota, compared, learns, self.measured(name))
        return Design(
            (sizes.pop(arm), sizes.pop(main.baseline), *sizes.values()),
            self.calls_each,
            plan.assignment == "between",
            plan.block_calls * plan.fixes_order,
            len(main.arms),
            1 if self._measure.about == "call" else calls_in_block(plan),
            self.scenarios,
        )

    def weakest_arm(self) -> str:
        """The one whose comparison has the least power."""
        kinds = {self.design(arm).arms[0]: arm for arm in reversed(self.main.arms)}
        if len(kinds) == 1:
            return self.main.arms[0]
        return max(kinds.values(), key=self._needed)

    def power(self, arm: str, studies: int = STUDIES) -> float:
        return _power(self.design(arm), self.variation, self._raw, studies, self.seed)

    def smallest_difference(self, arm: str) -> float | None:
        """That it finds with the wanted power. None if no difference is large enough."""
        found = _smallest(self.design(arm), self.variation, self.wanted_power, self.seed)
        return found and round(found * self._measure.scale, 2)

    @property
    def _raw(self) -> float:
        return self.difference / self._measure.scale

    def _needed(self, arm: str) -> float:
        studies = _studies(self.design(arm), self.variation, _WHILE_SEARCHING, self.seed)
        return _quantile(studies.needs(self._raw), self.wanted_power)

    @property
    def compares_learners(self) -> bool:
        return any(self.traits[arm].learns for arm in self.main.last)

    def options(self) -> list[Option]:
        """The least quota for each of several numbers of learners, cheapest first."""
        learning = [arm for arm in self.main.arms if self.traits[arm].learns]
        arm, own = (learning or self.main.arms)[0], self.plan.learners
        if not self.compares_learners or self._measure.about != "call":
            found = [self._least_quota(arm, own)]
        else:
            found = [self._least_quota(arm, learners) for learners in _LEARNERS]
            found += [None if self.main.evaluation else self._fewest_learners(arm)]
        unique = {(each.learners, each.quota): each for each in found if each}
        return sorted(unique.values(), key=lambda each: (each.workers, each.learners))

    def resized(self, learners: int, quota: int) -> "Planner":
        evaluation = self.main.evaluation
        even = {"learners": None} | ({} if evaluation else {"quota": None})
        changes: dict[str, object] = {
            "arms": tuple(arm.model_copy(update=even) for arm in self.plan.arms),
            "learners": learners,
            "evaluation_quota" if evaluation else "quota": quota,
            "last_call": None,
        }
        if self._measure.given_with == "rating" and not evaluation:
            changes["spot_check_rate"] = 1.0
        return replace(self, plan=self.plan.model_copy(update=changes))

    def _option(self, arm: str, learners: int, quota: int) -> Option | None:
        resized = self.resized(learners, quota)
        power = resized.power(arm, _TO_CONFIRM)
        enough = power >= self.wanted_power
        return Option(learners, quota, round(power, 3), resized.workers) if enough else None

    def _fewest_learners(self, arm: str) -> Option | None:
        """With as many calls for each as now, since fewer would leave the policies less trained."""
        quota, counts = self.main.last[arm], range(2, _MOST_LEARNERS + 1)

        def reaches(learners: int) -> bool:
            return self.resized(learners, quota)._needed(arm) < self._raw

        start = bisect_left(counts, True, key=reaches)
        return _first(lambda each: self._option(arm, each, quota), list(counts[start:][:2]))

    def _least_quota(self, arm: str, learners: int) -> Option | None:
        before = self.main.first - 1
        on_arm = self.calls_each / (1 if self.plan.assignment == "between" else len(self.plan.arms))
        least, most = math.ceil(_FEWEST_WORKERS * on_arm / learners), _MOST_CALLS
        calls, slope = float(max(least, 1000 // learners)), -0.5
        tried: list[tuple[float, float]] = []
        # The difference that can be found falls nearly as a power of the calls.
        for _ in range(6):
            needed = self.resized(learners, before + round(calls))._needed(arm)
            excess = math.log(np.clip(needed / max(1e-9, self._raw), 0.1, 10))
            if tried and abs(step := math.log(calls / tried[-1][0])) > 0.3:
                slope = float(np.clip((excess - tried[-1][1]) / step, -1, -0.1))
            tried.append((calls, excess))
            calls = float(np.clip(calls * math.exp(np.clip(-excess / slope, -3, 3)), least, most))
            if abs(math.log(calls / tried[-1][0])) < 0.1:
                break
        near = [calls * more for more in (1, 1.06, 1.15, 1.4)] * (tried[-1][1] < 0.2)
        enough = [each for each, excess in tried if excess < 0]
        quotas = sorted({before + _rounded_up(each) for each in near + enough})
        quotas = [each for each in quotas if each <= _MOST_CALLS]
        return _first(lambda quota: self._option(arm, learners, quota), quotas)


def _first(option_at: Callable[[int], Option | None], sizes: list[int]) -> Option | None:
    return next(filter(None, map(option_at, sizes)), None)


def _rounded_up(calls: float) -> int:
    """To two figures."""
    unit = 10 ** max(0, int(math.log10(calls)) - 1)
    return math.ceil(calls / unit) * unit


def _quantile(needs: np.ndarray, share: float) -> float:
    return float(np.quantile(needs, share, method="higher"))


def _studies(design: Design, variation: Variation, count: int, seed: int) -> Studies | PairStudies:
    if isinstance(variation, Tastes):
        return PairStudies(design, variation, count, seed)
    return Studies(design, variation, count, seed)


@lru_cache(256)
def _power(design: Design, variation: Variation, difference: float, count: int, seed: int) -> float:
    return _studies(design, variation, count, seed).power(difference)


@lru_cache(256)
def _smallest(design: Design, variation: Variation, power: float, seed: int) -> float | None:
    """A rate's variance moves with the difference, so the answer is fed back until it holds."""
    studies, is_rate = _studies(design, variation, _TO_CONFIRM, seed), variation.deviation is None
    difference = 0.05
    for _ in range(12):
        tried, difference = difference, max(1e-6, _quantile(studies.needs(difference), power))
        if not is_rate or abs(difference - tried) < 0.03 * tried:
            break
        # With few calls, a small difference may leave no spread to make an interval from.
        difference = min(difference, 4 * tried, 0.98)
    return difference if difference < (0.98 if is_rate else np.inf) else None
