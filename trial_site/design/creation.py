"""Creating a study: pinning its components and storing each learner's first version."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from django.db import IntegrityError, transaction

from callroom.parts import catalogue
from callroom.parts.registry import Choice, registered
from callroom.parts.shipped import BROWSER_VOICE
from dialogue.pipeline.understanding.network import SHIPPED_NETWORK
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.listener import TurnSettings
from reward.trained_models import NAMES
from trial_site.design.arm_parts import check_parts, resolve, speech_models_in, with_best_speech
from trial_site.design.preregistration import preregister
from trial_site.design.scenario_studies import scenario_components
from trial_site.learning.first_version import first_learner
from trial_site.learning.versions import store_first_version
from trial_site.studies.components import pin
from trial_site.studies.costs import check_minimum
from trial_site.studies.endpoints import require_endpoints
from trial_site.studies.models import Study, StudyArm
from trial_site.studies.pinned import Pinned
from trial_site.studies.plan import Mistakes, broken_rules
from trial_site.studies.plan_rules import Found, Rule
from trial_site.studies.plan_settings import ArmPlan, StudyPlan

_TAKEN = {"name": "There is a study of this name already."}


@dataclass(frozen=True)
class NewArm:
    arm: StudyArm
    learners: int
    first_version: bytes


def check_new(plan: StudyPlan) -> None:
    if mistakes := broken_rules(plan, _FOR_NEW):
        raise Mistakes(mistakes)


def new_plan(read: Callable[[], StudyPlan]) -> StudyPlan:
    """What `read` gives, if it can be made here. If not, all of its mistakes are told at once."""
    try:
        plan = read()
    except Mistakes as found:
        if found.rest is None or not (more := broken_rules(found.rest, _FOR_NEW)):
            raise
        raise Mistakes(found.by_field | more | found.by_field) from found
    check_new(plan)
    return plan


def _check_name(plan: StudyPlan) -> None:
    if Study.objects.filter(slug=plan.name).exists():
        raise Mistakes(_TAKEN)


def _as_rule(check: Callable[[StudyPlan], None]) -> Rule:
    def rule(plan: StudyPlan) -> Found:
        try:
            check(plan)
        except Mistakes as found:
            yield from found.by_field.items()

    return rule


_FOR_NEW = tuple(map(_as_rule, (_check_name, check_minimum, check_parts)))


def create_study(plan: StudyPlan, state: str = Study.State.DRAFT) -> Study:
    check_new(plan)
    if state == Study.State.OPEN:
        require_endpoints(plan)
    study = Study(slug=plan.name, state=state)
    # The slow part comes first, since in SQLite a transaction holds up live calls.
    arms = prepare(study, plan)
    try:
        with transaction.atomic():
            study.save()
            add_arms(study, arms)
            if state != Study.State.DRAFT:
                preregister(study)
    except IntegrityError as error:
        raise Mistakes(_TAKEN) from error
    return study


def prepare(study: Study, plan: StudyPlan) -> list[NewArm]:
    """Fill the study in from a checked plan, without saving it."""
    models = catalogue.speech_models(language := catalogue.find_language(plan.language))
    own = scenario_components(plan) if plan.has_scenarios else _domain_components(plan.domain)
    own |= {} if language.is_english else {"language": pin(language.to_bytes())}
    usual = catalogue.trained_models(plan.embedding)
    study.plan = plan = with_best_speech(plan, models)
    study.recogniser, voice = Choice.of(plan.recogniser).name, Choice.of(plan.voice).name
    study.voice = "" if voice == BROWSER_VOICE else voice
    study.title, study.domain = plan.title, plan.domain
    study.turn_settings = asdict(TurnSettings.usual_in(language))
    study.definition = plan.model_dump(mode="json")
    pretrained = [name for each in plan.arms for name in speech_models_in(plan.parts_of(each))]
    pretrained += ["encoder"] * models.has("encoder")
    study.fingerprints = {name: models.fingerprint(name) for name in pretrained}
    study.components = own | {name: pin(usual.read(name)) for name in NAMES}
    return [_new_arm(study, each) for each in plan.arms]


def _domain_components(name: str) -> dict[str, str]:
    domain = catalogue.find_domain(name)
    understanding = catalogue.find_understanding(domain)
    return {
        "domain": pin(domain.to_bytes()),
        "understanding": pin(understanding.fitted.to_bytes()),
        "network": pin(SHIPPED_NETWORK.read_bytes()),
        "vocabulary": pin(vocabulary_of(domain).to_bytes()),
    }


def _new_arm(study: Study, planned: ArmPlan) -> NewArm:
    plan = study.plan
    networks = catalogue.trained_models(planned.embedding or plan.embedding, planned.reward_model)
    choices, saved, learns = resolve(plan, planned, Pinned(study).table())
    choices |= {"world": Choice.of(plan.world)} if plan.world else {}
    arm = StudyArm(
        study=study,
        name=planned.label,
        method=choices["reward"].name if "reward" in choices else "",
        parts={kind: _with_source(kind, choice) for kind, choice in choices.items()},
        learns=learns,
        quota=plan.quota if planned.quota is None else planned.quota,
        components={name: pin(networks.read(name)) for name in NAMES},
    )
    if saved:
        arm.components["starting_policy"] = pin(saved.to_bytes())
    start = first_learner(arm)
    arm.always_asks = bool(getattr(start.arm, "always_asks", False))
    return NewArm(arm, plan.size_of(planned)[0], start.to_bytes())


def _with_source(kind: str, choice: Choice) -> dict[str, object]:
    source = registered(kind, choice.name)
    return asdict(choice) | {"package": source.package, "version": source.version}


def add_arms(study: Study, arms: list[NewArm]) -> None:
    for new in arms:
        new.arm.study = study
        new.arm.save()
        for number in range(1, new.learners + 1):
            store_first_version(new.arm.learners.create(number=number), new.first_version)
