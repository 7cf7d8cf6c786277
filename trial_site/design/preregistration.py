"""A study's main comparison in words, locked and dated when it opens."""

import hashlib
import json
from datetime import UTC, datetime

from django.utils import timezone

from callroom.home import VERSION
from dialogue.errors import InputError
from trial_site.analysis.main_comparison import (
    MainComparison,
    main_comparison_of,
    planned_comparison,
)
from trial_site.analysis.methods import analysis_in_words, design_in_words, scoring_in_words
from trial_site.design.forecast import Forecast
from trial_site.studies.models import Study
from trial_site.studies.plan import UNLOCKED


def preregister(study: Study) -> None:
    """Only before the first real call. A study that compares nothing gets none."""
    now = timezone.now()
    main = planned_comparison(study)
    study.preregistration = _text(study, main, now) if main else ""
    study.preregistered_at = now if main else None
    study.save(update_fields=["preregistration", "preregistered_at"])


def preregistration_of(study: Study) -> str:
    """As it was locked; or for a draft, as it would be. Empty if there is none."""
    study = study.original or study
    if study.preregistration or not (main := main_comparison_of(study)):
        return study.preregistration
    return _text(study, main, None)


def _text(study: Study, main: MainComparison, locked_at: datetime | None) -> str:
    standing = "A draft. It is locked and dated when the study opens."
    if locked_at:
        when = f"{locked_at.astimezone(UTC):%Y-%m-%d at %H:%M} UTC"
        standing = f"Locked on {when} by Callroom {VERSION}, before any worker's call."
    sections = {
        f"Preregistration of '{study.slug}': {study.title}": standing,
        "Hypothesis": study.plan.hypothesis or "The arms differ in the main outcome.",
        "Design": design_in_words(study),
        "Scoring": study.plan.tasks * scoring_in_words(study.plan.scorer),
        "Size": _size(study),
        "Analysis": analysis_in_words(study, main),
        "Fingerprint": f"The SHA-256 of the settings and the pinned parts is {_digest(study)}.",
    }
    return "\n".join(f"{title}\n\n{words}\n" for title, words in sections.items() if words)


def _size(study: Study) -> str:
    try:
        forecast = Forecast(study)
    except InputError as error:
        return f"Calls are collected until the range is full. The power is not known. {error}"
    return (
        f"Calls are collected until the range is full, which takes about {forecast.workers:,} "
        f"workers. {forecast.power_in_words} That comes from a simulation with these assumptions. "
        f"{forecast.assumptions_in_words}"
    )


def _digest(study: Study) -> str:
    settings = {name: each for name, each in study.definition.items() if name not in UNLOCKED}
    pinned = [settings, study.components, study.fingerprints]
    return hashlib.sha256(json.dumps(pinned, sort_keys=True).encode()).hexdigest()
