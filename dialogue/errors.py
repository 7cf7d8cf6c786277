"""The exceptions whose messages are meant for the user, and failed validation in words."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

# By pydantic's names for its errors, or the first word of several. Its context fills the gaps.
_CAUSES = {
    "missing": "This is needed.",
    "extra_forbidden": "There is no such setting.",
    "greater_than": "This must be more than {gt}.",
    "greater_than_equal": "This must be {ge} or more.",
    "less_than": "This must be less than {lt}.",
    "less_than_equal": "This must be {le} or less.",
    "literal_error": "Choose {expected}.",
    "enum": "Choose {expected}.",
    "string_too_short": "This is too short.",
    "string_too_long": "This is too long. The most characters that it may have is {max_length}.",
    "string_pattern_mismatch": "This has a character that is not allowed.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length}.",
    "decimal_max_places": "Use at most {decimal_places} digits after the point.",
    "json_invalid": "This is not JSON: {error}.",
    "value_error": "{error}",
    "union_tag_invalid": "Choose one of {expected_tags}.",
    "union_tag_not_found": "This needs its {discriminator}.",
    "int": "Write a whole number, in digits alone.",
    "bool": "Write true or false.",
    "string": "Write this as text, in quotes.",
    **dict.fromkeys(("float", "decimal", "finite"), "Write a number, such as 2 or 0.5."),
    **dict.fromkeys(("list", "tuple", "set", "frozen"), "Write a list, in square brackets."),
    **dict.fromkeys(("dict", "model", "dataclass"), "Write a table of names and values."),
}


class InputError(Exception):
    """Something that the user gave is missing or wrong. The message names the cause."""


class PartFailure(InputError):
    """A part of the system under test raised, overran its time or gave what it must not."""

    def __init__(self, summary: str, detail: str = "") -> None:
        super().__init__(f"{summary} {detail}".strip())
        # Unlike the detail, this never quotes a caller.
        self.summary = summary


class Outage(InputError):
    """A service that an arm needs did not answer. That says nothing about the arm."""


class Unresponsive(Outage):
    """Callroom itself stood still while a part's time ran out."""


def cause_of(problem: Mapping[str, Any]) -> str:
    """One of a `ValidationError`'s errors, for someone who has never heard of pydantic."""
    kind = problem["type"]
    words = _CAUSES.get(kind) or _CAUSES.get(kind.partition("_")[0], "This cannot be used here.")
    return words.format_map({name: _plain(each) for name, each in problem.get("ctx", {}).items()})


def _plain(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def first_problem(error: ValidationError) -> str:
    """Say in one line where validation failed and why."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    return f"{place}: {cause_of(problem)}" if place else cause_of(problem)
