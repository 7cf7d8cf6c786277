"""The endpoints that a study's arms use, and what its consent must say of them."""

from collections.abc import Iterator

from callroom.parts.registry import Choice, hears_for_itself
from dialogue.agents.endpoints import Endpoint
from dialogue.errors import InputError
from trial_site.studies.plan_settings import StudyPlan


def endpoint_names(plan: StudyPlan) -> Iterator[object]:
    """Any part names one by its option `endpoint`."""
    return (choice.options["endpoint"] for _, choice in _with_endpoints(plan))


def endpoint_trouble(plan: StudyPlan, for_people: bool = True) -> str:
    """Why the study cannot open; or "" if it can."""
    try:
        endpoints = list(map(Endpoint.named, endpoint_names(plan)))
    except InputError as error:
        return str(error)
    for (kind, choice), endpoint in zip(_with_endpoints(plan), endpoints, strict=True):
        if not (for_people and endpoint.is_outside):
            continue
        hears = plan.streams and kind == "agent" and hears_for_itself(choice.name)
        setting = "voice_goes_to" if hears else "words_go_to"
        if not getattr(plan, setting):
            gets = "hears workers' voices" if hears else "receives workers' words"
            return (
                f"The endpoint '{endpoint.name}' is not on this machine, so the consent must say "
                f"who {gets}. Set {setting}."
            )
    return ""


def _with_endpoints(plan: StudyPlan) -> Iterator[tuple[str, Choice]]:
    parts = (each for arm in plan.arms for each in plan.parts_of(arm).items())
    return ((kind, choice) for kind, choice in parts if "endpoint" in choice.options)


def require_endpoints(plan: StudyPlan) -> None:
    if trouble := endpoint_trouble(plan):
        raise InputError(f"It cannot open. {trouble}")
