"""All that a study pins of a world. A call is scored from this, with none of the world's code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from dialogue.errors import InputError
from dialogue.worlds.changes import Change, changed, changes_between
from dialogue.worlds.tools import Definition, ToolUse

# That a page or an export has.
MOST_DIFFERENCES = 100
_FORMAT = 1
_STORED = ("instructions", "tools", "base", "starts", "expected")


class Difference(NamedTuple):
    # As in "bookings.4821.time".
    place: str
    # As JSON. Empty where that state has nothing there.
    expected: str
    found: str


@dataclass
class WorldData:
    instructions: str
    tools: list[Definition]
    # The first scenario's state. Each one's start is kept as changes to it,
    base: Any = None
    starts: dict[str, list[Change]] = field(default_factory=dict)
    # and what its own actions leave as changes to its start.
    expected: dict[str, list[Change]] = field(default_factory=dict)
    _started: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def state(self, scenario: str, changes: Iterable[Change] = ()) -> Any:
        """Only to be read, since every call shares it."""
        if scenario not in self._started:
            self._started[scenario] = changed(self.base, self.starts[scenario])
        return changed(self._started[scenario], changes)

    def changes_nothing(self, scenario: str) -> bool:
        return not self.differences(scenario, ())

    def differences(self, scenario: str, uses: Sequence[ToolUse]) -> list[Difference]:
        """Between what the scenario's own actions leave, and what these tool calls do."""
        expected = self.state(scenario, self.expected[scenario])
        return list(_differences(expected, self.state(scenario, changes_of(uses))))

    def to_bytes(self) -> bytes:
        return orjson.dumps({"format": _FORMAT} | {name: getattr(self, name) for name in _STORED})

    @staticmethod
    def from_bytes(content: bytes) -> "WorldData":
        stored = orjson.loads(content)
        if stored.pop("format") != _FORMAT:
            raise InputError("It holds no world that this release can read.")
        return WorldData(**stored)


def changes_of(uses: Sequence[ToolUse]) -> list[Change]:
    return [change for use in uses for change in use.outcome.changes]


def _differences(expected: Any, found: Any) -> Iterator[Difference]:
    for change in list(changes_between(expected, found)):
        kind, path, *value = change
        old = expected
        for step in path if kind != "insert" else ():
            old = old.get(step, ...) if isinstance(old, dict) else old[step]
        wanted = [] if kind == "insert" or old is ... else [old]
        texts = ("".join(orjson.dumps(each).decode() for each in own) for own in (wanted, value))
        yield Difference(".".join(map(str, path)), *texts)
        # A removal from a list moves what follows it.
        expected = changed(expected, [change])
