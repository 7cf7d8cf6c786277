"""The planner's rows as buttons, each of which gives a study that very design."""

import hashlib
import re
from typing import NamedTuple

from dialogue.errors import InputError
from trial_site.design.forecast import Forecast
from trial_site.design.power import Option
from trial_site.studies import stale_forms as shown
from trial_site.studies.costs import counted
from trial_site.studies.models import Study
from trial_site.studies.plan_settings import StudyPlan


class Design(NamedTuple):
    key: str
    in_words: str
    cells: tuple[str, ...]


def designs_of(forecast: Forecast) -> list[Design]:
    return [
        Design(
            f"{each.learners}x{each.quota}",
            f"{counted(each.learners, 'learner')} with {counted(each.quota, 'call')} each",
            cells,
        )
        for each, cells in zip(forecast.options, forecast.options_grid[1:], strict=True)
    ]


def with_design(plan: StudyPlan, key: str) -> StudyPlan:
    """It is not checked yet."""
    if not (size := re.fullmatch(r"([0-9]{1,2})x([0-9]{1,7})", key)):
        raise InputError("There is no such design.")
    return Forecast(plan).plan_with(Option(int(size[1]), int(size[2]), power=0, workers=0))


def design_facts(study: Study) -> shown.Facts:
    """A row's power and cost hold only for the settings that they were worked out from."""
    return {"a setting": hashlib.sha256(study.plan.model_dump_json().encode()).hexdigest()}


def design_stamp(study: Study) -> str:
    return shown.stamp(study, design_facts(study))
