"""What a study with scenarios must meet, what it pins, and the form's file of them."""

from collections.abc import Callable, Iterator
from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from callroom.parts.catalogue import find_language
from callroom.parts.registry import Choice, registered
from callroom.parts.worlds import local_world
from dialogue.errors import InputError
from dialogue.scoring.scenarios import check_scenarios
from dialogue.speech.vocabulary import Vocabulary
from dialogue.worlds.scenario_files import MAX_FILE_BYTES
from trial_site.studies.components import pin
from trial_site.studies.outcomes import measures_of
from trial_site.studies.plan import Mistakes
from trial_site.studies.plan_settings import StudyPlan
from trial_site.studies.scenario_sources import keep_file, kept_scenarios, name_and_digest


def scenario_mistakes(plan: StudyPlan) -> Iterator[tuple[str, str]]:
    if not plan.has_scenarios:
        if plan.greeting:
            yield "greeting", "A domain has its own. This is for a study with scenarios."
        if plan.scorer == "scenario":
            yield "scorer", "This needs scenarios. Leave the scorer automatic."
        return
    for place, arm in enumerate(plan.arms, start=1):
        if not arm.agent:
            yield (
                f"arms.{place}.agent",
                f"'{arm.label}' is the papers' system, which only searches a table. With a world "
                "or scenarios, every arm needs an agent, such as language_model or remote.",
            )
        elif plan.world and Choice.of(arm.agent).options.get("tools") is False:
            yield f"arms.{place}.agent", "Without tools, it could not reach the world."
    if not plan.tasks:
        yield "tasks", "The scenarios are this study's tasks. Leave this on."
    if plan.scorer != "scenario":
        yield "scorer", "A scenario says how its call is scored. Leave the scorer automatic."
    try:
        if plan.world:
            registered("world", Choice.of(plan.world).name)
    except InputError as error:
        yield "world", str(error)
    scenarios = kept_scenarios(plan.scenarios)
    if plan.calls_per_worker > (count := len(scenarios)):
        yield "calls_per_worker", f"No worker meets a scenario twice, and there are only {count}."
    is_scored = (main := measures_of(plan).get(plan.main_outcome)) and main.is_scored
    if is_scored and not (plan.world or any(each.answers for each in scenarios.values())):
        yield "main_outcome", "With no world and no answers, there is no objective success."


def scenario_components(plan: StudyPlan) -> dict[str, str]:
    """It plays every scenario's own actions first."""
    try:
        world = local_world(Choice.of(plan.world), plan.part_limit_secs) if plan.world else None
    except InputError as error:
        raise Mistakes({"world": str(error)}) from error
    try:
        language = find_language(plan.language)
        check_scenarios(world, kept_scenarios(plan.scenarios), plan.greeting, language)
    except InputError as error:
        raise Mistakes({"scenarios": str(error)}) from error
    return {
        "scenarios": name_and_digest(plan.scenarios)[1],
        # A recogniser that expected the cards' words would hear the task, not the caller.
        "vocabulary": pin(Vocabulary((), ()).to_bytes()),
        **({"world": pin(world.data.to_bytes())} if world else {}),
    }


def reads_scenario_file(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """The form then names the site's copy, since no page can send a file for a second time."""

    @wraps(view)
    def reading(request: HttpRequest, *study: object) -> HttpResponse:
        if uploads := request.FILES.getlist("scenarios_file"):
            name, sent = uploads[0].name or "", request.POST.copy()
            try:
                sent["scenarios"] = keep_file(name, uploads[0].read(MAX_FILE_BYTES + 1))
            except InputError as error:
                messages.error(request, str(error))
                sent["scenarios"] = name
            request.POST = sent  # type: ignore[assignment]
        return view(request, *study)

    return reading
