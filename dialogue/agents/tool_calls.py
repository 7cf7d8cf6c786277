"""A language model's calls of its tools."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from dialogue.agents.asides import sort_out
from dialogue.agents.completion import Completion


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # None unless they are a JSON object.
    arguments: dict[str, Any] | None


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
