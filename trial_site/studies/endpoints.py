"""The endpoints that a study's arms use, and what its consent must say of them."""

from collections.abc import Iterator

from dialogue.agents.endpoints import Endpoint
from dialogue.errors import InputError
from trial_site.studies.plan_settings import StudyPlan


def endpoint_names(plan: StudyPlan) -> Iterator[object]:
    """Any part names one by its option `endpoint`."""
    choices = (each for arm in plan.arms for each in plan.parts_of(arm).values())
    return (each.options["endpoint"] for each in choices if "endpoint" in each.options)


def endpoint_trouble(plan: StudyPlan, for_people: bool = True) -> str:
    """Why the study cannot open; or "" if it can."""
    try:
        outside = [
            each.name for each in map(Endpoint.named, endpoint_names(plan)) if each.is_outside
        ]
    except InputError as error:
        return str(error)
    if outside and for_people and not plan.words_go_to:
        return (
            f"The endpoint '{outside[0]}' is not on this machine, so the consent must say who "
            "receives workers' words. Set words_go_to."
        )
    return ""


def require_endpoints(plan: StudyPlan) -> None:
    if trouble := endpoint_trouble(plan):
        raise InputError(f"It cannot open. {trouble}")
