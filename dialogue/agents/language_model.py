"""An agent that is a language model, at any OpenAI-compatible chat endpoint."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dialogue.agents import transport
from dialogue.agents.asides import HANG_UP, sort_out
from dialogue.agents.chat_model import ChatModel
from dialogue.agents.completion import Message
from dialogue.agents.interface import AgentTurn
from dialogue.agents.search_tool import SearchTool
from dialogue.agents.tools import Tool, ToolCall, calls_in
from dialogue.domains.domain import Domain
from dialogue.domains.wording import listed
from dialogue.errors import InputError

_ALTERNATIVES, _ROWS_RECALLED, _MOST_TOOL_CALLS = 4, 3, 10
_WHEN = "Only when the caller has said goodbye, or wants nothing more"
_HANGING_UP = {
    "name": "hang_up",
    "description": f"End the call. {_WHEN}.",
    "parameters": {
        "type": "object",
        "properties": {"goodbye": {"type": "string", "description": "Your last words"}},
    },
}


class LanguageModel:
    def __init__(
        self,
        domain: Domain,
        endpoint: str,
        model: str = "",
        prompt: str = "",
        tools: bool = True,
        tool_calls: int = 3,
        parameters: dict[str, Any] | None = None,
        price_in: float = 0.0,
        price_out: float = 0.0,
        speculative: bool = False,
    ) -> None:
        if not (isinstance(tool_calls, int) and 1 <= tool_calls <= _MOST_TOOL_CALLS):
            raise InputError(f"`tool_calls` is a whole number from 1 to {_MOST_TOOL_CALLS}.")
        if not all(isinstance(each, str) for each in (model, prompt)):
            raise InputError("Write `model` and `prompt` as text.")
        if not all(isinstance(each, bool) for each in (tools, speculative)):
            raise InputError("Write `tools` and `speculative` as true or false.")
        self._chat = ChatModel(endpoint, model, parameters or {}, price_in, price_out)
        self._prompt, self._search = prompt or usual_prompt(domain), SearchTool(domain)
        self._has_tools, self._goodbye = tools, domain.replies["bye"][0]
        self._most_calls, self.speculative = tool_calls, speculative

    def pinned_options(self) -> dict[str, str]:
        """What a study stores, so that neither a new default nor a new model changes it."""
        return {"model": self._chat.settle_model(), "prompt": self._prompt}

    def warm_up(self) -> None:
        transport.warm_up(self._chat.endpoint)

    def reply(self, turn: AgentTurn) -> Iterator[str]:
        self._chat.settle_model()
        named = self._search.named_in(past.reply for past in turn.history)
        tools, messages = self._tools(named), self._messages(turn, named, self._has_tools)
        offered = [*(each.definition for each in tools), _HANGING_UP] if tools else []
        offered = [{"type": "function", "function": each} for each in offered]
        results: list[str] = []
        while True:
            answer = yield from self._chat.ask(messages, turn.requests, turn.progress, offered)
            calls, said = calls_in(answer), sort_out(answer.text)
            leaving = [each for each in calls if each.name == _HANGING_UP["name"]]
            if not offered or calls == leaving:
                turn.cut = "length" if answer.finish_reason == "length" else ""
                turn.ends_call = bool(leaving) or said.hangs_up
                if turn.ends_call and not any(map(str.isalnum, said.words)):
                    yield f"\n{self._last_words(leaving)}"
                return
            yield "\n"
            messages.append(answer.message)
            for call in calls:
                messages.append(call.run(tools, may_run=len(results) < self._most_calls))
                results.append(f"{call}: {messages[-1]['content']}")
            if len(results) >= self._most_calls:
                # Some servers ignore `tool_choice`, and some refuse past calls with no tools.
                offered, messages = [], self._messages(turn, named, False, results)

    def _tools(self, named: tuple[int, ...]) -> list[Tool]:
        search = Tool(self._search.definition(), partial(self._search.run, named=named))
        return [search] if self._has_tools else []

    def _last_words(self, leaving: list[ToolCall]) -> str:
        given = leaving and (leaving[0].arguments or {}).get("goodbye")
        is_usable = isinstance(given, str) and any(map(str.isalnum, given))
        return self._chat.endpoint.without_key(str(given)) if is_usable else self._goodbye

    def _messages(
        self, turn: AgentTurn, named: tuple[int, ...], has_tools: bool, results: Sequence[str] = ()
    ) -> list[Message]:
        """What changes comes last, so that a server can reuse its work on the rest."""
        ending = "" if has_tools else f"\n{_WHEN}, say goodbye and then write {HANG_UP}."
        # Some chat templates refuse a conversation that the assistant opens.
        opening = f"{self._prompt}{ending}\n\nYou have just said: {turn.greeting}"
        messages: list[Message] = [{"role": "system", "content": opening}]
        for past in turn.history:
            messages.append({"role": "user", "content": past.said or "(no words)"})
            messages.append({"role": "assistant", "content": past.reply or "(no reply)"})
        latest = [*(f"[You have called {each}]" for each in results), *self._latest(turn, named)]
        return [*messages, {"role": "user", "content": "\n\n".join(latest)}]

    def _latest(self, turn: AgentTurn, named: tuple[int, ...]) -> Iterator[str]:
        situation, search = turn.situation, self._search
        if named:
            rows = json.dumps(list(map(search.row, named[-_ROWS_RECALLED:])), ensure_ascii=False)
            yield f"[Rows that you have named, the latest last: {rows}]"
        if not self._has_tools and (situation.named or situation.constraints):
            wishes = {"name": situation.named} if situation.named else situation.constraints
            rows_found = situation.domain.matching(wishes)
            about = situation.named or situation.domain.describe(wishes)
            found = search.result(rows_found, named)
            yield f"[The table's rows for {about}: {found}]"
        if others := turn.heard[1 : 1 + _ALTERNATIVES]:
            guesses = json.dumps([each.text for each in others], ensure_ascii=False)
            yield f"[The recogniser's other guesses at these words: {guesses}]"
        yield turn.said or "(no words)"


def usual_prompt(domain: Domain) -> str:
    columns = listed([domain.slots[slot].label for slot in domain.informable], "or")
    text = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
    return text.format(plural=domain.plural, columns=columns).strip()
