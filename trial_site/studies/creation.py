"""Creating a study: pinning its components and storing each learner's first version."""

from dataclasses import asdict, dataclass

from django.db import transaction

from dialogue.domains.domain import Domain
from dialogue.speech.listener import TurnSettings
from dialogue.speech.vocabulary import vocabulary_of
from dialogue.tracker import Tracker
from policy.gp_sarsa import GPSarsa
from reward.arms import DEFAULT_ARM, make_arm
from reward.trained_models import NAMES
from trial_site import catalogue, learner
from trial_site.lab.pretraining import train_starting_policy
from trial_site.learning.versions import store_first_version
from trial_site.studies.models import Study
from trial_site.studies.pinned import pin


@dataclass(frozen=True)
class StudyPlan:
    slug: str
    title: str
    domain: str = catalogue.DEFAULT_DOMAIN
    # Empty for the best one that is installed.
    recogniser: str = ""
    arms: tuple[str, ...] = (DEFAULT_ARM,)
    embedding: str = catalogue.DEFAULT_EMBEDDING
    learners_per_arm: int = 1
    starting_policy: str = "empty"
    allow_typing: bool = False
    spot_check_rate: float = 0.0


def create_study(plan: StudyPlan) -> Study:
    models = catalogue.speech_models()
    recogniser = plan.recogniser or models.best_recogniser()
    voice = "piper" if models.has("piper") else ""
    domain = catalogue.find_domain(plan.domain)
    understanding = catalogue.find_understanding(domain)
    networks = catalogue.trained_models(plan.embedding)
    study = Study(
        slug=plan.slug,
        title=plan.title,
        allow_typing=plan.allow_typing,
        spot_check_rate=plan.spot_check_rate,
        starting_policy=plan.starting_policy,
        domain=plan.domain,
        recogniser=recogniser,
        voice=voice,
        turn_settings=asdict(TurnSettings()),
        fingerprints={name: models.fingerprint(name) for name in (recogniser, voice) if name},
        components={
            "domain": pin(domain.to_bytes()),
            "understanding": pin(understanding.to_bytes()),
            "vocabulary": pin(vocabulary_of(domain).to_bytes()),
            **{name: pin(networks.read(name)) for name in NAMES},
        },
    )
    policy = _starting_policy(plan, domain, understanding.tracker)
    starts = {
        name: learner.Learner(policy, make_arm(name, networks)).to_bytes() for name in plan.arms
    }
    with transaction.atomic():
        study.save()
        for name, start in starts.items():
            arm = study.arms.create(name=name)
            for number in range(1, plan.learners_per_arm + 1):
                store_first_version(arm.learners.create(number=number), start)
    return study


def _starting_policy(plan: StudyPlan, domain: Domain, tracker: Tracker) -> GPSarsa:
    if plan.starting_policy == Study.StartingPolicy.EMPTY:
        return GPSarsa.empty(domain)
    own = catalogue.own_folder(domain.name) / "domain.toml"
    if domain.name == catalogue.DEFAULT_DOMAIN and not own.exists():
        return GPSarsa.from_bytes(catalogue.SHIPPED_POLICY.read_bytes())
    return train_starting_policy(domain, tracker, seed=0)
