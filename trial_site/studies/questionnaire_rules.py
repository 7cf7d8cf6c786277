"""What a study's questionnaires must agree with: its other settings, and Prolific's rules.

Those are from "Prolific's attention and comprehension check policy" and "custom screening" in its
help centre for researchers, and `FixedScreenOut` in its OpenAPI files.
"""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING

from trial_site.questionnaires import limits
from trial_site.questionnaires.definition import TOTAL, Item, Questionnaire, folded

if TYPE_CHECKING:
    from trial_site.studies.plan_settings import StudyPlan

_ONE_CHECK_UNDER_MINUTES = 5
# A minute at Prolific's least hourly pay.
_LEAST_POUNDS, _LEAST_DOLLARS = Decimal("0.10"), Decimal("0.14")


def checks_to_refuse_pay(plan: "StudyPlan") -> int:
    """How many different checks a worker must fail before Prolific allows a rejection."""
    return 1 if plan.minutes < _ONE_CHECK_UNDER_MINUTES else 2


def about_single_questions(plan: "StudyPlan") -> Iterator[tuple[str, str]]:
    if len({folded(each.text) for each in plan.questions}) < len(plan.questions):
        yield "questions", "Two questions have the same text."
    if plan.questions_after("call") and not plan.spot_check_rate:
        yield (
            "spot_check_rate",
            "Questions after a call go with spot checks, so there must be some.",
        )


def about_questionnaires(plan: "StudyPlan") -> Iterator[tuple[str, str]]:
    written = [each.model_dump(mode="json") for each in plan.questionnaires]
    if limits.size_of(written) > limits.MAX_STORED_BYTES:
        yield "questionnaires", limits.TOO_MUCH
    names = [each.name.lower() for each in plan.questionnaires]
    for number, each in enumerate(plan.questionnaires, start=1):
        place = f"questionnaires.{number}"
        if each.name.lower() in names[: number - 1]:
            yield f"{place}.name", "Another has this name. Give each its own."
        yield from ((place, cause) for cause in _alike_names(each))
        if each.after == "study" and not plan.calls_per_worker:
            yield f"{place}.after", "This study has no end. Set its calls for each worker."
        if each.after == "block" and (plan.assignment, plan.block_calls) == ("within", 1):
            yield f"{place}.after", "There are no blocks. Set how many calls a block has."
        if each.after == "block" and plan.assignment == "between" and not plan.calls_per_worker:
            yield f"{place}.after", "The one block has no end. Set the calls for each worker."
        for item in each.items:
            if plan.platform == "prolific" and item.attention and (cause := _unfair(item)):
                yield place, f"“{item.text[:40]}”: {cause}"


def _alike_names(questionnaire: Questionnaire) -> Iterator[str]:
    named = {item.subscale for item in questionnaire.items if item.subscale}
    for name, uses in Counter(map(folded, named)).items():
        if uses > 1:
            yield f"'{name}' mixes scales. Give each scale a subscale of its own."
        if name == TOTAL and questionnaire.total:
            yield f"The total is called '{TOTAL}'. Give that subscale another name."
    for item in questionnaire.items:
        if len(set(map(str.casefold, item.choices))) < len(item.choices):
            yield f"“{item.text[:40]}”: Two choices differ only in their letter case."


def _unfair(check: Item) -> str:
    """Prolific allows two kinds of check: an instruction, and a nonsensical statement."""
    passing = check.passing
    if len(passing) > 1:
        if check.kind == "scale" and len(check.options) % 2 == 0:
            return ""
        return "Prolific wants a nonsensical statement on a scale with no middle, such as 4 points."
    names = filter(None, (str(passing[0]), check.options[passing[0]]))
    if any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", check.text, re.I) for name in names):
        return ""
    return f"Prolific wants the question itself to say what to pick, as in “Select {passing[0]}”."


def about_screening(plan: "StudyPlan") -> Iterator[tuple[str, str]]:
    screening = [each for each in plan.questionnaires if each.screens]
    if not screening:
        for name in ("screening_pay", "screening_places"):
            if getattr(plan, name):
                yield name, "No question screens workers."
        return
    if len(screening) > 1:
        yield "questionnaires", "Put all screening questions in one, so that they come first."
    if not plan.consent:
        yield "consent", "Workers must be told of screening, on the consent page."
    codes = (plan.completion_code, plan.no_consent_code, plan.unusable_device_code)
    if plan.screened_out_code in codes:
        yield "screened_out_code", "This must differ from the other codes."
    if plan.pay and not plan.screening_pay:
        yield "screening_pay", "Say what a worker gets who is screened out."
    if plan.screening_pay and plan.screening_pay >= plan.approval_pay:
        yield "screening_pay", "This must be less than the pay for the whole study."
    if plan.platform == "prolific":
        least = _LEAST_POUNDS if plan.currency.upper() in ("£", "GBP") else _LEAST_DOLLARS
        if (plan.screening_pay or 0) < least:
            yield "screening_pay", f"A minute at Prolific's minimum is {plan.money(least)}."
        if not plan.screening_places:
            yield "screening_places", "Say how many may be screened out before Prolific pauses."
