"""How many calls the site can hold before replies slow down. See `benchmark load` and `relay`."""

from django.conf import settings
from django.db.models import Sum

from trial_site.calls.models import Call, Stage
from trial_site.studies.models import Participant

CALLS_PER_CORE = {"typed": 100, "relayed": 80, "pocketsphinx": 12, "whisper": 11, "vosk": 4}


def is_aloud(participant: Participant, typed: bool) -> bool:
    """Someone who types reads the replies, unless the study does not show them."""
    return not typed or not (participant.study.plan.show_replies or participant.is_bot)


def load_of(participant: Participant, typed: bool, recogniser: str = "") -> float:
    """In cores."""
    kind = recogniser or participant.study.recogniser
    kind = kind if is_aloud(participant, typed) else "typed"
    return 1 / _calls_per_core(kind)


def calls_admitted(kind: str) -> float:
    """If all were of this kind."""
    return _cores() * _calls_per_core(kind)


def _calls_per_core(kind: str) -> int:
    return CALLS_PER_CORE.get(kind, min(CALLS_PER_CORE.values()))


def load_in_use() -> float:
    """As a share of the whole."""
    return (Call.objects.filter(stage=Stage.OPEN).aggregate(all=Sum("load"))["all"] or 0) / _cores()


def has_room(load: float) -> bool:
    used = load_in_use()
    return not used or used + load / _cores() <= 1 + 1e-9


def _cores() -> float:
    # The embedded mode is one process, and the figures above are what one process holds.
    return settings.CORES if settings.REDIS_URL else min(settings.CORES, 1)
