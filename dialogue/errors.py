"""The one exception whose message is meant for the user."""

from pydantic import ValidationError


class InputError(Exception):
    """Something that the user gave is missing or wrong. The message names the cause."""


def first_problem(error: ValidationError) -> str:
    """Say in one line where validation failed and why."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    return f"{place}: {problem['msg']}" if place else problem["msg"]
