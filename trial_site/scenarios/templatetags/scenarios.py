import re
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from trial_site.calls.models import Call
from trial_site.scenarios.results import shown

register = template.Library()
# More than a phone shows above the call.
_LONG_CHARACTERS, _CODES_HELD = 300, 4
# A word of letters, digits and the signs that stand within codes and addresses.
_TOKEN = re.compile(r"(#?[A-Za-z0-9]+(?:[-_@./][A-Za-z0-9]+)*)")
_TO_READ_OUT = re.compile(r"(?!\d+([./]\d\d?)?(st|nd|rd|th|[ap]m)$)(?=.{4})(.*[\d_@].*)")


@register.filter
def with_codes_marked(text: str) -> SafeString:
    """Order numbers and the like stand out, in a face that tells 0 from O."""
    parts = (
        format_html('<b class="read-out" translate="no">{}</b>', each)
        if place % 2 and _TO_READ_OUT.fullmatch(each)
        else each
        for place, each in enumerate(_TOKEN.split(text))
    )
    return format_html_join("", "{}", zip(parts))


@register.filter
def codes_of_long_card(steps: list[str]) -> list[str]:
    text = " ".join(steps)
    codes = dict.fromkeys(filter(_TO_READ_OUT.fullmatch, _TOKEN.findall(text)))
    return list(codes)[:_CODES_HELD] if len(text) > _LONG_CHARACTERS else []


@register.inclusion_tag("scenarios/tool_calls.html")
def tool_calls(call: Call, turn: int, last: bool = False) -> dict[str, Any]:
    """Those of one turn. The last also has any whose turn was never stored."""
    if not hasattr(call, "shown_tool_calls"):
        vars(call)["shown_tool_calls"] = list(call.tool_calls.all())
    rows = vars(call)["shown_tool_calls"]
    return {"rows": [each for each in rows if each.turn == turn or (last and each.turn > turn)]}


@register.inclusion_tag("scenarios/result.html")
def scenario_result(call: Call) -> dict[str, Any]:
    return {"scenario": shown(call) if call.task.scenario else None}
