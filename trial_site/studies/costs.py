"""What a plan pays by the hour and in all, and the least that Prolific allows."""

import math
from collections.abc import Iterable
from decimal import ROUND_DOWN, ROUND_UP, Decimal

from trial_site.studies.plan import Mistakes
from trial_site.studies.plan_settings import StudyPlan

CENT = Decimal("0.01")
# By the hour, from "Prolific's payment principles" in its help centre for researchers.
_PROLIFIC_MINIMUM = {"£": 6, "GBP": 6, "$": 8, "US$": 8, "USD": 8}
# For academic and non-profit accounts, from its page on pricing. Companies pay 42.8.
_PROLIFIC_FEE = 33.3


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def hourly(plan: StudyPlan) -> Decimal:
    return (plan.pay * 60 / plan.minutes).quantize(CENT, ROUND_DOWN)


def workers_needed(plan: StudyPlan, evaluation: bool = False) -> int | None:
    """To fill the quota of training or of evaluation. None where there is no limit."""
    calls = [math.prod(plan.size_of(arm, evaluation)) for arm in plan.arms]
    if not (plan.calls_per_worker and all(calls)):
        return None
    groups = calls if plan.assignment == "between" else [sum(calls)]
    return sum(-(-each // plan.calls_per_worker) for each in groups)


def fee_of(plan: StudyPlan) -> float:
    """In per cent of the pay."""
    usual = _PROLIFIC_FEE if plan.platform == "prolific" else 0.0
    return usual if plan.platform_fee is None else plan.platform_fee


def cost_of(plan: StudyPlan, workers: int) -> Decimal:
    """With the platform's fee, and without paid waits or tax."""
    pay = workers * max(plan.pay, plan.approval_pay)
    return (pay * (1 + Decimal(str(fee_of(plan))) / 100)).quantize(CENT)


def in_words(plan: StudyPlan) -> list[str]:
    """Nothing for unpaid work."""
    if not plan.pay:
        return []
    work = f"{counted(plan.calls_per_worker, 'call')} in {counted(plan.minutes, 'minute')}"
    lines = [f"{plan.money(plan.pay)} for {work}, or {plan.money(hourly(plan))} an hour."]
    approval = plan.approval_pay
    each = max(plan.pay, approval)
    if approval != plan.pay:
        rest = f", and {plan.money(each - approval)} more is a bonus" * (each > approval)
        lines.append(f"An approval on Prolific pays {plan.money(approval)}{rest}.")
    if workers := workers_needed(plan):
        extras = "paid waits" + " and Prolific's fees" * (plan.platform == "prolific")
        lines.append(
            f"{plan.money(workers * each)} in all at this pay, before {extras}: "
            f"the quota takes {counted(workers, 'worker')}."
        )
        lines += _own_sizes(plan)
    else:
        lines.append("There is no quota, so the total has no limit.")
    if more := workers_needed(plan, evaluation=True):
        lines.append(
            f"An evaluation adds {plan.money(more * each)}, for {counted(more, 'worker')}."
        )
    return lines + screening_in_words(plan)


def _own_sizes(plan: StudyPlan) -> list[str]:
    """The study's own numbers do not explain the total where an arm has others."""
    sizes = {arm.label: plan.size_of(arm) for arm in plan.arms}
    return [
        f"The arm '{name}' has its own size: {counted(learners, 'learner')}, "
        f"with a quota of {quota:,} each."
        for name, (learners, quota) in sizes.items()
        if (learners, quota) != (plan.learners, plan.quota)
    ]


def screening_in_words(plan: StudyPlan) -> list[str]:
    if not plan.screening_pay:
        return []
    each = f"A worker who is screened out gets {plan.money(plan.screening_pay)}"
    if plan.platform != "prolific" or not (most := plan.screening_places):
        return [f"{each}."]
    total = plan.money(most * plan.screening_pay)
    return [f"{each}. That adds up to {total} before fees, for {counted(most, 'worker')}."]


def prolific_minimum(plan: StudyPlan) -> Decimal | None:
    """By the hour. None for a currency that Prolific does not pay in."""
    minimum = _PROLIFIC_MINIMUM.get(plan.currency.upper())
    return Decimal(minimum) if minimum else None


def check_minimum(plan: StudyPlan, old: StudyPlan | None = None) -> None:
    """Terms that a study has already may stay, so that its other settings can still be edited."""
    if plan.platform != "prolific":
        return
    same_money = old and (old.platform, old.currency) == (plan.platform, plan.currency)
    if not (minimum := prolific_minimum(plan)):
        if not same_money:
            raise Mistakes({"currency": "Prolific pays in pounds or US dollars. Write £ or $."})
    elif hourly(plan) < minimum and not (
        old and same_money and (old.pay, old.minutes) == (plan.pay, plan.minutes)
    ):
        least = (minimum * plan.minutes / 60).quantize(CENT, ROUND_UP)
        cause = (
            f"This is {plan.money(hourly(plan))} an hour, and Prolific's minimum is "
            f"{plan.money(minimum)}. Pay at least {plan.money(least)} "
            f"for {counted(plan.minutes, 'minute')}."
        )
        raise Mistakes({"pay": cause})
