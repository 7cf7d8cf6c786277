"""Just enough WebSocket for a load of callers and agents that costs less than the site under it."""

import asyncio
import struct
from base64 import b64encode
from collections.abc import Mapping
from typing import cast

from websockets.utils import accept_key, apply_mask

_TEXT, _BINARY, _PING, _PONG = 1, 2, 9, 10


class BareSocket(asyncio.Protocol):
    """A client if it is given a request, and otherwise a server. No message may be in parts."""

    def __init__(self, path: str = "", headers: Mapping[str, str] | None = None) -> None:
        self._path, self._headers, self._unread = path, headers or {}, b""
        self.is_open = False

    def opened(self) -> None:
        """The handshake is done."""

    def receive(self, message: bytes, is_text: bool) -> None:
        raise NotImplementedError

    def send(self, message: bytes, is_text: bool = False) -> None:
        self._write(_TEXT if is_text else _BINARY, message)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if self._path:
            key = {
                "Sec-WebSocket-Key": b64encode(bytes(16)).decode(),
                "Sec-WebSocket-Version": "13",
            }
            self._shake_hands(f"GET {self._path} HTTP/1.1", {**self._headers, **key})

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False

    def data_received(self, data: bytes) -> None:
        data, at = self._unread + data, 0
        if not self.is_open and (at := data.find(b"\r\n\r\n") + 4) > 3:
            if not self._path:
                key = data.split(b"Sec-WebSocket-Key: ")[1].split()[0].decode()
                self._shake_hands("HTTP/1.1 101 OK", {"Sec-WebSocket-Accept": accept_key(key)})
            self.is_open = True
            self.opened()
        while self.is_open and (end := self._take_frame(data, at)):
            at = end
        self._unread = data[at:] if self.is_open else data

    def _take_frame(self, data: bytes, at: int) -> int:
        """Where it ends, or 0 if it has not all come."""
        if len(data) < at + 2:
            return 0
        kind, size, start = data[at] & 15, data[at + 1] & 127, at + 2
        if size > 125:
            start += 2 if size == 126 else 8
            size = int.from_bytes(data[at + 2 : start])
        start += 0 if self._path else 4
        if len(data) < start + size:
            return 0
        message = data[start : start + size]
        message = message if self._path else apply_mask(message, data[start - 4 : start])
        if kind == _PING:
            self._write(_PONG, message)
        elif kind in (_TEXT, _BINARY):
            self.receive(message, kind == _TEXT)
        return start + size

    def _write(self, kind: int, message: bytes) -> None:
        """A client's mask is all zeros."""
        masked, size = 128 * bool(self._path), len(message)
        short = bytes([128 | kind, masked | min(size, 126)])
        head = short + struct.pack(">H", size) if size > 125 else short
        self.transport.write(head + bytes(4 * bool(masked)) + message)

    def _shake_hands(self, first_line: str, headers: Mapping[str, str]) -> None:
        headers = {"Upgrade": "websocket", "Connection": "Upgrade", **headers}
        lines = [first_line, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        self.transport.write("\r\n".join(lines).encode())
