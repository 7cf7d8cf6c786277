from django import template

from trial_site.calls.preferences import place_in_pairs
from trial_site.studies.models import Participant

register = template.Library()


@register.filter
def is_on_second_side(participant: Participant) -> bool:
    """Whether their next call goes to the second arm of its pair."""
    size = participant.study.plan.block_calls
    return bool(place_in_pairs(participant.credited_calls + 1, size)[1])
