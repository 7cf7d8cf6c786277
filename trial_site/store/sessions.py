"""Django's sessions in the database, but an outage stays an outage."""

from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import UpdateError

from trial_site.store.database import OUTAGES


# Stored sessions are signed with this class's name.
class SessionStore(db.SessionStore):
    def save(self, must_create: bool = False) -> None:
        try:
            super().save(must_create)
        except UpdateError as error:
            # Django takes any failed write for a sign-out in another tab, and says "Bad Request".
            if isinstance(error.__context__, OUTAGES):
                raise error.__context__ from None
            raise
