"""The tools of one call. Every agent reaches them through `Tools.run`, whatever its protocol."""

import re
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import orjson

from dialogue.errors import InputError

MAX_ARGUMENT_BYTES, MAX_ANSWER_CHARACTERS, MAX_TOOL_CALLS = 20_000, 100_000, 300
_MAX_NAME_CHARACTERS = 64
_ON_THE_PHONE = (
    "You are a voice assistant on a phone call. Everything that you write is read aloud, so reply "
    "in one or two short, plain sentences, with no lists or markup. The caller's words may have "
    "been misheard, so read names and numbers back before you act on them."
)
# Its `name`, its `description`, and its `parameters` as a JSON Schema.
Definition = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    answer: str
    failed: bool = False
    # What it did to the state, as `dialogue.worlds.changes` writes that.
    changes: Sequence[Any] = ()
    # The tool's own time.
    secs: float = 0.0

    @staticmethod
    def error(words: str, secs: float = 0.0) -> "Outcome":
        """A mistake goes back to the agent in words, so that it can try again."""
        return Outcome(orjson.dumps({"error": as_text(words)}).decode(), failed=True, secs=secs)


@dataclass(frozen=True)
class ToolUse:
    # The turn that was being answered. The greeting's number is 0.
    turn: int
    name: str
    arguments: dict[str, Any]
    outcome: Outcome


class ToolLog:
    """A call's tool calls, in memory. The site keeps them in its database instead."""

    def __init__(self) -> None:
        self.turn, self.said_by_agent, self._uses = 0, list[str](), list[ToolUse]()

    def uses(self) -> Sequence[ToolUse]:
        return tuple(self._uses)

    def add(self, use: ToolUse, number: int) -> bool:
        """False if another has taken that number meanwhile. It raises `CallIsOver` if it is."""
        self._uses.append(use)
        return True

    def enter_turn(self, number: int) -> None:
        self.turn = number

    def replies(self) -> Iterable[str]:
        return self.said_by_agent

    def address(self, tools: "Tools") -> str:
        raise InputError("These tools are not served over MCP.")


class CallIsOver(Exception):
    pass


class Toolset(Protocol):
    """It keeps nothing of any call, so that any process can answer for any."""

    @property
    def instructions(self) -> str: ...

    @property
    def definitions(self) -> Sequence[Definition]: ...

    @property
    def changes_things(self) -> bool: ...

    def use(
        self, name: str, arguments: dict[str, Any], past: Sequence[ToolUse], log: ToolLog
    ) -> Outcome:
        """It checks the arguments. Nothing has happened until its outcome is in the log."""


class Tools:
    """Its methods block, and any thread may call them."""

    def __init__(self, toolset: Toolset, log: ToolLog) -> None:
        self._toolset, self._log, self._one_at_a_time = toolset, log, threading.Lock()
        self.instructions, self.definitions = toolset.instructions, list(toolset.definitions)
        # If so, no turn may go to the agent twice, nor before it is surely over.
        self.changes_things = toolset.changes_things

    def briefing(self, prompt: str = "") -> str:
        """A model's system prompt. An arm's own takes the place of all but a world's rules."""
        if not self.changes_things:
            return prompt or self.instructions
        return f"{prompt or _ON_THE_PHONE}\n\n{self.instructions}".strip()

    def run(self, name: str, arguments: object) -> str:
        """`arguments` is a dict, or its JSON. The call is on record before this returns."""
        name, given = as_text(str(name))[:_MAX_NAME_CHARACTERS], _as_object(arguments)
        with self._one_at_a_time:
            while len(past := self._log.uses()) < MAX_TOOL_CALLS:
                outcome = self._outcome(name, given, past)
                use = ToolUse(
                    self._log.turn, name, {} if isinstance(given, str) else given, outcome
                )
                try:
                    if self._log.add(use, len(past) + 1):
                        return outcome.answer
                except CallIsOver:
                    return Outcome.error("The call is over, and nothing was done.").answer
        return Outcome.error(f"A call may have only {MAX_TOOL_CALLS} tool calls.").answer

    def enter_turn(self, number: int) -> None:
        """Later tool calls answer this turn, even if it is not on record yet."""
        self._log.enter_turn(number)

    def used(self) -> Sequence[ToolUse]:
        """Since the call began, also before it was resumed."""
        return self._log.uses()

    def address(self) -> str:
        """Where an MCP client reaches them while the call lasts. It is a secret."""
        return self._log.address(self)

    def _outcome(self, name: str, given: dict[str, Any] | str, past: Sequence[ToolUse]) -> Outcome:
        if name not in (names := [each["name"] for each in self.definitions]):
            return Outcome.error(f"There is no such tool. Call one of: {', '.join(names)}.")
        if isinstance(given, str):
            return Outcome.error(given)
        outcome = self._toolset.use(name, given, past, self._log)
        if len(outcome.answer) > MAX_ANSWER_CHARACTERS:
            limit = f"The answer has over {MAX_ANSWER_CHARACTERS:,} characters"
            return Outcome.error(f"{limit}, so nothing was done. Ask for less.")
        return replace(outcome, answer=as_text(outcome.answer))


def is_refusal(answer: str) -> bool:
    return bool(re.match(r'\s*(error\b|\{\s*"error"\s*:\s*")', answer, re.IGNORECASE))


def as_text(text: str) -> str:
    """Without what no database or socket takes: NUL, and halves of surrogate pairs."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _as_object(arguments: object) -> dict[str, Any] | str:
    """A copy, or else what is wrong."""
    try:
        if isinstance(arguments, str):
            written = (arguments.strip() or "{}").encode()
        else:
            written = orjson.dumps({} if arguments is None else arguments)
        if len(written) > MAX_ARGUMENT_BYTES:
            return f"The arguments may have {MAX_ARGUMENT_BYTES:,} bytes."
        if isinstance(found := orjson.loads(written), dict):
            # Only what can be written again can be logged.
            orjson.dumps([[found]])
            return found
    except (ValueError, TypeError):
        pass
    return "The arguments were not a JSON object. Try again."
