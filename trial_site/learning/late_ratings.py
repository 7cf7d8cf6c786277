"""A rating that the arm asked for trains, even if its call was learned during a slow note."""

from trial_site.calls.models import Call
from trial_site.learning.models import Update
from trial_site.learning.rebuilding import want_rebuild


def learn_late_rating(call: Call, success: bool) -> None:
    """Call it in the transaction that stores the rating. A frozen policy stays as it is."""
    unrated = Update.objects.filter(call=call, call__verdict__asked=True, rating=None)
    if unrated.exists() and not call.participant.study.evaluating:
        want_rebuild([call.learner_id])
        unrated.update(rating=success)
