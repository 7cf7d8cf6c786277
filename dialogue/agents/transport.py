"""HTTP to an endpoint, bounded in time and size, and closed as soon as it is not wanted.

A thread that waits on a socket cannot be woken, so all requests run as tasks of one event loop.
"""

import asyncio
import json
import os
import threading
from collections.abc import Callable, Generator
from functools import cache
from queue import Empty, SimpleQueue

import httpx2

from dialogue.agents.endpoints import Endpoint
from dialogue.agents.progress import Cancelled, Progress
from dialogue.agents.refusals import Refused
from dialogue.errors import PartFailure

_CONNECT_SECS, _LULL_SECS = 5.0, 0.3
_MOST_BYTES, _MOST_ERROR_BYTES, _MOST_STREAMED_BYTES = 1_000_000, 20_000, 20_000_000
_STARTING = threading.Lock()


class Unreachable(Exception):
    """No connection was made."""


class Dropped(Exception):
    """The connection was lost before the answer was whole."""


def fetch(endpoint: Endpoint, path: str, body: object, progress: Progress, most_bytes: int) -> str:
    """A whole answer, on a connection of its own. With no body, it is a GET."""
    request = _request(endpoint, path, body, progress, {"Connection": "close"})
    return "".join(_answers(endpoint, request, progress, most_bytes, streams=False))


def stream(
    endpoint: Endpoint, path: str, body: object, progress: Progress
) -> Generator[str, None, None]:
    """The data of each event, and "" in each lull. An answer in plain JSON is one event."""
    request = _request(endpoint, path, body, progress, {})
    return _answers(endpoint, request, progress, _MOST_BYTES, streams=True)


def warm_up(endpoint: Endpoint) -> None:
    _connections(endpoint)


def _request(
    endpoint: Endpoint, path: str, body: object, progress: Progress, headers: dict[str, str]
) -> httpx2.Request:
    url = httpx2.URL(endpoint.url)
    return httpx2.Request(
        "GET" if body is None else "POST",
        url.copy_with(path=url.path.rstrip("/") + path) if path else url,
        content=None if body is None else json.dumps(body),
        headers={"Content-Type": "application/json", "User-Agent": "Callroom", **headers}
        | ({"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}),
        # Well within the limit, so that what cannot be reached is never taken to have stalled.
        extensions={"timeout": {"connect": min(_CONNECT_SECS, progress.limit_secs / 3)}},
    )


def _answers(
    endpoint: Endpoint, request: httpx2.Request, progress: Progress, most_bytes: int, streams: bool
) -> Generator[str, None, None]:
    if progress.is_cancelled:
        raise Cancelled
    (loop, client), arrived = _connections(endpoint), SimpleQueue[str | None]()

    async def exchange() -> None:
        async with asyncio.timeout(progress.secs_left):
            response = await _send(client, request)
            try:
                await _read(response, arrived.put, most_bytes, streams)
            finally:
                await response.aclose()

    task = asyncio.run_coroutine_threadsafe(exchange(), loop)
    task.add_done_callback(lambda _: arrived.put(None))
    progress.on_cancel(task.cancel)
    try:
        while (data := _next(arrived)) is not None:
            yield data
        if task.cancelled():
            raise Cancelled
        task.result()
    except TimeoutError:
        raise progress.overrun() from None
    except httpx2.SSEError:
        raise _too_large(most_bytes) from None
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
        raise Unreachable from None
    except httpx2.RequestError:
        raise Dropped from None
    finally:
        task.cancel()


def _next(arrived: SimpleQueue[str | None]) -> str | None:
    try:
        return arrived.get(timeout=_LULL_SECS)
    except Empty:
        return ""


async def _send(client: httpx2.AsyncClient, request: httpx2.Request) -> httpx2.Response:
    """A connection that was kept may have been closed since, which says nothing of the endpoint."""
    steps: set[str] = set()

    async def trace(step: str, details: object) -> None:
        steps.add(step)

    request.extensions["trace"] = trace
    while True:
        try:
            return await client.send(request, stream=True)
        except (httpx2.NetworkError, httpx2.RemoteProtocolError):
            if not steps or any("connect_tcp" in step for step in steps):
                raise


async def _read(
    response: httpx2.Response, give: Callable[[str], None], most_bytes: int, streams: bool
) -> None:
    if response.status_code != 200:
        body = await _start_of(response, _MOST_ERROR_BYTES)
        raise Refused(response.status_code, body.decode(errors="replace"), response.headers)
    if not streams or "application/json" in response.headers.get("content-type", ""):
        if len(body := await _start_of(response, most_bytes)) > most_bytes:
            raise _too_large(most_bytes)
        give(body.decode("utf-8-sig", errors="replace"))
        return
    # Not every server names the type of its stream.
    response.headers["content-type"] = "text/event-stream"
    async for event in httpx2.EventSource(response, most_bytes):
        if response.num_bytes_downloaded > _MOST_STREAMED_BYTES:
            raise _too_large(_MOST_STREAMED_BYTES)
        if event.event == "error":
            raise Refused(200, event.data)
        give(event.data)


async def _start_of(response: httpx2.Response, most_bytes: int) -> bytearray:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > most_bytes:
            break
    return body


def _too_large(most_bytes: int) -> PartFailure:
    return PartFailure(f"The endpoint sent over {most_bytes // 1000:,} kB in one piece.")


def _connections(endpoint: Endpoint) -> tuple[asyncio.AbstractEventLoop, httpx2.AsyncClient]:
    with _STARTING:
        return _loop(os.getpid()), _client(os.getpid(), endpoint.is_outside)


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="endpoints").start()
    return loop


@cache
def _client(process: int, is_outside: bool) -> httpx2.AsyncClient:
    """Only a request that leaves this machine goes by its proxy settings."""
    return httpx2.AsyncClient(trust_env=is_outside, limits=httpx2.Limits(max_connections=None))
