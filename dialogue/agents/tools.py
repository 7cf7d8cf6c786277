"""A language model's tools, and its calls of them."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from dialogue.agents.asides import sort_out
from dialogue.agents.completion import Completion, Message


@dataclass(frozen=True)
class Tool:
    # Its `name`, its `description`, and its `parameters` as a JSON Schema.
    definition: dict[str, Any]
    run: Callable[[dict[str, Any]], str]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # None unless they are a JSON object.
    arguments: dict[str, Any] | None

    def __str__(self) -> str:
        return f"{self.name}({json.dumps(self.arguments or {}, ensure_ascii=False)})"

    def run(self, tools: Sequence[Tool], may_run: bool) -> Message:
        """A mistake goes back to the model in words, so that it can try again."""
        by_name = {each.definition["name"]: each for each in tools}
        if not may_run:
            result = _error("No more tools can be called in this turn.")
        elif self.name not in by_name:
            result = _error(f"This cannot be called now. Call one of: {', '.join(by_name)}.")
        elif self.arguments is None:
            result = _error("The arguments were not a JSON object. Try again.")
        else:
            result = by_name[self.name].run(self.arguments)
        return {"role": "tool", "tool_call_id": self.id, "content": result}


def calls_in(answer: Completion) -> list[ToolCall]:
    """It also mends the answer into one that a server takes back as history."""
    if not answer.tool_calls:
        for name, written in _written_as_text(answer.text):
            answer.add_call(name, written if isinstance(written, str) else json.dumps(written))
            answer.text = sort_out(answer.text).words.strip()
    calls = []
    for call in answer.tool_calls:
        function = call["function"]
        arguments = _object_in(function["arguments"].strip() or "{}")
        if not arguments:
            function["arguments"] = "{}"
        calls.append(ToolCall(call["id"], function["name"], arguments))
    return calls


def _written_as_text(text: str) -> Iterator[tuple[str, object]]:
    """A server with no parser for this model's calls passes them on as they were written."""
    for aside in sort_out(text).asides:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            call, _ = json.JSONDecoder().raw_decode(aside, aside.index("{"))
            call = call["tool_calls"][0] if "tool_calls" in call else call
            call = call["function"] if "name" not in call else call
            yield str(call["name"]), call.get("arguments", call.get("parameters", {}))


def _object_in(text: str) -> dict[str, Any] | None:
    """Strictly, as a server reads it: NaN is no JSON."""
    with suppress(ValueError):
        if isinstance(found := orjson.loads(text), dict):
            return found
    return None


def _error(words: str) -> str:
    return json.dumps({"error": words})
