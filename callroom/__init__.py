"""Callroom's Python interface. It needs no Django, and each name loads when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from callroom.lab.chatting import Dialogue  # noqa: F401
    from callroom.lab.gymnasium_env import DialogueEnv  # noqa: F401
    from callroom.lab.reading_exports import read_export  # noqa: F401
    from callroom.lab.workbench import evaluate, load_domain, make_part, train  # noqa: F401
    from dialogue.acts import Act, ActHypothesis, Action, TextHypothesis  # noqa: F401
    from dialogue.agents.interface import AgentTurn  # noqa: F401
    from dialogue.domains.domain import Domain  # noqa: F401
    from dialogue.errors import InputError, Outage  # noqa: F401
    from dialogue.pipeline.actions import all_actions  # noqa: F401
    from dialogue.pipeline.generation import Templates  # noqa: F401
    from dialogue.pipeline.loop import Decision, Exchange  # noqa: F401
    from dialogue.pipeline.state import PastTurn, Situation  # noqa: F401
    from dialogue.pipeline.tracker import Belief  # noqa: F401
    from dialogue.responder import (  # noqa: F401
        Audio,
        End,
        HangUp,
        Hush,
        Line,
        ModelRequest,
        Played,
        Playing,
        Responder,
        Said,
        Speaking,
        Spoken,
    )
    from dialogue.speech.recogniser import WholeTurnRecogniser  # noqa: F401
    from policy.features import state_features  # noqa: F401
    from policy.learning import Episode  # noqa: F401
    from policy.vector_policy import VectorPolicy  # noqa: F401
    from reward.arm import Arm, Observation, Verdict  # noqa: F401

_NAMES = {
    "dialogue.acts": "Act ActHypothesis Action TextHypothesis",
    "dialogue.agents.interface": "AgentTurn",
    "dialogue.responder": (
        "Audio End HangUp Hush Line ModelRequest Played Playing Responder Said Speaking Spoken"
    ),
    "dialogue.domains.domain": "Domain",
    "dialogue.errors": "InputError Outage",
    "dialogue.pipeline.generation": "Templates",
    "dialogue.pipeline.loop": "Decision Exchange",
    "dialogue.speech.recogniser": "WholeTurnRecogniser",
    "dialogue.pipeline.state": "PastTurn Situation",
    "dialogue.pipeline.tracker": "Belief",
    "dialogue.pipeline.actions": "all_actions",
    "policy.features": "state_features",
    "policy.learning": "Episode",
    "policy.vector_policy": "VectorPolicy",
    "reward.arm": "Arm Observation Verdict",
    "callroom.lab.chatting": "Dialogue",
    "callroom.lab.gymnasium_env": "DialogueEnv",
    "callroom.lab.reading_exports": "read_export",
    "callroom.lab.workbench": "evaluate load_domain make_part train",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'callroom' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
