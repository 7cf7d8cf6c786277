"""Staff keep the access that they were last given, and sign in again."""

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management.color import no_style
from django.db import connection
from django.db.models import CharField, Value
from django.db.models.functions import Cast, Concat

from trial_site.studies.models import Study
from trial_site.upkeep.decisions.record import Decisions, Sharing, own_fields


def keep_staff(later: Decisions, studies: dict[int, Study]) -> None:
    """Users keep their keys, which sign-in links name."""
    if later.lacks_some(User) or later.lacks_some(Sharing):
        return
    User.objects.exclude(pk__in=[each.pk for each in later[User]]).delete()
    # Two may have swapped names. No name can have a space.
    User.objects.update(username=Concat(Value(" "), Cast("pk", CharField())))
    for user in later[User]:
        User.objects.update_or_create(own_fields(user), pk=user.pk)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [User]):
            cursor.execute(statement)
    for pk, study in studies.items():
        study.researchers.set([each.user_id for each in later[Sharing] if each.study_id == pk])


def keep_sessions(later: Decisions) -> None:
    """A worker's browser stays whoever it last was. Without that, they could not withdraw."""
    if not later.lacks_some(Session):
        Session.objects.all().delete()
        Session.objects.bulk_create(Session(pk=e.pk, **own_fields(e)) for e in later[Session])


def sign_staff_out() -> None:
    """A session that this key cannot read may be theirs too."""
    for session in list(Session.objects.all()):
        if not (content := session.get_decoded()) or SESSION_KEY in content:
            session.delete()
