"""Running a world's code. It keeps a few copies of the state, however many calls there are.

A tool works on a copy that is first made like its call's state, and what it changes is read off
afterwards. So a tool that fails changes nothing, and a resumed call runs no tool again.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

import orjson

from dialogue.errors import InputError
from dialogue.worlds.changes import Change, changed, changes_between, copy_of, recycled
from dialogue.worlds.schemas import Schemas, checked_tools
from dialogue.worlds.tools import Definition, Outcome, is_refusal
from dialogue.worlds.world_data import WorldData

MAX_STATE_BYTES, MAX_CHANGE_BYTES = 20_000_000, 1_000_000
MAX_INSTRUCTION_CHARACTERS = 100_000
# Of JSON, in all the copies together. As objects they take about three times as much.
_COPIES_BYTES, _FEWEST_COPIES, _MOST_COPIES = 30_000_000, 2, 50
_NOT_PLAIN = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS
_PLAIN = "plain data: dicts with text for keys, lists, text, numbers, True, False and None"


class World(Protocol):
    instructions: str
    tools: Sequence[Definition]

    def start(self, scenario: dict[str, Any]) -> Any:
        """Fresh state, as plain data."""

    def act(self, state: Any, name: str, arguments: dict[str, Any]) -> str:
        """It may change the state. To refuse, it raises `ValueError` or begins with "Error"."""


class WorldRunner:
    def __init__(self, part: World, label: str) -> None:
        self.part, self.label = part, label
        is_text = isinstance(part.instructions, str)
        if not is_text or len(part.instructions) > MAX_INSTRUCTION_CHARACTERS:
            limit = f"text of up to {MAX_INSTRUCTION_CHARACTERS:,} characters"
            raise InputError(f"{label} must have its instructions as {limit}.")
        self._use(WorldData(part.instructions, checked_tools(part.tools, label)), 0)

    def _use(self, data: WorldData, size: int) -> None:
        self.data, self._schemas = data, Schemas(data.tools)
        # Each with the state that it is a copy of.
        self._copies: list[tuple[Any, Any]] = []
        at_once = min(_MOST_COPIES, max(_FEWEST_COPIES, _COPIES_BYTES // (size or 1)))
        self._turns = threading.Semaphore(at_once)

    def restore(self, content: bytes) -> None:
        """Go on from the states that a study pins, whatever `start` would give today."""
        self._use(WorldData.from_bytes(content), len(content))
        self._copies.append((copy_of(self.data.base), self.data.base))

    def start(self, scenario: dict[str, Any]) -> None:
        state = self.part.start(copy_of(scenario))
        try:
            written = orjson.dumps(state, option=_NOT_PLAIN)
        except TypeError as error:
            raise InputError(f"{self.label} must start with {_PLAIN} ({error}).") from error
        if not isinstance(state, dict | list):
            raise InputError(f"{self.label} must start with a dict or a list.")
        if len(written) > MAX_STATE_BYTES:
            raise InputError(f"A state may take {MAX_STATE_BYTES // 1_000_000} MB as JSON.")
        if self.data.base is None:
            self.data.base = orjson.loads(written)
        own = list(changes_between(self.data.base, state))
        self.data.starts[scenario["id"]] = orjson.loads(orjson.dumps(own))

    def act(
        self, scenario: str, so_far: Sequence[Change], name: str, arguments: dict[str, Any]
    ) -> Outcome:
        if mistake := self._schemas.mistake_in(name, arguments):
            return Outcome.error(mistake)
        before = self.data.state(scenario, so_far)
        with self._turns:
            state, start = self._copy_of(before), time.perf_counter()
            try:
                answer: object = self.part.act(state, name, copy_of(arguments))
            except Exception as error:
                answer = error
            secs, changes = time.perf_counter() - start, list(changes_between(before, state))
            outcome = _outcome(answer, changes, secs)
            self._copies.append((state, changed(before, changes)))
        return outcome

    def _copy_of(self, state: Any) -> Any:
        with suppress(IndexError):
            return recycled(*self._copies.pop(), state)
        return copy_of(state)


def _outcome(answer: object, changes: list[Change], secs: float) -> Outcome:
    if isinstance(answer, ValueError | InputError):
        return Outcome.error(str(answer)[:2000], secs)
    if isinstance(answer, Exception):
        cause = f"{type(answer).__name__}: {str(answer)[:300]}"
        return Outcome.error(f"The tool failed, and nothing was done. {cause}", secs)
    if not isinstance(answer, str):
        return Outcome.error("The tool gave no text, so nothing was done.", secs)
    try:
        written = orjson.dumps(changes, option=_NOT_PLAIN)
    except TypeError as error:
        return Outcome.error(f"Nothing was done. A state must stay {_PLAIN} ({error}).", secs)
    if len(written) > MAX_CHANGE_BYTES:
        limit = f"{MAX_CHANGE_BYTES // 1_000_000} MB"
        return Outcome.error(f"Nothing was done. One tool call may change {limit}.", secs)
    return Outcome(answer, is_refusal(answer), orjson.loads(written), secs)
