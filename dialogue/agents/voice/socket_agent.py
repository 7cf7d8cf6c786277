"""One socket to an agent for each call, and who is to blame when it goes wrong."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from functools import cache
from typing import Any, NamedTuple

import orjson
from websockets import CloseCode
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from dialogue.agents.endpoints import Endpoint
from dialogue.agents.refusals import Refused
from dialogue.errors import Outage, PartFailure
from dialogue.responder import Responder
from dialogue.turn_taking.flooding import MAX_MESSAGE_BYTES, Ration, too_large

Message = dict[str, Any]
_CONNECT_SECS, _CLOSE_SECS = 5.0, 1.0


class Socket(NamedTuple):
    send: Callable[[str], Awaitable[None]]
    receive: Callable[[], Awaitable[bytes]]


class SocketAgent(Responder):
    def __init__(self, endpoint: str) -> None:
        self._endpoint_name = endpoint
        self._socket: Socket | None = None
        self._is_closing = False

    def connect(self, options: dict[str, Any]) -> AbstractAsyncContextManager[Socket]:
        """`options` are for the `websockets` library."""
        raise NotImplementedError

    async def begin(self) -> None:
        """Send what comes before the caller's sound."""

    async def receive(self, message: Message) -> None:
        raise NotImplementedError

    async def lose(self, closed: ConnectionClosed) -> None:
        """The agent has closed the socket, or the connection is gone."""
        raise NotImplementedError

    async def open(self) -> None:
        self.endpoint, has_begun = Endpoint.for_call(self._endpoint_name), asyncio.Event()
        options = await self.line.work(_options, self.endpoint)
        self.line.start(self._converse(options, has_begun))
        await has_begun.wait()

    async def close(self) -> None:
        """The line then cancels what it started, which closes the socket."""
        self._is_closing = True

    async def part_with(self, sending: Awaitable[None]) -> None:
        """An agent that has stopped reading must not hold up the end of its call."""
        with suppress(TimeoutError):
            await asyncio.wait_for(sending, _CLOSE_SECS)

    async def send(self, message: Message) -> None:
        # Whoever reads the socket learns of its end too.
        with suppress(ConnectionClosed):
            if self._socket:
                await self._socket.send(orjson.dumps(message).decode())

    def outage(self, what: str) -> Outage:
        """The endpoint's own words are left out: a refusal of a key may quote part of it."""
        return Outage(f"The endpoint '{self._endpoint_name}' {what}.")

    def refusal(self, refused: Refused) -> Outage | PartFailure:
        if refused.outage:
            return self.outage(f"{refused.outage} ({refused.where})")
        detail = self.endpoint.without_key(refused.message)[:300]
        return PartFailure(f"The endpoint refused a request ({refused.where}).", detail)

    async def _converse(self, options: dict[str, Any], has_begun: asyncio.Event) -> None:
        try:
            async with self.connect(options) as socket:
                self._socket = socket
                await self.begin()
                has_begun.set()
                await self._read(socket)
        except InvalidStatus as error:
            body = bytes(error.response.body or b"").decode(errors="replace")
            raise self.refusal(Refused(error.response.status_code, body)) from None
        except (OSError, EOFError, WebSocketException):
            raise self.outage("could not be reached") from None

    async def _read(self, socket: Socket) -> None:
        ration = Ration()
        while not self._is_closing:
            try:
                data = await socket.receive()
            except ConnectionClosed as closed:
                if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
                    raise too_large() from None
                return None if self._is_closing else await self.lose(closed)
            await ration.spend(len(data))
            try:
                await self.receive(orjson.loads(data))
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                cause = self.endpoint.without_key(repr(error))[:300]
                raise PartFailure("The agent sent a message outside its protocol.", cause) from None
        return None


def _options(endpoint: Endpoint) -> dict[str, Any]:
    """Only a connection that leaves this machine goes by its proxy settings."""
    limits = {"open_timeout": _CONNECT_SECS, "close_timeout": _CLOSE_SECS}
    options = {"max_size": MAX_MESSAGE_BYTES, "compression": None, **limits}
    # An agent that is too busy to answer a ping is held to the call's own limits.
    options |= {"proxy": endpoint.is_outside or None, "ping_timeout": None}
    return options | ({"ssl": _trusted()} if endpoint.socket_url.startswith("wss") else {})


@cache
def _trusted() -> ssl.SSLContext:
    """Reading the certificates for each call would hold up the event loop."""
    return ssl.create_default_context()
