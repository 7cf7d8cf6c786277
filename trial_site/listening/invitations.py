"""A listener's private link, which is all the access that they have."""

import hashlib
import secrets

from django.contrib.sessions.backends.base import SessionBase
from django.urls import reverse

from dialogue.errors import InputError
from trial_site.listening.models import Listener
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Study

_SESSION_KEY, _LONGEST_NAME = "listener", 60


def invite(study: Study, name: str) -> tuple[Listener, str]:
    """With the path of their link, which is not stored. Any earlier link of theirs ends."""
    name, key = " ".join(name.replace("\0", "").split()), secrets.token_urlsafe(24)
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"Give the listener a name, of up to {_LONGEST_NAME} characters.")
    with one_at_a_time():
        listener = named(study, name)
        listener = listener or Listener(study=study, name=name, number=study.listeners.count() + 1)
        listener.key_hash = _hashed(key)
        listener.save()
    return listener, reverse("listener-link", args=[key])


def named(study: Study, name: str) -> Listener | None:
    wanted = name.casefold().split()
    return next((e for e in study.listeners.all() if e.name.casefold().split() == wanted), None)


def end_access(listener: Listener) -> None:
    """Their labels stay, and the call that they had in hand goes to someone else."""
    Listener.objects.filter(pk=listener.pk).update(key_hash="")
    listener.labels.filter(given_at=None).delete()


def end_all_access() -> None:
    """After a restore, since the backup may know the link of someone who was since removed."""
    Listener.objects.update(key_hash="")


def sign_in(key: str, session: SessionBase) -> bool:
    if found := Listener.objects.filter(key_hash=_hashed(key)).exists():
        session.cycle_key()
        session[_SESSION_KEY] = _hashed(key)
    return found


def listener_of(session: SessionBase) -> Listener | None:
    if not (key_hash := session.get(_SESSION_KEY)):
        return None
    return Listener.objects.filter(key_hash=key_hash).select_related("study").first()


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
