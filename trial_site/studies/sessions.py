"""Who a browser is in a study."""

from django.contrib.sessions.backends.base import SessionBase
from django.core import signing
from django.db.models import QuerySet

from trial_site.studies.models import Participant, Study

_SESSION_KEY, _FORMER_KEY = "participants", "former_participants"
# Long enough to come back for a code, or to withdraw.
_REMEMBERED_SECS = 365 * 86400
_SALT = "callroom.return"


def pseudonyms_in(session: SessionBase) -> list[str]:
    return session.get(_SESSION_KEY, [])


def find_participant(study: Study, session: SessionBase) -> Participant | None:
    """On a shared computer, the one who came last."""
    known = pseudonyms_in(session)
    own = study.participants.filter(pseudonym__in=known)
    return max(own, key=lambda each: known.index(each.pseudonym), default=None)


def may_be_shared(study: Study, session: SessionBase) -> bool:
    """Whether this browser has been someone else in the study, or did not record if it has."""
    if _FORMER_KEY not in session:
        return bool(pseudonyms_in(session))
    return former_participants(session).filter(study=study).exists()


def former_participants(session: SessionBase) -> QuerySet[Participant]:
    """Those whose place in this browser another has taken. Their tabs may still be open."""
    return Participant.objects.filter(pseudonym__in=session.get(_FORMER_KEY, []))


def latest_withdrawn(session: SessionBase) -> Participant | None:
    own = Participant.objects.filter(pseudonym__in=pseudonyms_in(session))
    return own.exclude(withdrawn_at=None).order_by("withdrawn_at").last()


def latest_participant(session: SessionBase) -> Participant | None:
    return Participant.objects.filter(pseudonym__in=pseudonyms_in(session)[-1:]).first()


def remember(participant: Participant, session: SessionBase) -> None:
    """In place of anyone else whom this browser has been in the study."""
    known = pseudonyms_in(session)
    others = participant.study.participants.filter(pseudonym__in=known)
    dropped = set(others.values_list("pseudonym", flat=True))
    session[_SESSION_KEY] = [*(each for each in known if each not in dropped), str(participant)]
    session[_FORMER_KEY] = sorted(dropped.union(session.get(_FORMER_KEY, [])) - {str(participant)})
    keep_for_long(session)


def keep_for_long(session: SessionBase) -> None:
    """But a member of staff stays signed in for no longer than usual."""
    session.set_expiry(None if "_auth_user_id" in session else _REMEMBERED_SECS)


def workers_part(session: SessionBase) -> dict[str, list[str]]:
    return {key: session[key] for key in (_SESSION_KEY, _FORMER_KEY) if key in session}


def return_token(participant: Participant) -> str:
    """For a private link, with which another browser becomes this participant."""
    return signing.Signer(salt=_SALT).sign(participant.pseudonym)


def by_return_token(study: Study, token: str) -> Participant | None:
    try:
        return study.participants.filter(pseudonym=signing.Signer(salt=_SALT).unsign(token)).first()
    except signing.BadSignature:
        return None
