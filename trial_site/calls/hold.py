"""The hold on a study whose calls were made on another behaviour, and the choice that lifts it.

`Study.is_held` compares the study's version with the code's. Nothing has to set a hold, so no way
of starting, restoring or reopening can miss one.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count
from django.template.defaultfilters import pluralize

from dialogue import behaviour
from trial_site.calls.models import Call
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Study
from trial_site.studies.stale_forms import Stale

REASON = "An upgrade changed the system's behaviour, and nobody has yet chosen to go on."


@dataclass(frozen=True)
class Hold:
    old: int
    new: int
    # How many calls were made on each version.
    calls: dict[int, int]

    @property
    def summary(self) -> str:
        made = ", ".join(f"{n:,} call{pluralize(n)} on version {v}" for v, n in self.calls.items())
        return (
            f"The system's behaviour has changed from version {self.old} to version {self.new}. "
            f"This study has made {made}, counting any faults. "
            "Calls on different versions may not be comparable."
        )

    @property
    def changes(self) -> list[str]:
        """After a downgrade there are none to tell of, since this release does not know them."""
        passed = range(self.old + 1, self.new + 1)
        return [f"Version {each}: {behaviour.CHANGES[each]}" for each in passed]

    @property
    def text(self) -> str:
        return "\n".join((self.summary, *self.changes))

    @property
    def key(self) -> str:
        """What a form was drawn for."""
        return f"{self.old} {self.new} {sum(self.calls.values())}"


def hold_of(study: Study) -> Hold | None:
    if study.behaviour_version is None or not study.is_held:
        return None
    return Hold(study.behaviour_version, behaviour.VERSION, calls_by_version(study))


def calls_by_version(study: Study) -> dict[int, int]:
    """Every call that was begun, whether or not it counted."""
    calls = Call.objects.filter(learner__arm__study=study).order_by("behaviour_version")
    return dict(calls.values_list("behaviour_version").annotate(count=Count("*")))


def changes_of(versions: Iterable[int]) -> dict[int, str]:
    return {each: behaviour.CHANGES.get(each, "From a later release.") for each in versions}


def go_on(study: Study, key: str) -> None:
    """Lift the hold that `key` names. The study's own state stays as it is."""
    with one_at_a_time():
        study.refresh_from_db()
        if not (hold := hold_of(study)):
            why = "is closed" if study.state == Study.State.CLOSED else "no longer waits for that"
            raise Stale(f"Nothing was changed: '{study}' {why}.")
        if key != hold.key:
            raise Stale(
                "Nothing was changed: the version or the number of calls is no longer what "
                "that page showed. Read the notice again."
            )
        study.behaviour_version = hold.new
        study.save(update_fields=["behaviour_version"])
