"""An agent at an endpoint that speaks OpenAI's Realtime protocol. It takes its own turns."""

import time
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any, cast

import orjson
from websockets import CloseCode
from websockets.exceptions import ConnectionClosed

from dialogue.agents.endpoints import Endpoint
from dialogue.agents.refusals import Refused
from dialogue.agents.voice.realtime_session import HANG_UP, SAMPLE_RATE, Session
from dialogue.agents.voice.socket_agent import Message, Socket, SocketAgent
from dialogue.domains.domain import Domain
from dialogue.errors import InputError, PartFailure
from dialogue.responder import (
    Audio,
    CallerEvent,
    End,
    Hush,
    ModelRequest,
    Played,
    Said,
    Speaking,
    Spoken,
)
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import Outcome

if TYPE_CHECKING:
    from openai.resources.realtime import AsyncRealtime

_SETTING_UP = "callroom_session"
# Between two turns of the caller's.
_MOST_RESPONSES = 30
_MOST_CHARACTERS = 20_000
# As OpenAI counts them, for a response whose own count never came.
_TOKENS_A_SEC = 20
_SERVICE_IS_GOING = (CloseCode.GOING_AWAY, CloseCode.SERVICE_RESTART, CloseCode.TRY_AGAIN_LATER)


@dataclass
class _Response:
    turn: int
    begun_at: float = field(default_factory=time.monotonic)
    item: str | None = None
    audio_secs: float = 0.0
    words: str = ""
    # By their ids.
    calls: dict[str, Message] = field(default_factory=dict)
    is_cut: bool = False


class Realtime(SocketAgent):
    sample_rate = SAMPLE_RATE

    def __init__(self, domain: Domain | None, endpoint: str, **options: Any) -> None:
        super().__init__(endpoint)
        known = [each.name for each in fields(Session)]
        if unknown := options.keys() - known:
            raise InputError(f"`realtime` has no option {min(unknown)}, only {', '.join(known)}.")
        session = Session(**options)
        usual = SearchTool(domain).instructions if domain and not session.prompt else ""
        self._session = replace(session, prompt=session.prompt or usual)
        # Those that are not done, by their ids; and each reply's item, until it has been played.
        self._responses: dict[str | None, _Response] = {}
        self._replies, self._items = count(1), dict[int | None, Message]()
        self._turn = self._in_a_row = self._last_tokens_in = 0
        self._caller_is_speaking = self._is_leaving = False

    def pinned_options(self) -> dict[str, str]:
        """What a study stores, so that no new default changes it."""
        return {"prompt": self._session.prompt}

    def warm_up(self) -> None:
        _client(Endpoint.for_call(self._endpoint_name))

    @asynccontextmanager
    async def connect(self, options: dict[str, Any]) -> AsyncIterator[Socket]:
        client = await self.line.work(_client, self.endpoint)
        model: dict[str, Any] = {"model": self._session.model} if self._session.model else {}
        async with client.connect(websocket_connection_options=cast(Any, options), **model) as own:
            # Its typed events cost many times what the rest of a frame does.
            yield Socket(own.send_raw, own.recv_bytes)

    async def begin(self) -> None:
        opening = self.line.opening
        settings = self._session.settings(self.line.tools, opening.greeting, opening.language)
        await self.send({"type": "session.update", "event_id": _SETTING_UP, "session": settings})
        if self._session.greets:
            await self.send({"type": "response.create"})

    async def take(self, event: CallerEvent) -> None:
        if isinstance(event, Audio):
            audio = b64encode(event.pcm).decode()
            await self.send({"type": "input_audio_buffer.append", "audio": audio})
        elif isinstance(event, Played) and (item := self._items.pop(event.reply)) and event.is_cut:
            heard = {"audio_end_ms": int(1000 * (event.secs or 0))}
            await self.send({"type": "conversation.item.truncate", **item, **heard})

    async def receive(self, message: Message) -> None:
        match message["type"]:
            case "response.output_audio.delta":
                await self._play(self._response(message["response_id"]), message)
            case "response.created":
                self._response(message["response"]["id"])
            case "response.output_audio_transcript.delta":
                response = self._response(message["response_id"])
                response.words = (response.words + message["delta"])[:_MOST_CHARACTERS]
            case "response.function_call_arguments.done":
                self._response(message["response_id"]).calls[message["call_id"]] = message
            case "response.done":
                await self._finish(message["response"])
            case "input_audio_buffer.speech_started":
                self._turn, self._in_a_row, self._caller_is_speaking = self._turn + 1, 0, True
                if self._session.yields:
                    await self._yield()
            case "input_audio_buffer.speech_stopped":
                self._caller_is_speaking = False
            case "error":
                # The session outlives most errors, such as a cancel that came too late.
                refused = Refused(200, orjson.dumps(message["error"]).decode())
                if refused.outage or message["error"].get("event_id") == _SETTING_UP:
                    raise self.refusal(refused)

    async def lose(self, closed: ConnectionClosed) -> None:
        if not closed.rcvd or closed.rcvd.code in _SERVICE_IS_GOING:
            raise self.outage("stopped in mid-call")
        refused = Refused(200, closed.rcvd.reason)
        if refused.outage:
            raise self.refusal(refused)
        detail = self.endpoint.without_key(closed.rcvd.reason)
        raise PartFailure(f"The agent closed the connection ({closed.rcvd.code}).", detail)

    async def close(self) -> None:
        await super().close()
        unfinished, self._responses = self._responses, {}
        for response in unfinished.values():
            await self.line.work(self.line.bill, response.turn, [self._request(response, {})])

    def _response(self, name: str | None) -> _Response:
        if name not in self._responses:
            self._responses[name], self._in_a_row = _Response(self._turn), self._in_a_row + 1
            if self._in_a_row > _MOST_RESPONSES:
                raise PartFailure(f"The agent gave over {_MOST_RESPONSES} responses to one turn.")
        return self._responses[name]

    async def _play(self, response: _Response, delta: Message) -> None:
        audio = Audio(b64decode(delta["delta"]), SAMPLE_RATE)
        response.audio_secs += audio.secs
        if response.is_cut:
            return
        if response.item != delta["item_id"]:
            response.item, number = delta["item_id"], next(self._replies)
            self._items[number] = {name: delta[name] for name in ("item_id", "content_index")}
            await self.line.send(Speaking(number))
        await self.line.send(audio)

    async def _yield(self) -> None:
        await self.line.send(Hush())
        self._is_leaving = False
        for name, response in list(self._responses.items()):
            if not response.is_cut:
                response.is_cut = True
                await self.send({"type": "response.cancel", "response_id": name})

    async def _finish(self, done: Message) -> None:
        response = self._response(done["id"])
        del self._responses[done["id"]]
        output = done.get("output") or []
        response.calls |= {e["call_id"]: e for e in output if e["type"] == "function_call"}
        parts = (part for each in output for part in each.get("content") or [])
        response.words = (
            " ".join(e.get("transcript") or "" for e in parts).strip() or response.words
        )
        request = self._request(response, done.get("usage") or {})
        self.line.start(self.line.work(self.line.bill, response.turn, [request]))
        if done.get("status") == "failed":
            raise self.refusal(Refused(200, orjson.dumps(done.get("status_details")).decode()))
        if request.answer:
            await self.line.send(Said(request.answer))
        if response.item and not response.is_cut:
            await self.line.send(Spoken())
        response.is_cut |= done.get("status") == "cancelled"
        wants_to_leave = [each["name"] for each in response.calls.values()] == [HANG_UP["name"]]
        if not response.is_cut and (self._is_leaving or (wants_to_leave and response.item)):
            await self.line.send(End())
        elif response.calls:
            self._is_leaving = wants_to_leave and not response.is_cut
            self.line.start(self._use_tools(response))

    async def _use_tools(self, response: _Response) -> None:
        await self.line.work(self.line.tools.enter_turn, response.turn)
        for name, call in response.calls.items():
            output = await self._result(call, response)
            item = {"type": "function_call_output", "call_id": name, "output": output}
            await self.send({"type": "conversation.item.create", "item": item})
        # Otherwise the caller's own turn brings the next response.
        if not (response.is_cut or self._caller_is_speaking):
            await self.send({"type": "response.create"})

    async def _result(self, call: Message, response: _Response) -> str:
        if response.is_cut:
            return Outcome.error("The caller broke in, so nothing was done.").answer
        if call["name"] != HANG_UP["name"]:
            return await self.line.work(self.line.tools.run, call["name"], call["arguments"])
        if len(response.calls) > 1:
            return Outcome.error("This cannot be called beside other tools.").answer
        return "Say goodbye now. The call then ends."

    def _request(self, response: _Response, usage: Message) -> ModelRequest:
        """With no count it goes by the last response, and by the length of this one's sound."""
        sound = round(_TOKENS_A_SEC * response.audio_secs)
        tokens_in = self._last_tokens_in = _count(usage, "input_tokens", self._last_tokens_in)
        tokens_out = _count(usage, "output_tokens", sound)
        audio_in = _count(usage.get("input_token_details") or {}, "audio_tokens", tokens_in)
        audio_out = _count(usage.get("output_token_details") or {}, "audio_tokens", tokens_out)
        clean, session = self.endpoint.without_key, self._session
        calls = [
            {"id": clean(name)} | {key: clean(call.get(key, "")) for key in ("name", "arguments")}
            for name, call in response.calls.items()
        ]
        return ModelRequest(
            session.model or "realtime",
            session.parameters,
            clean(response.words[:_MOST_CHARACTERS]),
            calls,
            tokens_in,
            tokens_out,
            session.cost(tokens_in, tokens_out, audio_in, audio_out),
            time.monotonic() - response.begun_at,
        )


def _count(usage: Message, name: str, otherwise: int) -> int:
    given = usage.get(name)
    return given if isinstance(given, int) and 0 <= given < 10**9 else otherwise


@cache
def _client(endpoint: Endpoint) -> "AsyncRealtime":
    """With no key of its own, the client would send this endpoint the one in OPENAI_API_KEY."""
    from openai import AsyncOpenAI

    url = endpoint.socket_url.rstrip("/").removesuffix("/realtime")
    return AsyncOpenAI(api_key=endpoint.key or "none", websocket_base_url=url).realtime
