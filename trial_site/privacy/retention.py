"""What a study keeps only for a time, whose time is up, and erasing it from the database."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from trial_site.privacy import rows
from trial_site.privacy.fields import Kind
from trial_site.studies.costs import counted
from trial_site.studies.models import Participant, Study
from trial_site.studies.plan import Mistakes
from trial_site.studies.plan_settings import StudyPlan


class Kept(models.TextChoices):
    RECORDINGS = "recordings", "recordings"
    PLATFORM_IDS = "platform_ids", "platform ids"

    @property
    def setting(self) -> str:
        return f"keep_{self.value}_days"

    def days(self, plan: StudyPlan) -> int | None:
        """From a participant's last visit. None is for ever."""
        return getattr(plan, self.setting)


# As stored consents have it, from `studies/consent.py`.
_PROMISES = {
    Kept.RECORDINGS: r"We erase the recordings of your voice ([\d,]+) day",
    Kept.PLATFORM_IDS: r"We erase your platform id ([\d,]+) day",
}


def check_promises(study: Study, plan: StudyPlan) -> None:
    """No period may grow past the shortest that a worker has consented to."""
    for kept in Kept:
        if (days := kept.days(plan)) != kept.days(study.plan):
            agreed = study.participants.values_list("consent_text", "promises_in_english")
            texts = map(" ".join, agreed.distinct())
            stated = (each for text in texts for each in re.findall(_PROMISES[kept], text)[-1:])
            least = min((int(each.replace(",", "")) for each in stated), default=None)
            if least and (days is None or days > least):
                cause = f"Workers were promised {counted(least, 'day')}. Give that or fewer."
                raise Mistakes({kept.setting: cause})


def losses(study: Study, plan: StudyPlan) -> list[str]:
    """What a change of period would erase, in words."""
    lines = []
    for kept in Kept:
        if (days := kept.days(plan)) and days != kept.days(study.plan):
            line = (
                f"The {kept.label} are erased {counted(days, 'day')} after a worker's last visit."
            )
            if old := expiring(study, kept, days, timezone.now()).count():
                line += f" So the {kept.label} of {counted(old, 'participant')} go in a day."
            lines.append(line)
    return lines


def expiring(study: Study, kept: Kept, days: int, by: datetime) -> QuerySet[Participant]:
    """Those who still have it, and whose period ends by then."""
    gone = study.participants.filter(last_seen_at__lte=by - timedelta(days=days))
    if kept == Kept.PLATFORM_IDS:
        return gone.exclude(platform_id="")
    has_one = Q()
    for each in rows.SITE.listed(Kind.RECORDING):
        recorded = each.rows.exclude(**each.blanks(Kind.RECORDING))
        has_one |= Q(Exists(recorded.filter(**{each.table.owner: OuterRef("pk")})))
    return gone.filter(has_one)


def erase_rows(kept: Kept, participants: Sequence[Participant], made_by: datetime) -> None:
    """A recording's file goes once no turn names it."""
    keys = [each.pk for each in participants]
    if kept == Kept.PLATFORM_IDS:
        rows.erase_platform_ids(rows.SITE, keys)
    else:
        rows.erase_recordings(rows.SITE, keys, made_by)
