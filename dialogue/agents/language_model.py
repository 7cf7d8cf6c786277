"""An agent that is a language model, at any OpenAI-compatible chat endpoint."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from dialogue.agents import transport
from dialogue.agents.asides import HANG_UP, sort_out
from dialogue.agents.chat_model import ChatModel
from dialogue.agents.completion import Message
from dialogue.agents.interface import AgentTurn
from dialogue.agents.progress import Cancelled
from dialogue.agents.tool_calls import ToolCall, calls_in
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.state import Situation
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import Outcome

_ALTERNATIVES, _ROWS_RECALLED = 4, 3
# In one turn.
_SEARCHES, _CALLS_IN_A_WORLD, _MOST_TOOL_CALLS = 3, 15, 30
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
        domain: Domain | None,
        endpoint: str,
        model: str = "",
        prompt: str = "",
        tools: bool = True,
        tool_calls: int | None = None,
        parameters: dict[str, Any] | None = None,
        price_in: float = 0.0,
        price_out: float = 0.0,
        speculative: bool = False,
    ) -> None:
        if tool_calls is None:
            tool_calls = _SEARCHES if domain else _CALLS_IN_A_WORLD
        if not (isinstance(tool_calls, int) and 1 <= tool_calls <= _MOST_TOOL_CALLS):
            raise InputError(f"`tool_calls` is a whole number from 1 to {_MOST_TOOL_CALLS}.")
        if not all(isinstance(each, str) for each in (model, prompt)):
            raise InputError("Write `model` and `prompt` as text.")
        if not all(isinstance(each, bool) for each in (tools, speculative)):
            raise InputError("Write `tools` and `speculative` as true or false.")
        self._chat = ChatModel(endpoint, model, parameters or {}, price_in, price_out)
        self._search = SearchTool(domain) if domain else None
        self._prompt = prompt or (self._search.instructions if self._search else "")
        self._has_tools = tools
        self._goodbye = domain.replies["bye"][0] if domain else ""
        self._most_calls, self.speculative = tool_calls, speculative

    def pinned_options(self) -> dict[str, str]:
        """What a study stores, so that neither a new default nor a new model changes it."""
        return {"model": self._chat.settle_model(), "prompt": self._prompt}

    def warm_up(self) -> None:
        transport.warm_up(self._chat.endpoint)

    def reply(self, turn: AgentTurn) -> Iterator[str]:
        self._chat.settle_model()
        messages = self._messages(turn, self._has_tools)
        offered = [*turn.tools.definitions, _HANGING_UP] if self._has_tools else []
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
                    yield f"\n{self._last_words(leaving) or turn.language.phrases.goodbye}"
                return
            yield "\n"
            messages.append(answer.message)
            for call in calls:
                result = self._run(call, turn, len(results))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
                results.append(_called(call.name, call.arguments, result))
            if len(results) >= self._most_calls:
                # Some servers ignore `tool_choice`, and some refuse past calls with no tools.
                offered, messages = [], self._messages(turn, False, results)

    def _run(self, call: ToolCall, turn: AgentTurn, made: int) -> str:
        if turn.progress.is_cancelled:
            raise Cancelled
        if made >= self._most_calls:
            return Outcome.error("No more tools can be called in this turn.").answer
        if call.name == _HANGING_UP["name"]:
            return Outcome.error("This cannot be called beside other tools.").answer
        return turn.tools.run(call.name, [] if call.arguments is None else call.arguments)

    def _last_words(self, leaving: list[ToolCall]) -> str:
        given = leaving and (leaving[0].arguments or {}).get("goodbye")
        is_usable = isinstance(given, str) and any(map(str.isalnum, given))
        return self._chat.endpoint.without_key(str(given)) if is_usable else self._goodbye

    def _messages(
        self, turn: AgentTurn, has_tools: bool, results: Sequence[str] = ()
    ) -> list[Message]:
        """What changes comes last, so that a server can reuse its work on the rest."""
        ending = "" if has_tools else f"\n{_WHEN}, say goodbye and then write {HANG_UP}."
        # Some chat templates refuse a conversation that the assistant opens.
        briefing = turn.tools.briefing(self._prompt) + turn.language.instruction
        opening = f"{briefing}{ending}\n\nYou have just said: "
        messages: list[Message] = [{"role": "system", "content": opening + turn.greeting}]
        # In words: as messages, some servers would want the reasoning behind each sent back too.
        uses = turn.tools.used() if turn.tools.changes_things else ()
        earlier: list[str] = []
        for number, past in enumerate(turn.history, start=1):
            said = "\n\n".join([*earlier, past.said or "(no words)"])
            messages.append({"role": "user", "content": said})
            messages.append({"role": "assistant", "content": past.reply or "(no reply)"})
            own = (each for each in uses if each.turn == number)
            earlier = [_called(each.name, each.arguments, each.outcome.answer) for each in own]
        latest = [*earlier, *results, *self._latest(turn)]
        return [*messages, {"role": "user", "content": "\n\n".join(latest)}]

    def _latest(self, turn: AgentTurn) -> Iterator[str]:
        if self._search and turn.situation:
            yield from self._rows(self._search, turn.situation)
        if others := turn.heard[1 : 1 + _ALTERNATIVES]:
            guesses = json.dumps([each.text for each in others], ensure_ascii=False)
            yield f"[The recogniser's other guesses at these words: {guesses}]"
        yield turn.said or "(no words)"

    def _rows(self, search: SearchTool, situation: Situation) -> Iterator[str]:
        if named := search.named_in(past.reply for past in situation.history):
            rows = json.dumps(list(map(search.row, named[-_ROWS_RECALLED:])), ensure_ascii=False)
            yield f"[Rows that you have named, the latest last: {rows}]"
        if not self._has_tools and (situation.named or situation.constraints):
            wishes = {"name": situation.named} if situation.named else situation.constraints
            rows_found = situation.domain.matching(wishes)
            about = situation.named or situation.domain.describe(wishes)
            found = search.result(rows_found, named)
            yield f"[The table's rows for {about}: {found}]"


def _called(name: str, arguments: dict[str, Any] | None, answer: str) -> str:
    return f"[You have called {name}({json.dumps(arguments or {}, ensure_ascii=False)}): {answer}]"
