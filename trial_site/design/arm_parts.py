"""Which parts each arm of a plan gets, and whether they can be made on this machine."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from callroom.parts import catalogue
from callroom.parts.assembling import Assembler
from callroom.parts.registry import Choice, names_of, registered
from callroom.parts.saved_policies import SavedPolicy
from callroom.parts.shipped import BROWSER_VOICE, Resources
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.speech.models import SpeechModels
from policy.learning import LearningPolicy
from trial_site.design.language_studies import language_mistakes
from trial_site.design.scenario_studies import scenario_mistakes
from trial_site.studies.plan import Mistakes
from trial_site.studies.plan_settings import PART_SETTINGS, ArmPlan, StudyPlan

_SPEECH = ("recogniser", "voice")


class ArmParts(NamedTuple):
    choices: dict[str, Choice]
    # What its policy starts from, if that is a saved one.
    saved: SavedPolicy | None
    learns: bool


def resolve(plan: StudyPlan, arm: ArmPlan, domain: Domain | None) -> ArmParts:
    choices, saved = plan.parts_of(arm), _saved_start(plan, arm)
    learns = policy_learns(plan, arm, domain)
    if saved:
        choices["policy"] = saved.choice
    if not (learns or arm.method):
        choices.pop("reward", None)
    for kind in choices.keys() & {"agent", "reward"}:
        choices[kind] = Assembler(domain, Resources.installed(domain)).pinned(kind, choices[kind])
    if choices.get("voice") == Choice(BROWSER_VOICE):
        del choices["voice"]
    return ArmParts(choices, saved, learns)


def policy_learns(plan: StudyPlan, arm: ArmPlan, domain: Domain | None) -> bool:
    if arm.agent:
        return arm.is_sent_rewards
    assembler, saved = Assembler(domain, Resources.installed(domain)), _saved_start(plan, arm)
    named = plan.parts_of(arm)["policy"]
    policy = saved.load(assembler) if saved else assembler.make("policy", named)
    return isinstance(policy, LearningPolicy) and not arm.frozen


def _saved_start(plan: StudyPlan, arm: ArmPlan) -> SavedPolicy | None:
    """The study's goes to each arm that names no other policy."""
    name = arm.starting_policy or plan.starting_policy
    if arm.agent or name in ("empty", "simulated"):
        return None
    saved = SavedPolicy.named(name)
    if not arm.policy or Choice.of(arm.policy) in (saved.choice, Choice(saved.choice.name)):
        return saved
    if arm.starting_policy:
        raise InputError(f"'{name}' was learned by {saved.choice}, not by this arm's policy.")
    return None


def speech_models_in(choices: Mapping[str, Choice]) -> list[str]:
    """Those that `fetch_models` installs."""
    named = ((kind, choices[kind].name) for kind in _SPEECH if kind in choices)
    return [
        name
        for kind, name in named
        if name != BROWSER_VOICE and not registered(kind, name).is_outside
    ]


def with_best_speech(plan: StudyPlan, models: SpeechModels) -> StudyPlan:
    """Where it names none. Not every browser has a voice for another language than English."""
    voice = "piper" if models.has("piper") or not models.language.is_english else BROWSER_VOICE
    recogniser = plan.recogniser or models.best_recogniser()
    return plan.model_copy(update={"recogniser": recogniser, "voice": plan.voice or voice})


def check_parts(plan: StudyPlan) -> None:
    """Only a new or redefined study is checked, so one stored under older rules stays editable."""
    mistakes = _about_the_scorer(plan) | dict(scenario_mistakes(plan))
    if "language" in (mistakes := mistakes | dict(language_mistakes(plan))):
        raise Mistakes(mistakes)
    models = catalogue.speech_models(catalogue.find_language(plan.language))
    plan = plan if models.language.is_english else with_best_speech(plan, models)

    @contextmanager
    def about(setting: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            mistakes[setting] = str(error)

    with about("embedding"):
        catalogue.trained_models(plan.embedding)
    with about("domain"):
        if domain := None if plan.has_scenarios else catalogue.find_domain(plan.domain):
            catalogue.find_tracker(domain)
    for place, arm in enumerate(plan.arms, start=1):
        with about(f"arms.{place}.reward_model"):
            catalogue.trained_models(reward_model=arm.reward_model)
        with about(f"arms.{place}.embedding"):
            catalogue.trained_models(arm.embedding or catalogue.DEFAULT_EMBEDDING)
        if "domain" in mistakes or f"arms.{place}.agent" in mistakes:
            continue
        own = {name: f"arms.{place}.{name}" for name, value in arm if value}
        before, choices = len(mistakes), plan.parts_of(arm)
        for setting, kind in PART_SETTINGS.items():
            if kind in choices and (kind != "reward" or arm.method):
                with about(own.get(setting, setting)):
                    _try_part(kind, choices[kind], plan, arm, domain)
        if len(mistakes) == before and "policy" not in mistakes:
            with about(own.get("starting_policy", "starting_policy")):
                if resolve(plan, arm, domain).learns and not arm.method:
                    with about("method"):
                        _try_part("reward", choices["reward"], plan, arm, domain)
    if mistakes:
        raise Mistakes(mistakes)


def _about_the_scorer(plan: StudyPlan) -> dict[str, str]:
    if plan.scorer == "note" and not plan.tasks:
        return {"scorer": "A note answers a task. Give tasks, or leave the scorer automatic."}
    if (plan.scorer, plan.fitting_scorer) == ("acts", "note"):
        cause = "An agent has no acts, so every arm of its study is scored by the caller's note."
        return {"scorer": f"{cause} Choose 'note', or leave the scorer automatic."}
    return {}


def _try_part(
    kind: str, choice: Choice, plan: StudyPlan, arm: ArmPlan, domain: Domain | None
) -> None:
    if (kind, choice) == ("voice", Choice(BROWSER_VOICE)):
        return
    try:
        is_outside = registered(kind, choice.name).is_outside
    except InputError as error:
        if kind == "reward" and arm == ArmPlan(method=choice.name):
            # A name alone in `arms` may have been meant as either.
            policies = ", ".join(names_of("policy"))
            raise InputError(f"{error} An arm can also be a policy: {policies}.") from error
        raise
    # The shipped ones take seconds to load, and have no options to get wrong.
    if kind in (*_SPEECH, "decoder") and not (is_outside or choice.options):
        for name in speech_models_in({kind: choice}):
            models = catalogue.speech_models(catalogue.find_language(plan.language))
            models.fingerprint(name)
            models.check_language(name)
        return
    assembler = Assembler(domain, Resources.installed(domain))
    part = assembler.make(kind, assembler.pinned(kind, choice))
    if arm.agent and getattr(part, "needs_features", False):
        raise InputError(
            f"'{choice.name}' goes by dialogue acts, and an agent has none. Use 'active_gp'."
        )
    if not getattr(part, "sees_objective", False):
        return
    if arm.agent:
        raise InputError(f"'{choice.name}' goes by dialogue acts, and an agent has none.")
    if not plan.tasks:
        raise InputError(f"'{choice.name}' needs objective success, so the study needs tasks.")
