"""What a recording says of its call, under the names of an export's columns.

Each is an expression for a query of calls, and is null until the call is transcribed.
"""

from typing import Any

from django.db.models import BooleanField, Case, F, FloatField, Q, When
from django.db.models.functions import Cast, Greatest, NullIf

from trial_site.calls.models import EndReason

COUNTS = (
    *("chances_to_respond", "responses", "cut_ins", "interruptions", "yields"),
    *("backchannels", "backchannels_talked_through"),
)


def _share(part: str, whole: str) -> Any:
    return Cast(f"recording__{part}", FloatField()) / NullIf(f"recording__{whole}", 0)


_IS_UNANSWERED = Q(recording__turn_count__gt=0, recording__responses=0, recording__cut_ins=0)

# In a study that records both sides, these stand in for what a call counted while it ran.
BY_SOUND: dict[str, Any] = {
    "turn_count": F("recording__turn_count"),
    "reply_secs": F("recording__response_secs"),
    "got_no_answer": Case(
        When(_IS_UNANSWERED | Q(end_reason=EndReason.OUTAGE), then=True),
        default=False,
        output_field=BooleanField(),
    ),
}
TURN_TAKING: dict[str, Any] = {
    "response_rate": _share("responses", "chances_to_respond"),
    # A system that cuts into every turn, and talks on, leaves no chance to respond.
    "cut_in_rate": Case(
        When(
            recording__turn_count__gt=0,
            then=Cast("recording__cut_ins", FloatField())
            / Greatest("recording__chances_to_respond", 1),
        ),
        output_field=FloatField(),
    ),
    "yield_rate": _share("yields", "interruptions"),
    "yield_secs": F("recording__yield_secs"),
    "talk_through_rate": _share("backchannels_talked_through", "backchannels"),
}
