"""An agent that is dialled as Twilio's Media Streams dials one."""

import hmac
import secrets
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK

from dialogue.agents.voice.socket_agent import Message, Socket, SocketAgent
from dialogue.domains.domain import Domain
from dialogue.errors import InputError, PartFailure
from dialogue.responder import Audio, CallerEvent, End, Hush, Played, Speaking, Spoken
from dialogue.speech.conversion import TELEPHONE_RATE, from_mu_law, to_mu_law
from dialogue.worlds.mcp_server import load_sdk

_CHUNK_MS = 20
_CHUNK_BYTES = TELEPHONE_RATE * _CHUNK_MS // 1000
_FORMAT = {"encoding": "audio/x-mulaw", "sampleRate": TELEPHONE_RATE, "channels": 1}


class MediaStream(SocketAgent):
    sample_rate = TELEPHONE_RATE

    def __init__(
        self,
        domain: Domain | None,
        endpoint: str,
        parameters: dict[str, str] | None = None,
        tools: bool = True,
    ) -> None:
        super().__init__(endpoint)
        self._parameters, self._has_tools = {} if parameters is None else parameters, tools
        is_table = isinstance(self._parameters, dict)
        if not (is_table and all(isinstance(each, str) for each in self._parameters.values())):
            raise InputError("Write `parameters` as a table of texts.")
        if not isinstance(tools, bool):
            raise InputError("Write `tools` as true or false.")
        self._stream_id = f"MZ{secrets.token_hex(16)}"
        self._messages, self._chunks, self._replies = count(1), count(), count(1)
        self._unsent, self._marks = b"", dict[int | None, object]()

    def warm_up(self) -> None:
        if self._has_tools:
            load_sdk()

    @asynccontextmanager
    async def connect(self, options: dict[str, Any]) -> AsyncIterator[Socket]:
        """With the endpoint's key as the auth token, it is signed as Twilio signs it."""
        url, key = self.endpoint.socket_url, self.endpoint.key
        signature = b64encode(hmac.digest(key.encode(), url.encode(), "sha1")).decode()
        headers = {"X-Twilio-Signature": signature} if key else {}
        async with _Unredirected(url, additional_headers=headers, **options) as socket:
            yield Socket(socket.send, lambda: socket.recv(decode=False))

    async def begin(self) -> None:
        call, tools = self.line.opening.call.replace("-", ""), self.line.tools
        self._ids = {"accountSid": f"AC{0:032}", "callSid": f"CA{call}"}
        parameters = dict(self._parameters)
        if self._has_tools and tools.definitions:
            parameters["mcp_url"] = await self.line.work(tools.address)
        if not (language := self.line.opening.language).is_english:
            parameters.setdefault("language", language.code)
        start = {"streamSid": self._stream_id, "tracks": ["inbound"], "mediaFormat": _FORMAT}
        await self.send({"event": "connected", "protocol": "Call", "version": "1.0.0"})
        await self._tell("start", self._ids | start | {"customParameters": parameters})

    async def take(self, event: CallerEvent) -> None:
        if isinstance(event, Played):
            await self._tell("mark", {"name": self._marks.pop(event.reply)})
        elif isinstance(event, Audio):
            self._unsent += to_mu_law(event.pcm)
            while len(self._unsent) >= _CHUNK_BYTES:
                chunk, self._unsent = self._unsent[:_CHUNK_BYTES], self._unsent[_CHUNK_BYTES:]
                before = next(self._chunks)
                media = {
                    "track": "inbound",
                    "chunk": str(before + 1),
                    "timestamp": str(before * _CHUNK_MS),
                    "payload": b64encode(chunk).decode(),
                }
                await self._tell("media", media)

    async def receive(self, message: Message) -> None:
        match message.get("event"):
            case "media":
                pcm = from_mu_law(b64decode(message["media"]["payload"]))
                await self.line.send(Audio(pcm, TELEPHONE_RATE))
            case "clear":
                await self.line.send(Hush())
            case "mark":
                # An empty reply is played when all before it is, or is cut with it.
                self._marks[number := next(self._replies)] = message["mark"]["name"]
                await self.line.send(Speaking(number))
                await self.line.send(Spoken())

    async def lose(self, closed: ConnectionClosed) -> None:
        if not isinstance(closed, ConnectionClosedOK):
            # A server whose code raises may simply hang up. That is no outage.
            raise PartFailure("The agent dropped the connection.")
        await self.line.send(End())

    async def close(self) -> None:
        await super().close()
        if hasattr(self, "_ids"):
            await self.part_with(self._tell("stop", self._ids))

    async def _tell(self, event: str, content: Message) -> None:
        number, stream = str(next(self._messages)), self._stream_id
        await self.send(
            {"event": event, "sequenceNumber": number, event: content, "streamSid": stream}
        )


class _Unredirected(connect):
    """The consent names who hears the voice, so it goes to the operator's address alone."""

    def process_redirect(self, exc: Exception) -> Exception:
        return exc
