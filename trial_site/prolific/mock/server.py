"""The mock over HTTP on the loopback, with a rate limit and the ways in which a request fails."""

import json
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from trial_site.prolific.mock.account import ROUTES, Json, MockAccount, Rejected

TOKEN = "rehearsal-token"
# Turned away with a 429; failed with a 502 before or after it took effect; and cut off likewise.
FAULTS = ("busy", "error_before", "error_after", "cut_before", "cut_after")
# Prolific publishes no figure.
_REQUESTS_A_SECOND = 100
# The API's files give these the error itself, and all others the error in an envelope.
_BARE_ERRORS = {
    ("GET", "projects/{project_id}/studies/"),
    ("POST", "study-cost-calculator/"),
    ("POST", "studies/"),
    ("GET", "submissions/"),
}
_Route = tuple[str, str]


@dataclass(frozen=True)
class Exchange:
    route: _Route
    # The query of a GET, or else the body.
    given: Json
    status: int
    answer: Any


class MockProlific(ThreadingHTTPServer):
    def __init__(self, account: MockAccount, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.account, self.lock = account, threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        # One of `FAULTS` for a request to this path, or "".
        self.fault: Callable[[str], str] = lambda path: ""
        self.exchanges: deque[Exchange] = deque(maxlen=10_000)
        self.latest: deque[float] = deque(maxlen=_REQUESTS_A_SECOND)

    def exchange(self, route: _Route, ids: tuple[str, ...], given: Json, fault: str) -> Exchange:
        with self.lock:
            try:
                if fault == "busy" or self._is_rushed():
                    raise Rejected(429, "Too many requests.")
                answer, status = ROUTES[route]
                if not fault.endswith("before"):
                    answer = json.loads(json.dumps(answer(self.account, given, *ids)))
                if fault:
                    raise Rejected(502, "The server failed.")
            except (KeyError, TypeError, ValueError) as error:
                status, answer = 400, _error(400, f"The request is wrong at {error}.", route)
            except Rejected as error:
                status, answer = error.status, _error(error.status, error.detail, route)
            self.exchanges.append(made := Exchange(route, given, status, answer))
        return made

    def _is_rushed(self) -> bool:
        if len(self.latest) == self.latest.maxlen and time.monotonic() - self.latest[0] < 1:
            return True
        self.latest.append(time.monotonic())
        return False


def _error(status: int, detail: str | Json, route: _Route | None = None) -> Json:
    error = {"status": status, "error_code": 1, "title": HTTPStatus(status).phrase}
    return (
        error | {"detail": detail}
        if route in _BARE_ERRORS
        else {"error": error | {"detail": detail}}
    )


class _Handler(BaseHTTPRequestHandler):
    server: MockProlific

    def _handle(self) -> None:
        address = urlsplit(self.path)
        try:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            given = json.loads(body) if body else dict(parse_qsl(address.query))
        except ValueError:
            return self._send(400, _error(400, "The body is not JSON."))
        if self.headers.get("Authorization") != f"Token {TOKEN}":
            return self._send(401, _error(401, "The token is wrong."))
        for method, path in ROUTES:
            found = re.fullmatch("/api/v1/" + re.sub(r"{\w+}", "([^/]+)", path), address.path)
            if found and method == self.command:
                fault = self.server.fault(address.path)
                made = self.server.exchange((method, path), found.groups(), given, fault)
                return None if fault.startswith("cut") else self._send(made.status, made.answer)
        return self._send(404, _error(404, "The mock has no such call."))

    do_GET = do_POST = do_PATCH = _handle

    def _send(self, status: int, answer: Any) -> None:
        content = json.dumps(answer).encode()
        # The client may have given up.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            if status == 429:
                self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Its lines would hold ids."""
