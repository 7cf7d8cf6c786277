"""Checking a domain's own wording when it loads, so that no mistake surfaces during a call."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from string import Formatter

from dialogue.domains.wording import SlotWording

_IN_ANY_REPLY = {"a_noun", "plural", "slots"}
_PLACEHOLDERS = {
    "phrase": {"value"},
    "modifier": {"label", "phrase"},
    "wish": {"label", "phrase"},
    "fact": {"label", "phrase", "it", "its"},
    "question": {"label"},
    "said_alone": {"value", "name"},
    "said_before": {"value", "name"},
    "said_after": {"value", "name"},
    "said_checking": {"value", "name"},
    "said_asking": {"name"},
    "said_indifferent": set(),
}


def check_wording(slot: str, wording: SlotWording) -> None:
    if not wording.said_alone:
        raise ValueError(f"slots.{slot}.said_alone needs at least one pattern")
    for key, allowed in _PLACEHOLDERS.items():
        entry = getattr(wording, key)
        texts = [entry] if isinstance(entry, str) else entry
        _check(f"slots.{slot}.{key}", texts, allowed)
        for text in texts if key.startswith("said_") else ():
            depths = [0, *accumulate((each == "(") - (each == ")") for each in text)]
            if min(depths) < 0 or depths[-1] or {"<", "["} & set(text):
                raise ValueError(f"slots.{slot}.{key}: the brackets in '{text}' are wrong")


def check_replies(own: Mapping[str, Sequence[str]], usual: Mapping[str, Sequence[str]]) -> None:
    for key, texts in own.items():
        if key not in usual or not texts:
            raise ValueError(
                f"replies.{key} must be a list of texts for one of: {', '.join(usual)}"
            )
        _check(f"replies.{key}", texts, _IN_ANY_REPLY | _placeholders(usual[key]))


def _check(place: str, texts: Sequence[str], allowed: set[str]) -> None:
    if not all(text.strip() for text in texts):
        raise ValueError(f"{place} is empty")
    if unknown := _placeholders(texts) - allowed:
        known = ", ".join(f"{{{name}}}" for name in sorted(allowed)) or "none"
        raise ValueError(f"{place} has {{{unknown.pop()}}}, but its placeholders are: {known}")


def _placeholders(texts: Iterable[str]) -> set[str]:
    parts = (part for text in texts for part in Formatter().parse(text))
    return {
        name + (f":{form}" if form else "") + (f"!{conversion}" if conversion else "")
        for _, name, form, conversion in parts
        if name is not None
    }
