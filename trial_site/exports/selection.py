"""What goes into an export."""

from datetime import date, datetime
from typing import Literal

from django.db.models import Q, QuerySet
from pydantic import BaseModel

from dialogue.errors import InputError
from trial_site.analysis.standings import with_standing
from trial_site.calls.models import COUNTED_STAGES
from trial_site.studies.models import Outcome, Participant, Study

FORMATS = ("jsonl", "csv", "dstc2", "convlab")
STATUSES = ("finished", "unfinished", "excluded")
_ABOUT_A_PARTICIPANT = (
    "study",
    "pseudonym",
    "is_bot",
    "outcome",
    "excluded_for",
    "withdrawn_at",
    "voice_may_be_published",
    "arm_order",
)


class Selection(BaseModel, frozen=True):
    format: Literal["jsonl", "csv", "dstc2", "convlab"]
    # Empty is all of them.
    arms: tuple[str, ...] = ()
    statuses: tuple[Literal["finished", "unfinished", "excluded"], ...] = ()
    # By the day, in UTC, on which a call started. Both ends are in.
    since: date | None = None
    until: date | None = None
    include_bots: bool = False
    # Faults, and calls in which nothing was said.
    include_uncounted: bool = False
    audio: bool = False
    for_publication: bool = False

    @property
    def audience(self) -> str:
        return "for-publication" if self.for_publication else "private"

    def check(self, study: Study) -> None:
        names = list(study.arms.values_list("name", flat=True))
        if unknown := set(self.arms).difference(names):
            raise InputError(
                f"There is no arm '{unknown.pop()}'. The arms are: {', '.join(names)}."
            )
        if study.plan.has_scenarios and self.format in ("dstc2", "convlab"):
            raise InputError(
                "That format needs a domain's slots. For scenarios, take jsonl or csv."
            )
        if self.since and self.until and self.since > self.until:
            raise InputError(f"The first day, {self.since}, is after the last, {self.until}.")

    def studies(self, study: Study) -> QuerySet[Study]:
        rehearsal = Q(original=study) if self.include_bots else Q(pk=None)
        return Study.objects.filter(Q(pk=study.pk) | rehearsal)

    def participants(self, study: Study) -> dict[int, Participant]:
        studies = {each.pk: each for each in self.studies(study)}
        people = Participant.objects.filter(study__in=studies).only(*_ABOUT_A_PARTICIPANT)
        taken = {each.pk: each for each in with_standing(people) if self._takes_participant(each)}
        for each in taken.values():
            each.study = studies[each.study_id]
        return taken

    def _takes_participant(self, participant: Participant) -> bool:
        return (
            not participant.withdrawn_at
            and (self.include_bots or not participant.is_bot)
            and status_of(participant) in (self.statuses or STATUSES)
        )

    def takes_call(self, stage: str, arm: str, started_at: datetime) -> bool:
        counts = self.include_uncounted or stage in COUNTED_STAGES
        return counts and self.takes_arm(arm) and self.takes_day(started_at.date())

    def takes_arm(self, name: str) -> bool:
        return not self.arms or name in self.arms

    def takes_day(self, day: date) -> bool:
        return (self.since or date.min) <= day <= (self.until or date.max)

    def takes_voice(self, participant: Participant) -> bool:
        return self.audio and (participant.voice_may_be_published or not self.for_publication)


def status_of(participant: Participant) -> str:
    if participant.excluded_for:
        return "excluded"
    return "finished" if participant.outcome == Outcome.FINISHED else "unfinished"
