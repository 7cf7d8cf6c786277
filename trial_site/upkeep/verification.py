"""Checking a study's record: its learners against the log, and its files against the database."""

from contextlib import suppress
from dataclasses import dataclass, field

import soundfile
from django.core.exceptions import ObjectDoesNotExist
from django.core.files.storage import default_storage
from django.db.models import Count, F, Q

from callroom import learner as learning
from dialogue.errors import InputError
from trial_site.calls.models import Call, Stage
from trial_site.learning import versions
from trial_site.learning.models import ModelVersion, Update
from trial_site.learning.replaying import TOLERANCE, Replay, differences, replay, updates_in
from trial_site.privacy.fields import Kind
from trial_site.privacy.rows import SITE
from trial_site.store.database import snapshot
from trial_site.studies.models import Learner, Study
from trial_site.studies.pinned import Pinned, Unavailable


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    learners: int = 0
    # Learners that are due to be rebuilt, and so cannot be compared yet.
    rebuilding: int = 0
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
                # A rehearsal may be discarded meanwhile.
                with suppress(ObjectDoesNotExist):
                    _check_learner(learner, found)
        except InputError as error:
            found.problems.append(f"{each}: {error}")
        with snapshot():
            _check_calls(each, found)
        _check_recordings(each, found)
    return found


def _check_learner(learner: Learner, found: Findings) -> None:
    """A file that goes after the snapshot was taken has been pruned, so then it starts again."""
    while not (damage := versions.damaged_versions(learner)):
        with snapshot():
            learner.refresh_from_db()
            if learner.rebuilds_done < learner.rebuilds_wanted:
                found.rebuilding += 1
                return
            named = (learner.versions.get(number=0), versions.latest_version(learner))
            try:
                contents = [versions.read_version(each) for each in named]
            except Unavailable:
                continue
            start, stored = (versions.from_content(learner, each) for each in contents)
            _compare(named[1], stored, replay(start, updates_in(learner)), found)
            return
    found.problems += [f"{version}: {what}" for version, what in damage.items()]


def _compare(
    latest: ModelVersion, stored: learning.LearnerParts, rebuilt: Replay, found: Findings
) -> None:
    learner = latest.learner
    found.learners, found.updates = found.learners + 1, found.updates + len(rebuilt.updates)
    if rebuilt.calls != latest.calls:
        found.problems.append(
            f"{learner} has learned {latest.calls} calls; the log gives {rebuilt.calls}."
        )
    for name, difference in differences(stored, rebuilt.learner).items():
        if difference <= TOLERANCE:
            found.largest_difference = max(found.largest_difference, difference)
        else:
            found.problems.append(
                f"{learner}: {name} differs from its rebuild by {difference:.2g}."
            )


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
    for listed in SITE.listed(Kind.RECORDING):
        for column in listed.blanks(Kind.RECORDING):
            # A recording that has expired, or was redacted, is named by no row.
            own = listed.rows.filter(call__learner__arm__study=study).exclude(**{column: ""})
            own = own.filter(call__participant__withdrawn_at=None).order_by()
            # As a list: while SQLite has a cursor open, every query sees the database as it was.
            for pk, name in list(own.values_list("pk", column)):
                found.recordings += (is_whole := _is_whole(name))
                # It may have been erased since it was listed.
                if not is_whole and own.filter(pk=pk).exists():
                    found.problems.append(f"The recording {name} is missing or damaged.")


def _is_whole(name: str) -> bool:
    """One of both sides may hold a last second that its header has yet to count."""
    try:
        with default_storage.open(name) as file:
            size = int.from_bytes(file.read(8)[4:], "little") + 8
            file.seek(0)
            soundfile.info(file)
            return bool(size <= file.size)
    except (OSError, soundfile.LibsndfileError):
        return False
