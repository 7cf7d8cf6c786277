"""Where domains and trained files are found: in the home first, then among those that ship."""

import re
from functools import cache
from pathlib import Path

import dialogue.domains
import policy
from callroom.home import HOME, MODELS
from dialogue.domains.building import load_domain
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.languages import files as language_files
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.tracker import Tracker
from dialogue.pipeline.understanding.model import SHIPPED_FITTED, Fitted, Understanding
from dialogue.pipeline.understanding.network import SHIPPED_NETWORK, Network
from dialogue.speech.models import SpeechModels
from reward.trained_models import TrainedModels, shipped_path

SHIPPED_DOMAINS = Path(dialogue.domains.__file__).parent
# Trained on simulated callers in the default domain, so that the demo starts at once.
SHIPPED_POLICY = Path(policy.__file__).parent / "trained" / "restaurants.npz"
UNDERSTANDING = "understanding.npz"
DEFAULT_DOMAIN = "restaurants"
DEFAULT_EMBEDDING = "simulated"
DEFAULT_REWARD_MODEL = "all_domains"
_SHIPPED_REWARD_MODELS = {
    DEFAULT_REWARD_MODEL: "offline_rnn",
    "without_laptops": "offline_rnn_without_laptops",
}


def make_home() -> None:
    # It will hold voices and the secret key.
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)


def speech_models(language: Language = ENGLISH) -> SpeechModels:
    return SpeechModels(MODELS, language)


def own_language_file(code: str) -> Path:
    return HOME / "languages" / f"{code}.po"


def language_files_by_code() -> dict[str, Path]:
    """The home's own take the place of those that ship. English has none."""
    folders = (language_files.SHIPPED, HOME / "languages")
    return {path.stem: path for each in folders for path in sorted(each.glob("*.po"))}


def find_language(written: str) -> Language:
    if (code := language_files.checked_code(written)) == ENGLISH.code:
        return ENGLISH
    if not (path := (found := language_files_by_code()).get(code)):
        raise InputError(
            f"There is no file for '{code}', only for {', '.join([ENGLISH.code, *found])}. "
            f"`add_language {code}` writes one for you to translate."
        )
    if lacking := language_files.untranslated(path):
        raise InputError(
            f"{path} has {len(lacking):,} of its texts still to translate, such as "
            f"“{lacking[0][:60]}”. `add_language {code}` lists them."
        )
    return language_files.language_in(path)


def own_folder(name: str) -> Path:
    """Where the home keeps a domain, or a decoder that was trained for a shipped one."""
    return HOME / "domains" / _checked(name, "a domain")


def _checked(name: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,49}", name, re.ASCII):
        raise InputError(f"'{name}' cannot name {what}. Use up to 50 letters, digits, - and _.")
    return name


def embedding_path(name: str) -> Path:
    if name == DEFAULT_EMBEDDING:
        return shipped_path("embedding")
    return HOME / "embeddings" / f"{_checked(name, 'an embedding')}.npz"


def embedding_names() -> list[str]:
    own = (HOME / "embeddings").glob("*.npz")
    return [DEFAULT_EMBEDDING, *sorted(path.stem for path in own)]


def policy_path(name: str) -> Path:
    return HOME / "policies" / f"{_checked(name, 'a saved policy')}.npz"


def policy_names() -> list[str]:
    return sorted(path.stem for path in (HOME / "policies").glob("*.npz"))


def reward_model_path(name: str) -> Path:
    if name in _SHIPPED_REWARD_MODELS:
        return shipped_path(_SHIPPED_REWARD_MODELS[name])
    return HOME / "reward_models" / f"{_checked(name, 'a reward model')}.npz"


def reward_model_names() -> list[str]:
    own = (HOME / "reward_models").glob("*.npz")
    return [*_SHIPPED_REWARD_MODELS, *sorted(path.stem for path in own)]


def trained_models(
    embedding: str = DEFAULT_EMBEDDING, reward_model: str = DEFAULT_REWARD_MODEL
) -> TrainedModels:
    paths = {"embedding": embedding_path(embedding), "offline_rnn": reward_model_path(reward_model)}
    if not paths["embedding"].is_file():
        known = ", ".join(embedding_names())
        raise InputError(f"There is no embedding '{embedding}'. The embeddings are: {known}.")
    if not paths["offline_rnn"].is_file():
        known = ", ".join(reward_model_names())
        raise InputError(f"There is no reward model '{reward_model}'. They are: {known}.")
    return TrainedModels(lambda name: paths[name].read_bytes())


def domain_names() -> list[str]:
    roots = (SHIPPED_DOMAINS, HOME / "domains")
    return sorted({path.parent.name for root in roots for path in root.glob("[!.]*/domain.toml")})


def _find(name: str, file: str) -> Path | None:
    paths = (folder / file for folder in (own_folder(name), SHIPPED_DOMAINS / name))
    return next(filter(Path.is_file, paths), None)


def find_domain(name: str) -> Domain:
    if path := _find(name, "domain.toml"):
        return load_domain(path.parent)
    raise InputError(f"There is no domain '{name}'. The domains are: {', '.join(domain_names())}.")


def find_tracker(domain: Domain) -> Tracker:
    return _fitted(domain).tracker


def find_understanding(domain: Domain) -> Understanding:
    """With the encoder, if it has been downloaded."""
    folder = speech_models().encoder_folder() if speech_models().has("encoder") else None
    return Understanding(domain, _fitted(domain), shipped_network(), folder)


def _fitted(domain: Domain) -> Fitted:
    """Until a domain is trained, it has the tracker that was fitted to all the shipped ones."""
    return Fitted.from_bytes((_find(domain.name, UNDERSTANDING) or SHIPPED_FITTED).read_bytes())


@cache
def shipped_network() -> Network:
    return Network.from_bytes(SHIPPED_NETWORK.read_bytes())
