"""Checking a study's record: its learners against the log, and its files against the database."""

import io
from dataclasses import dataclass, field

import numpy as np
import soundfile
from django.db.models import Count, F, Q

from dialogue.errors import InputError
from trial_site.calls.models import Call, Stage, Turn
from trial_site.database import snapshot
from trial_site.learning import versions
from trial_site.learning.models import Update
from trial_site.learning.rebuilding import replay
from trial_site.storage import read_stored
from trial_site.studies.models import Learner, Study
from trial_site.studies.pinned import Pinned

# In any stored number. Another processor may round differently; one call moves some by 1 or more.
TOLERANCE = 0.01


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    learners: int = 0
    updates: int = 0
    recordings: int = 0
    largest_difference: float = 0.0


def verify(study: Study) -> Findings:
    """Its rehearsal too. Calls may go on meanwhile."""
    found = Findings()
    for each in Study.objects.filter(Q(pk=study.pk) | Q(original=study)):
        try:
            Pinned(each).check_files()
            for learner in Learner.objects.filter(arm__study=each):
                with snapshot():
                    _check_learner(learner, found)
        except InputError as error:
            found.problems.append(f"{each}: {error}")
        with snapshot():
            _check_calls(each, found)
        _check_recordings(each, found)
    return found


def _check_learner(learner: Learner, found: Findings) -> None:
    learner.refresh_from_db()
    latest = versions.latest_version(learner)
    stored = versions.load(latest)
    if learner.rebuilds_done < learner.rebuilds_wanted:
        found.problems.append(f"{learner} is waiting to be rebuilt. Start a worker, and try again.")
        return
    updates = Update.objects.filter(version__learner=learner, withheld=False)
    rebuilt, calls = replay(learner, updates)
    found.learners, found.updates = found.learners + 1, found.updates + updates.count()
    if calls != latest.calls:
        found.problems.append(f"{learner} has learned {latest.calls} calls; the log gives {calls}.")
    for part in ("policy", "arm"):
        theirs, ours = (getattr(each, part).to_arrays() for each in (stored, rebuilt))
        for name, array in theirs.items():
            difference = _difference(array, ours[name])
            if difference <= TOLERANCE:
                found.largest_difference = max(found.largest_difference, difference)
            else:
                found.problems.append(
                    f"{learner}: {name} differs from its rebuild by {difference:.2g}."
                )


def _difference(stored: np.ndarray, rebuilt: np.ndarray) -> float:
    if stored.shape != rebuilt.shape or stored.dtype.kind == "U" or not stored.size:
        return 0.0 if np.array_equal(stored, rebuilt) else np.inf
    return float(np.abs(stored - rebuilt).max())


def _check_calls(study: Study, found: Findings) -> None:
    calls = Call.objects.filter(learner__arm__study=study)
    ended, learned = calls.exclude(stage=Stage.OPEN), Q(stage=Stage.LEARNED)
    updates = Update.objects.filter(call__in=calls)
    faults = {
        "are marked as learned but are in no update": calls.filter(learned, update=None),
        "are in an update but are not marked as learned": calls.filter(
            ~learned, update__isnull=False
        ),
        "were set aside, and so never learned": calls.filter(stage=Stage.SET_ASIDE),
        "have lost turns": ended.annotate(kept=Count("turns")).exclude(kept=F("turn_count")),
        "belong to participants who withdrew": calls.filter(participant__erased_at__isnull=False),
        "trained on a rating that the log does not hold": updates.filter(
            rating__isnull=False
        ).exclude(call__verdict__asked=True, call__rating__success=F("rating")),
    }
    found.problems += [
        f"{study}: {count} calls {what}." for what, own in faults.items() if (count := own.count())
    ]


def _check_recordings(study: Study, found: Findings) -> None:
    turns = Turn.objects.filter(call__learner__arm__study=study, typed=False, redacted=False)
    for pk, name in turns.order_by().values_list("pk", "audio").iterator():
        try:
            content = read_stored(name)
            soundfile.info(io.BytesIO(content))
            whole = int.from_bytes(content[4:8], "little") + 8 == len(content)
        except (OSError, soundfile.LibsndfileError):
            whole = False
        found.recordings += whole
        # It may have been erased since it was listed.
        if not whole and turns.filter(pk=pk).exists():
            found.problems.append(f"The recording {name} is missing or damaged.")
