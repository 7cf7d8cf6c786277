"""Writing a record of decisions into tables that have just been restored."""

from collections.abc import Callable

from trial_site.privacy.marks import mark_redaction
from trial_site.review.expiry import expire_again
from trial_site.review.models import Expiry
from trial_site.studies.models import Participant
from trial_site.upkeep.decisions import pay, staff, studies
from trial_site.upkeep.decisions.record import Decisions


def keep_decisions(record: Decisions, is_later: bool, report: Callable[[str], None]) -> None:
    """Work, pay, bills and erasures hold whoever knows of them. The rest needs the later record."""
    if is_later:
        studies.delete_again(record, report)
    restored = studies.keep_studies(record, is_later, report)
    if is_later:
        staff.keep_staff(record, restored)
        staff.keep_sessions(record)
    pay.keep_pay(record, restored, is_later)
    studies.keep_evaluations(record, restored)
    studies.keep_bills(record, restored)
    for call, number, passages in record.redactions:
        mark_redaction(call, number, passages)
    pseudonyms = {each.pk: each.pseudonym for each in record[Participant]}
    expire_again(
        (pseudonyms.get(e.participant_id, ""), e.kept, e.erased_at) for e in record[Expiry]
    )
    studies.keep_former_workers(record, restored, is_later)
