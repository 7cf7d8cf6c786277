"""Leaving a study without finishing it, and coming back. Calls that were made are still paid."""

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from trial_site.calls.ending import end_call
from trial_site.calls.models import EndReason, Stage
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Outcome, Participant


def leave(participant: Participant, outcome: Outcome) -> None:
    """For want of consent, or of a device that works. A last call may yet finish their work."""
    declined = outcome == Outcome.DECLINED
    staying = Participant.objects.filter(pk=participant.pk, withdrawn_at=None)
    with one_at_a_time():
        for call in participant.calls.filter(stage=Stage.OPEN):
            end_call(call.pk, EndReason.HUNG_UP if declined else EndReason.MICROPHONE)
        staying.filter(outcome__in=("", Outcome.NO_DEVICE)).update(
            outcome=outcome, waiting_since=None
        )
        if declined:
            staying.update(voice_may_be_published=False)
            # Work that was done stays on record with the consent that it was done under.
            unworked = staying.filter(outcome=Outcome.DECLINED, calls=None, waited_secs=0)
            unworked.filter(answer_sets=None).update(
                accepted_at=None, consent_text="", promises_in_english=""
            )
    participant.refresh_from_db()


def come_back(participant: Participant, agrees: bool) -> None:
    """Whoever took back their consent after some work must give it again."""
    left = Participant.objects.filter(pk=participant.pk, withdrawn_at=None)
    declined = Q(outcome=Outcome.DECLINED) & (Q() if agrees else Q(accepted_at=None))
    left.filter(Q(outcome=Outcome.NO_DEVICE) | declined).update(outcome="")


def what_is_kept(participant: Participant) -> str:
    """All that the site holds about someone who has left, in words for them. "" if nothing."""
    calls, reports = participant.calls.count(), participant.reports.count()
    kept = {
        ngettext("your %(count)s call", "your %(count)s calls", calls) % {"count": calls}: calls,
        _("your answers"): participant.answer_sets.exists() or participant.preferences.exists(),
        ngettext("your %(count)s problem report", "your %(count)s problem reports", reports)
        % {"count": reports}: reports,
        _("the record of your consent"): participant.accepted_at,
        _("the loudness of your sound check"): participant.voice_level is not None,
        _("your Prolific id"): participant.platform_id,
    }
    named = [words for words, is_kept in kept.items() if is_kept]
    if len(named) < 2:
        return "".join(named)
    return _("%(first)s and %(last)s") % {"first": ", ".join(named[:-1]), "last": named[-1]}
