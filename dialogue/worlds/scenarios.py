"""A scenario: a card for the caller, and the actions and answers that would meet it."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dialogue.errors import InputError, cause_of
from dialogue.worlds.tools import as_text

MAX_SCENARIOS, MAX_CARD_CHARACTERS, MAX_ANSWERS, MAX_ACTIONS = 2000, 10_000, 10, 100
_MOST_TOLD, _FORMAT = 20, 1


def _text(given: object) -> object:
    if isinstance(given, bool):
        return "yes" if given else "no"
    if not isinstance(given, str | int | float):
        return given
    return as_text(str(given)).replace("\r\n", "\n").strip()


def _line(given: object) -> object:
    return " ".join(text.split()) if isinstance(text := _text(given), str) else text


_Text = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
_Line = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_line)]


class ToolRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: _Line
    arguments: dict[str, Any] = {}


class Scenario(BaseModel):
    """Any other field is for its world's `start`."""

    model_config = ConfigDict(extra="allow", frozen=True)
    id: Annotated[str, Field(min_length=1, max_length=100), BeforeValidator(_text)]
    card: Annotated[
        str, Field(min_length=1, max_length=MAX_CARD_CHARACTERS), BeforeValidator(_text)
    ]
    actions: list[ToolRequest] = Field(default=[], max_length=MAX_ACTIONS)
    # For each question of the note, its right value.
    answers: dict[_Line, _Line] = Field(default={}, max_length=MAX_ANSWERS)
    # What a bot says, a turn each.
    script: list[_Text] = []

    @property
    def paragraphs(self) -> list[str]:
        return [line.strip() for line in self.card.splitlines() if line.strip()]


class Scenarios(dict[str, Scenario]):
    """By their ids, in their file's order."""

    # Where each was written, as in "cards.csv, line 7".
    places: dict[str, str]

    @staticmethod
    def checked(source: str, rows: Iterable[tuple[str, object]]) -> "Scenarios":
        """Each row comes with its place. All their mistakes are told at once."""
        found, mistakes = Scenarios(), list[str]()
        found.places = {}
        for count, (place, row) in enumerate(rows, start=1):
            if count > MAX_SCENARIOS:
                raise InputError(f"{source} has more than {MAX_SCENARIOS:,} scenarios.")
            try:
                scenario = _scenario(row)
                if first := found.places.get(scenario.id):
                    raise InputError(f"id: '{scenario.id}' is already the id of {first}.")
            except InputError as error:
                mistakes += (f"{source}, {place}, {each}" for each in str(error).splitlines())
            else:
                found[scenario.id], found.places[scenario.id] = scenario, f"{source}, {place}"
        refuse(mistakes)
        if not found:
            raise InputError(f"{source} has no scenarios.")
        return found

    def named(self, wanted: str) -> Scenario:
        if wanted not in self:
            some = ", ".join(list(self)[:10]) + ", and more" * (len(self) > 10)
            raise InputError(f"There is no scenario '{wanted[:100]}'. They are: {some}.")
        return self[wanted]

    def to_bytes(self) -> bytes:
        rows = [each.model_dump() for each in self.values()]
        return orjson.dumps({"format": _FORMAT, "scenarios": rows, "places": self.places})

    @staticmethod
    def from_bytes(content: bytes) -> "Scenarios":
        stored = orjson.loads(content)
        if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
            raise InputError("It holds no scenarios that this release can read.")
        found = Scenarios((each["id"], Scenario(**each)) for each in stored["scenarios"])
        found.places = stored["places"]
        return found


def refuse(mistakes: list[str]) -> None:
    if mistakes:
        more = [f"And {len(mistakes) - _MOST_TOLD:,} more."] * (len(mistakes) > _MOST_TOLD)
        raise InputError("\n".join(mistakes[:_MOST_TOLD] + more))


def _scenario(row: object) -> Scenario:
    if isinstance(row, InputError):
        raise row
    if not isinstance(row, Mapping):
        raise InputError("id: A scenario is a table, with its id and its card.")
    given = {_field(str(name)): each for name, each in row.items() if each is not None}
    try:
        # As it will be stored: a date from TOML becomes its text.
        return Scenario.model_validate(orjson.loads(orjson.dumps(given)))
    except TypeError as error:
        raise InputError(f"its fields: They cannot be stored ({error}).") from error
    except ValidationError as error:
        raise InputError("\n".join(map(_in_words, error.errors()))) from error


def _field(name: str) -> str:
    """A misspelt `answers` would go to the world, and the scenario would quietly ask nothing."""
    if (plain := name.strip().lower()) in Scenario.model_fields:
        return plain
    if meant := difflib.get_close_matches(plain, Scenario.model_fields, n=1, cutoff=0.85):
        raise InputError(f"{name}: There is no such field. Did you mean {meant[0]}?")
    return name


def _in_words(problem: Any) -> str:
    parts = (str(each + 1) if isinstance(each, int) else each[:60] for each in problem["loc"])
    is_extra = problem["type"] == "extra_forbidden"
    cause = "An action has only a name and arguments." if is_extra else cause_of(problem)
    return f"{'.'.join(' '.join(each.split()) for each in parts)}: {cause}"
