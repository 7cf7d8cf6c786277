"""A chat endpoint's answer, put together from its chunks with all that they hold."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from dialogue.agents.refusals import Refused
from dialogue.errors import PartFailure

Message = dict[str, Any]
# A chunk gives these whole. All other text comes in pieces.
_WHOLE = ("role", "type", "id", "name")
_MOST_TOKENS = 10**9


@dataclass
class Completion:
    text: str = ""
    # Each with whatever its provider added, such as a signature that must be sent back.
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    finish_reason: str = ""
    # Nothing follows, not even a count of tokens.
    is_done: bool = False
    # The log probabilities of its first word, where the endpoint gives them.
    first_word: dict[str, float] = field(default_factory=dict)
    # In and out, as the endpoint counts them.
    tokens: tuple[int, int] | None = None
    # Of all that the model wrote, thinking included.
    characters: int = 0
    _other_parts: list[object] = field(default_factory=list)
    _other_fields: Message = field(default_factory=dict)
    _by_index: dict[int, dict[str, Any]] = field(default_factory=dict)

    @property
    def message(self) -> Message:
        """As it came, for the next request. Some servers refuse one that lacks its reasoning."""
        text = [{"type": "text", "text": self.text}] * bool(self.text)
        content = [*self._other_parts, *text] if self._other_parts else self.text
        calls = {"tool_calls": self.tool_calls} if self.tool_calls else {}
        return self._other_fields | {"role": "assistant", "content": content} | calls

    def take(self, data: str) -> None:
        if data.strip() == "[DONE]":
            self.finish_reason, self.is_done = self.finish_reason or "stop", True
            return
        try:
            chunk = json.loads(data)
            if isinstance(chunk, list) or chunk.get("error") or chunk.get("object") == "error":
                raise Refused(200, data)
            self._take_usage(chunk.get("usage") or {})
            for choice in (chunk.get("choices") or [])[:1]:
                self._take_choice(choice)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            raise PartFailure("The endpoint's answer is not that of a chat API.") from None

    def _take_usage(self, usage: dict[str, Any]) -> None:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        sent, written, total = (int(usage.get(name) or 0) for name in names)
        thought = int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0)
        # Some leave thinking out of `completion_tokens`, and all bill it.
        written = max(written + thought * (thought > written), total - sent)
        if 0 < sent < _MOST_TOKENS and 0 <= written < _MOST_TOKENS:
            self.tokens = sent, written

    def _take_choice(self, choice: dict[str, Any]) -> None:
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        if not self.first_word and (words := (choice.get("logprobs") or {}).get("content")):
            odds = words[0].get("top_logprobs") or ()
            self.first_word = {str(each["token"]): float(each["logprob"]) for each in odds}
        delta = dict(choice.get("delta") or choice.get("message") or {})
        content, refusal = delta.pop("content", None), delta.pop("refusal", None)
        for part in content if isinstance(content, list) else [content or refusal or ""]:
            self._take_part(part)
        for part in delta.pop("tool_calls", None) or ():
            self._take_call(dict(part))
        self._merge(self._other_fields, delta)

    def _take_part(self, part: Any) -> None:
        if isinstance(part, str) or part.get("type") == "text":
            text = part if isinstance(part, str) else part["text"]
            self.text += text
            self.characters += len(text)
        else:
            self._other_parts.append(part)
            self.characters += len(json.dumps(part))

    def _take_call(self, part: dict[str, Any]) -> None:
        """Some servers give no index, and some give every call the same one."""
        calls, index = self.tool_calls, part.pop("index", None)
        call = self._by_index.get(index) if index is not None else calls[-1] if calls else None
        if call is None or part.get("id") not in (None, "", call["id"]):
            call = self.add_call("", "")
        self._by_index[index] = call
        function = dict(part.pop("function", None) or {})
        if not isinstance(function.get("arguments") or "", str):
            function["arguments"] = json.dumps(function["arguments"])
        self._merge(call["function"], {name: each for name, each in function.items() if each})
        self._merge(call, part)

    def add_call(self, name: str, arguments: str) -> dict[str, Any]:
        # Mistral takes only an id of nine letters and digits.
        call = {"id": f"call{secrets.token_hex(3)[:5]}", "type": "function"}
        self.tool_calls.append(call | {"function": {"name": name, "arguments": arguments}})
        return self.tool_calls[-1]

    def _merge(self, whole: dict[str, Any], piece: dict[str, Any]) -> None:
        for name, value in piece.items():
            if name in _WHOLE:
                whole |= {name: str(value)} if value else {}
            elif isinstance(value, dict):
                self._merge(whole.setdefault(name, {}), value)
            elif isinstance(value, str | list):
                whole[name] = whole.get(name, value[:0]) + value
                self.characters += len(str(value))
            elif value is not None:
                whole[name] = value
