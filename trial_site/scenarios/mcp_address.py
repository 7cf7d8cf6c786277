"""Answering at the MCP addresses of open calls, ahead of the site's pages."""

from typing import Any

from dialogue.worlds.mcp_server import serve_tools
from trial_site.scenarios.call_tools import LISTENING, MCP_PATH, tools_at
from trial_site.web.security import Application


def with_mcp(site: Application) -> Application:
    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "http" and scope["path"].startswith(MCP_PATH):
            return await serve_tools(tools_at, scope, receive, send)
        if scope["type"] == "websocket" and scope.get("server"):
            # Not from a header, or a caller could send an agent elsewhere.
            host, port = scope["server"]
            LISTENING["at"] = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return await site(scope, receive, send)

    return application
