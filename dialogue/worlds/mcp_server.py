"""A call's tools over MCP. It keeps no session, so any process can answer any request."""

import asyncio
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from secrets import compare_digest, token_urlsafe
from typing import Any

from dialogue.worlds.tools import ToolLog, Tools, is_refusal

_MAX_BODY_BYTES = 200_000
# A tool may hold its thread until its time is up.
_POOL = ThreadPoolExecutor(100, thread_name_prefix="mcp")


async def serve_tools(
    find: Callable[[str], Tools | None], scope: dict[str, Any], receive: Any, send: Any
) -> None:
    """One HTTP request. `find` gets the last part of its path, and may block."""
    secret = scope["path"].rstrip("/").rpartition("/")[2]
    if not (tools := await _in_thread(find, secret)):
        await send({"type": "http.response.start", "status": 404, "headers": []})
        await send({"type": "http.response.body", "body": b"No open call has this address."})
        return
    manager = await _in_thread(_manager, tools)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


async def _in_thread(work: Callable[..., Any], *arguments: object) -> Any:
    return await asyncio.get_running_loop().run_in_executor(_POOL, work, *arguments)


def load_sdk() -> None:
    """It takes a second or two, which must not come out of an agent's time."""
    import mcp.server.streamable_http_manager  # noqa: F401


def _manager(tools: Tools) -> Any:
    from mcp import types
    from mcp.server import Server
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    async def list_tools(context: object, parameters: object) -> types.ListToolsResult:
        listed = [
            types.Tool(
                name=each["name"], description=each["description"], input_schema=each["parameters"]
            )
            for each in tools.definitions
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        answer = await _in_thread(tools.run, call.name, call.arguments)
        content = types.TextContent(type="text", text=answer)
        return types.CallToolResult(content=[content], is_error=is_refusal(answer))

    server: Any = Server(
        "callroom",
        instructions=tools.instructions or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=_MAX_BODY_BYTES
    )


class ServedLog(ToolLog):
    """For a call with no site, as in `chat`. Its address dies when another call asks for one."""

    def address(self, tools: Tools) -> str:
        return _local_server().offer(tools)


@cache
def _local_server() -> "_LocalServer":
    return _LocalServer()


class _LocalServer:
    """It listens on this machine alone."""

    def __init__(self) -> None:
        import uvicorn

        load_sdk()
        self._secret = ""
        self._tools: Tools | None = None
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            self._answer, interface="asgi3", lifespan="off", ws="none", log_config=None
        )
        config.access_log = False
        run = uvicorn.Server(config).run
        threading.Thread(target=run, args=[[self._socket]], daemon=True).start()

    def offer(self, tools: Tools) -> str:
        if tools is not self._tools:
            self._secret, self._tools = token_urlsafe(32), tools
        return f"http://127.0.0.1:{self._socket.getsockname()[1]}/mcp/{self._secret}"

    async def _answer(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        def find(secret: str) -> Tools | None:
            return self._tools if compare_digest(secret.encode(), self._secret.encode()) else None

        await serve_tools(find, scope, receive, send)
