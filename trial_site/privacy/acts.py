"""The figures in stored acts and beliefs. All else in those is a word of the domain's."""

from collections.abc import Container
from typing import Any

from dialogue.acts import BOUND_KINDS
from dialogue.domains.wishes import read_wish
from trial_site.privacy.fields import REDACTED


def figures_in(stored: Any) -> set[float]:
    """Of the acts in it, at any depth."""
    if _is_act(stored):
        value = stored["value"]
        return {float(value)} if stored["kind"] in BOUND_KINDS else _bounds(value)
    inner = stored.values() if isinstance(stored, dict) else stored
    return set[float]().union(*map(figures_in, inner)) if isinstance(stored, dict | list) else set()


def without(stored: Any, figures: set[float], replies: Container[str]) -> Any:
    """A copy that lacks the acts and the wishes with these figures, and the replies' text."""
    if isinstance(stored, list):
        kept = (each for each in stored if not (_is_act(each) and figures & figures_in(each)))
        return [without(each, figures, replies) for each in kept]
    if isinstance(stored, dict) and not _is_act(stored):
        keys = (key for key in stored if figures.isdisjoint(_bounds(key)))
        return {key: without(stored[key], figures, replies) for key in keys}
    return REDACTED if isinstance(stored, str) and stored in replies else stored


def _is_act(stored: object) -> bool:
    return isinstance(stored, dict) and stored.keys() >= {"kind", "slot", "value"}


def _bounds(wish: str) -> set[float]:
    return set(read_wish(wish).bounds.values())
