"""A study's power, workers, time and cost: for `plan`, the study form and the settings page."""

import math
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from callroom.learner import stored_arrays
from callroom.parts import catalogue
from dialogue.arrays import part
from dialogue.errors import InputError
from reward.arm import Arm, NoReward
from reward.arms import ARMS, make_arm
from reward.trained_models import TrainedModels
from trial_site.analysis.call_columns import load_columns
from trial_site.analysis.simulated_studies import AT_ONCE
from trial_site.analysis.variation import (
    FROM_DSTC2,
    USUAL_SCENARIOS,
    Variation,
    from_pilot,
    without_a_pilot,
)
from trial_site.design.arm_parts import policy_learns
from trial_site.design.power import ArmTraits, Option, Planner
from trial_site.learning.models import ModelVersion
from trial_site.learning.versions import read_version
from trial_site.preferences.simulated_pairs import Tastes, tastes_of
from trial_site.studies import costs
from trial_site.studies.models import Study
from trial_site.studies.outcomes import main_measure
from trial_site.studies.pinned import Unavailable
from trial_site.studies.plan import Mistakes
from trial_site.studies.plan_settings import StudyPlan

USUAL_POWER = 0.8
_NETWORKS = TrainedModels()
_SPOT_CHECKS = (1.0, 0.5, 0.25, 0.0)
# To write down a name and a few details, and check them. It has not been measured on people.
_NOTE_SECS = 30
# A design is worth planning before it has these.
STAND_INS = {"name": "unnamed", "contact": "nobody"}


@dataclass(frozen=True)
class Assumptions:
    # Left out, it is the study's.
    difference: float | None = None
    power: float = USUAL_POWER
    pilot: Study | None = None
    # Of the better arm, in per cent.
    success: float | None = None
    # Of one value of an outcome that is no rate.
    deviation: float | None = None
    at_once: int = AT_ONCE
    seed: int = 0


class Forecast:
    """Each figure is worked out when it is first asked for. Refused if nothing is compared."""

    def __init__(self, source: Study | StudyPlan, assumptions: Assumptions | None = None) -> None:
        self.assumed = assumed = assumptions or Assumptions()
        self.plan = plan = source.plan if isinstance(source, Study) else source
        self.notes: list[str] = []
        self.measure = main_measure(plan)
        usual = plan.difference or self.measure.usual_difference or 0
        self.difference = usual if assumed.difference is None else assumed.difference
        traits = _traits_of(source) if isinstance(source, Study) else self._planned_traits()
        self._planner = Planner(
            plan, traits, self._variation(), self.difference, assumed.power, assumed.seed
        )
        self.main, self.workers = self._planner.main, self._planner.workers

    def _variation(self) -> Variation:
        plan, pilot, deviation = self.plan, self.assumed.pilot, self.assumed.deviation
        if plan.main_outcome == "preference":
            if deviation or self.assumed.success is not None:
                raise InputError("A preference has no rate of success or deviation to assume.")
            found: Variation = tastes_of(pilot)
        elif pilot:
            calls = load_columns(pilot, True, plan.main_outcome)
            found = from_pilot(
                pilot.slug, calls, plan.main_outcome, plan.main_phase == "evaluation"
            )
        else:
            found = without_a_pilot(self.measure, deviation)
        if deviation and self.measure.is_rate:
            raise InputError("A rate's deviation follows from the rate. Give that instead.")
        found = replace(found, deviation=deviation or found.deviation)
        if plan.has_scenarios and not found.scenario_source:
            found = found.with_scenarios(*USUAL_SCENARIOS)
        if self.assumed.success is None:
            return found
        if found.deviation is not None:
            raise InputError(f"A rate of success says nothing about {self.measure.name}.")
        return replace(found, mean=self.assumed.success / 100)

    def _planned_traits(self) -> dict[str, ArmTraits]:
        """Whether a policy learns does not depend on the domain, which may not be installed."""
        domain, traits = catalogue.find_domain(catalogue.DEFAULT_DOMAIN), {}
        for arm in self.plan.arms:
            try:
                learns = not arm.frozen and policy_learns(self.plan, arm, domain)
            except InputError as error:
                learns = True
                self.notes.append(f"The arm '{arm.label}' is taken to learn. {error}")
            reward = self.plan.parts_of(arm).get("reward") if learns or arm.method else None
            made = _shipped_reward(reward.name if reward else "")
            traits[arm.label] = ArmTraits(learns, made.always_asks, made.usual_chance)
        return traits

    @cached_property
    def arm(self) -> str:
        return self._planner.weakest_arm()

    @cached_property
    def power(self) -> float:
        return round(self._planner.power(self.arm), 3)

    @cached_property
    def smallest_difference(self) -> float | None:
        return self._planner.smallest_difference(self.arm)

    @cached_property
    def options(self) -> list[Option]:
        return self._planner.options()

    @cached_property
    def asking(self) -> list[dict[str, float]]:
        """The power with each share of spot checks. Empty where that changes nothing."""
        planner, pair = self._planner, (self.arm, self.main.baseline)
        if self.measure.given_with != "rating" or self.main.evaluation:
            return []
        rates = sorted({*_SPOT_CHECKS, self.plan.spot_check_rate}, reverse=True)
        rows = [
            {"spot_check_rate": rate, "share_asked": round(sum(map(own.drawn, pair)) / 2, 3)}
            | {"power": round(own.power(self.arm), 3)}
            for rate in rates
            for own in [planner.with_spot_checks(rate)]
        ]
        return rows if rows[-1]["share_asked"] < 1 else []

    @property
    def asking_grid(self) -> list[tuple[str, ...]]:
        rows = [
            (f"{e['spot_check_rate']:g}", f"{e['share_asked']:.0%}", f"{e['power']:.0%}")
            for e in self.asking
        ]
        return [("Spot checks", "Calls asked about", "Power"), *rows] if rows else []

    @property
    def asking_note(self) -> str:
        enough = [e["spot_check_rate"] for e in self.asking if e["power"] >= self.assumed.power]
        lines = []
        if enough and enough[-1] < self.plan.spot_check_rate:
            lines.append(f"`spot_check_rate = {enough[-1]:g}` would ask less, with enough power.")
        unaided = self._planner.with_spot_checks(0)
        if names := [arm for arm in self.main.last if not unaided.drawn(arm)]:
            lines.append(
                f"Only spot checks give rated success in {costs.listed(names)}. With "
                '`method = "active_gp"`, an arm draws its own ratings.'
            )
        return " ".join(lines)

    def plan_with(self, option: Option) -> StudyPlan:
        """The plan that this row's power and cost are for."""
        return self._planner.resized(option.learners, option.quota).plan

    @property
    def note_minutes(self) -> float:
        """What the notes add to each worker's time."""
        return (self.plan.scorer != "acts") * self._planner.calls_each * _NOTE_SECS / 60

    @property
    def _with_notes(self) -> StudyPlan:
        minutes = self.plan.minutes + math.ceil(self.note_minutes)
        return self.plan.model_copy(update={"minutes": minutes})

    def hours(self, workers: int) -> float:
        learners = sum(self.plan.size_of(arm)[0] for arm in self.plan.arms)
        at_once = min(self.assumed.at_once, learners if self.plan.one_call_at_a_time else workers)
        return round(workers * (self.plan.minutes + self.note_minutes) / 60 / at_once, 1)

    @property
    def power_in_words(self) -> str:
        # A simulation cannot show that it never fails.
        chance = "over 99%" if self.power > 0.99 else f"{self.power:.0%}"
        against = f"between {self.arm} and {self.main.baseline}"
        name = "the " * (self.measure.given_with == "questionnaire") + self.measure.name
        return (
            f"If {name} truly differs by {self.measure.amount(self.difference)} "
            f"{against}, the chance of finding that is {chance}."
        )

    @property
    def warnings(self) -> list[str]:
        traits, lines = self._planner.traits, []
        if self.power < self.assumed.power:
            lines.append(
                f"This study has too little power. {self.power_in_words} "
                f"It should be {self.assumed.power:.0%} or more."
            )
            if (
                self.measure.given_with == "rating"
                and self.plan.spot_check_rate < 1
                and min(map(self._planner.measured, self.main.last)) < 0.9
            ):
                lines.append(
                    f"Only {min(map(self._planner.drawn, self.main.last)):.0%} of an arm's calls "
                    "are drawn for a rating. Raise the spot checks to 1."
                )
            if count := self._planner.scenarios:
                lines.append(
                    "A result is to hold for other scenarios like these, and more calls do not "
                    f"average out its {count:,}. More scenarios would raise the power."
                )
        lone = (arm for arm in self.plan.compared_arms if self.plan.size_of(arm)[0] == 1)
        # A service that is sent rewards can have no more.
        if names := [a.label for a in lone if traits[a.label].learns and not a.is_sent_rewards]:
            lines.append(
                f"With one learner in {' and '.join(names)}, a result is about that learner, "
                "and not about its method. Give each arm that learns three or more."
            )
        try:
            if self.note_minutes:
                costs.check_minimum(self._with_notes)
        except Mistakes as error:
            lines += [
                f"With the notes, the work takes longer. {e}" for e in error.by_field.values()
            ]
        return lines

    @property
    def assumptions_in_words(self) -> str:
        given = self._planner.variation
        if isinstance(given, Tastes):
            return given.in_words
        rate = f"The better arm succeeds in {given.mean:.1%} of calls. " * (not given.deviation)
        if given.deviation:
            is_known = (
                self.assumed.pilot or self.assumed.deviation or self.measure.key in FROM_DSTC2
            )
            rate = f"One value has a standard deviation of {self.measure.amount(given.deviation)}"
            rate += ". " if is_known else ", which is a guess that a pilot would replace. "
        scenarios = f" Scenarios vary as in {given.scenario_source}." * bool(
            self._planner.scenarios
        )
        varies = f"Workers and learners vary as in {given.source}.{scenarios}"
        return f"{rate}{varies} Every worker finishes."

    def _cost_in_words(self, workers: int) -> str:
        return self.plan.money(costs.cost_of(self.plan, workers)) if self.plan.pay else "Unpaid"

    @property
    def facts(self) -> list[tuple[str, str]]:
        smallest, fee = self.smallest_difference, costs.fee_of(self.plan)
        found = self.measure.amount(round(smallest, 1 + (smallest < 1))) if smallest else "None"
        endless = self.main.evaluation and not all(self.plan.size_of(a)[1] for a in self.plan.arms)
        pace = "one call at a time on each learner" if self.plan.one_call_at_a_time else ""
        crowd = f"up to {self.assumed.at_once} workers at once" + f" and {pace}" * bool(pace)
        with_fee = f", with the platform's fee of {fee:g}%" * bool(fee and self.plan.pay)
        hourly = f", which makes the pay {self.plan.money(costs.hourly(self._with_notes))} an hour"
        noting = (
            f"At {_NOTE_SECS} s each, they add {self.note_minutes:g} minutes to a worker's "
            f"{self.plan.minutes}{hourly * bool(self.plan.pay)}"
        )
        return [
            ("Comparison", f"The {self.main.in_words}"),
            ("Power", self.power_in_words),
            ("Smallest difference", f"{found}, at a power of {self.assumed.power:.0%}"),
            (
                "Workers",
                f"{self.workers:,}" + ", without the training, which has no quota" * endless,
            ),
            *[("Notes", noting)] * bool(self.note_minutes),
            ("Time", f"{self.hours(self.workers):,.1f} hours, with {crowd}"),
            ("Cost", self._cost_in_words(self.workers) + with_fee),
            ("Assumes", " ".join([self.assumptions_in_words, *self.notes])),
        ]

    @property
    def options_title(self) -> str:
        wanted = f"{self.assumed.power:.0%} for {self.measure.amount(self.difference)}"
        if not self.options:
            return f"No design within the site's limits has a power of {wanted}."
        rated = " Every call is rated." * (self.main.outcome == "rated")
        return f"Designs with a power of {wanted}, cheapest first.{rated}"

    @property
    def options_note(self) -> str:
        if not self.options:
            return ""
        lines = []
        if own := _set_apart(self.plan, self.main.evaluation):
            lines.append(
                f"A row gives every arm the same size. It also replaces {costs.listed(own)}."
            )
        trains_less = any(each.quota < self.main.last[self.arm] for each in self.options)
        if trains_less and not self.main.evaluation and self._planner.compares_learners:
            lines.append(
                "A smaller quota compares policies that have learned less, which is another "
                "question."
            )
        return " ".join(lines)

    @property
    def options_grid(self) -> list[tuple[str, ...]]:
        quota = "Evaluation quota" if self.main.evaluation else "Quota"
        rows = [
            (
                f"{each.learners}",
                f"{each.quota:,}",
                f"{each.power:.0%}",
                f"{each.workers:,}",
                f"{self.hours(each.workers):,.1f}",
                self._cost_in_words(each.workers),
            )
            for each in self.options
        ]
        return [("Learners", quota, "Power", "Workers", "Hours", "Cost"), *rows] if rows else []

    def as_json(self) -> dict[str, Any]:
        def price(workers: int) -> dict[str, float]:
            return {"hours": self.hours(workers), "cost": float(costs.cost_of(self.plan, workers))}

        options = [asdict(each) | price(each.workers) for each in self.options]
        return {
            "power": self.power,
            "workers": self.workers,
            **price(self.workers),
            "minutes": self.plan.minutes + self.note_minutes,
            "note_minutes": self.note_minutes,
            "currency": self.plan.currency,
            "platform_fee": costs.fee_of(self.plan),
            "outcome": self.main.outcome,
            "arm": self.arm,
            "baseline": self.main.baseline,
            "difference": self.difference,
            "wanted_power": self.assumed.power,
            "smallest_difference": self.smallest_difference,
            "cheapest": options[0] if options else None,
            "options": options,
            "asking": self.asking,
            "variation": asdict(self._planner.variation),
            "warnings": self.warnings,
            "notes": self.notes,
        }


def _set_apart(plan: StudyPlan, evaluation: bool) -> list[str]:
    """The settings that would outlast a change to the study's own learners and quota."""
    sizes = ("learners",) if evaluation else ("learners", "quota")
    own = [
        f"the {name} of '{arm.label}'"
        for arm in plan.arms
        for name in sizes
        if getattr(arm, name) is not None
    ]
    return own + ["the last_call"] * bool(plan.last_call)


def _shipped_reward(name: str) -> Arm:
    """A lab's own is planned as if it never asked."""
    return make_arm(name, _NETWORKS) if name in ARMS else NoReward()


def _traits_of(study: Study) -> dict[str, ArmTraits]:
    traits = {}
    for arm in study.arms.all():
        made = _shipped_reward(arm.method)
        first = ModelVersion.objects.filter(learner__arm=arm, number=0).first()
        if made.usual_chance and first:
            # A stored learner may have an earlier rule.
            with suppress(Unavailable):
                made.restore(part("arm", stored_arrays(read_version(first))))
        traits[arm.name] = ArmTraits(arm.learns, arm.always_asks, made.usual_chance)
    return traits


def warnings_about(source: Study | StudyPlan) -> list[str]:
    """What its owner should hear before it opens."""
    plan = source.plan if isinstance(source, Study) else source
    if len(plan.arms) == 1:
        return []
    try:
        return Forecast(source).warnings
    except InputError as error:
        return [f"This study's power is not known. {error}"]
