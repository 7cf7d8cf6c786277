"""A chat endpoint on loopback that follows a script, for tests and benchmarks."""

import json
import select
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    # In place of the usual one, which holds the message.
    body: object = None


@dataclass(frozen=True)
class Chunk:
    """One as a particular provider would send it. A `finish_reason` stands for the usual end."""

    delta: dict[str, Any] = field(default_factory=dict)
    finish_reason: str | None = None
    # Beside `choices`, such as `usage` or `error`.
    fields: dict[str, Any] = field(default_factory=dict)


# Text to stream, a search's arguments, seconds to wait, raw bytes, or None to cut the stream there.
Step = str | dict[str, Any] | Chunk | float | bytes | None
Script = Callable[[dict[str, Any]], Iterable[Step] | Refusal]


class MockEndpoint(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.url = script, f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[dict[str, Any]] = []
        self.headers_seen: list[dict[str, str]] = []
        # The requests whose answer is not whole yet, and whose client is still there.
        self.open: set[BaseHTTPRequestHandler] = set()


class _Handler(BaseHTTPRequestHandler):
    server: MockEndpoint
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._begin(200, "application/json")
        self.wfile.write(json.dumps({"object": "list", "data": [{"id": "mock"}]}).encode())

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers_seen.append({name.lower(): each for name, each in self.headers.items()})
        self.server.open.add(self)
        with suppress(OSError):
            self._answer(self.server.script(request))
        self.server.open.discard(self)

    def _answer(self, steps: Iterable[Step] | Refusal) -> None:
        if isinstance(steps, Refusal):
            self._begin(steps.status, "application/json", steps.headers)
            body = steps.body or {"error": {"message": steps.message}}
            self.wfile.write(json.dumps(body).encode())
            return
        self._begin(200, "text/event-stream")
        self._stream(steps)

    def _stream(self, steps: Iterable[Step]) -> None:
        reason, usage = "stop", {"prompt_tokens": 100, "completion_tokens": 10}
        for step in steps:
            match step:
                case None:
                    return
                case float():
                    # The client sends nothing more, so this wakes only if it has gone.
                    if select.select([self.connection], [], [], step)[0]:
                        return
                case bytes():
                    self.wfile.write(step)
                case str():
                    self._send({"content": step})
                case Chunk():
                    reason, usage = step.finish_reason or reason, step.fields.get("usage", usage)
                    self._send(step.delta, step.finish_reason, **step.fields)
                case _:
                    reason, arguments = "tool_calls", json.dumps(step)
                    function = {"name": "search", "arguments": arguments[:5]}
                    rest = {"function": {"arguments": arguments[5:]}}
                    for part in ({"id": "call_1", "function": function}, rest):
                        self._send({"tool_calls": [{"index": 0, **part}]})
        self._send({}, reason)
        self._event({"choices": [], "usage": usage})
        self.wfile.write(b"data: [DONE]\n\n")

    def _send(self, delta: dict[str, Any], reason: str | None = None, **fields: Any) -> None:
        self._event({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], **fields})

    def _event(self, chunk: dict[str, Any]) -> None:
        self.wfile.write(
            f"data: {json.dumps({'object': 'chat.completion.chunk'} | chunk)}\n\n".encode()
        )

    def _begin(self, status: int, kind: str, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in ({"Content-Type": kind} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """It keeps its requests instead."""


@contextmanager
def mock_endpoint(script: Script) -> Iterator[MockEndpoint]:
    with MockEndpoint(script) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
