"""What a new study in another language than English must meet."""

from collections.abc import Iterator

from callroom.parts.catalogue import find_language
from callroom.parts.registry import Choice, names_of, registered
from dialogue.errors import InputError
from trial_site.questionnaires.sources import shipped_texts
from trial_site.studies.plan_settings import StudyPlan
from trial_site.studies.scenario_sources import name_and_digest


def language_mistakes(plan: StudyPlan) -> Iterator[tuple[str, str]]:
    try:
        language = find_language(plan.language)
    except InputError as error:
        yield "language", str(error)
        return
    if language.is_english:
        return
    if not plan.has_scenarios:
        yield (
            "language",
            "The papers' system, and a domain's tasks, are only in English. A study in "
            f"{language.name} needs scenarios in that language, and an agent in every arm.",
        )
    elif _has_shipped_cards(plan):
        yield (
            "scenarios",
            f"This world's own are in English. Give a file of some in {language.name}.",
        )
    for number, each in enumerate(plan.questionnaires, start=1):
        asked = {item.text for item in each.items}
        for title, texts in shipped_texts().items():
            if texts <= asked:
                yield (
                    f"questionnaires.{number}",
                    f"The {title} is shipped only in English, in which it was validated. Load a "
                    f"validated version in {language.name} from a file.",
                )


def _has_shipped_cards(plan: StudyPlan) -> bool:
    """A file's name would have its ending."""
    world = Choice.of(plan.world).name
    is_own = name_and_digest(plan.scenarios)[0] == world and world in names_of("world")
    return is_own and not registered("world", world).is_outside
