from django import template
from django.utils.html import json_script

from trial_site.web.translation import texts_for_scripts

register = template.Library()


@register.simple_tag
def script_texts() -> str:
    """For static/call/texts.js."""
    return json_script(texts, "texts") if (texts := texts_for_scripts()) else ""
