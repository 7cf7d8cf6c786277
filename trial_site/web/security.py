"""Guards around every request: what pages may load, who may open a socket, and sizes."""

import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import validate_host

from dialogue.tables.sheets import MAX_BYTES
from trial_site.web.ranges import in_range

View = Callable[[HttpRequest], HttpResponse]
Application = Callable[[dict[str, Any], Any, Any], Awaitable[None]]

MAX_BODY_BYTES = 2_000_000
_MAX_UPLOAD_BYTES = MAX_BYTES + 100_000
_UPLOAD_PATH = re.compile(r"/staff/domains/([\w-]+/change/)?")
# The hash is that of an empty <style> element, into which Plotly inserts its rules by script.
_POLICY = (
    "default-src 'self'; style-src 'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        # Older Safari does not take 'self' to cover a socket.
        site = settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"
        policy = f"connect-src 'self' ws{site.removeprefix('http')}; {_POLICY}"
        response = in_range(request, get_response(request))
        response.setdefault("Content-Security-Policy", policy)
        return response

    return middleware


def same_origin_only(application: Application) -> Application:
    """Another port of the same host is another origin, though it is sent the same cookies."""

    async def guarded(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        origin, host = (headers.get(name, b"").decode("latin-1") for name in (b"origin", b"host"))
        own = origin in (f"http://{host}", f"https://{host}") and validate_host(
            urlsplit(f"//{host.replace('[::1]', 'localhost')}").hostname or "",
            settings.ALLOWED_HOSTS,
        )
        if origin == settings.PUBLIC_URL if settings.PUBLIC_URL else own:
            await application(scope, receive, send)
        else:
            await refuse_socket(scope, receive, send)

    return guarded


async def refuse_socket(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await send({"type": "websocket.close"})


def bounded_bodies(application: Application) -> Application:
    """Django stores a whole body before it looks at it, so the size is checked here first."""

    async def guarded(scope: dict[str, Any], receive: Any, send: Any) -> None:
        limit = _MAX_UPLOAD_BYTES if _UPLOAD_PATH.fullmatch(scope["path"]) else MAX_BODY_BYTES
        headers = dict(scope["headers"])
        if b"transfer-encoding" in headers:
            status, text = 411, "A request must state its length."
        elif int(headers.get(b"content-length", 0)) > limit:
            status, text = 413, f"That is larger than {limit // 1_000_000} MB."
        else:
            return await application(scope, receive, send)
        plain = [(b"content-type", b"text/plain"), (b"connection", b"close")]
        await send({"type": "http.response.start", "status": status, "headers": plain})
        return await send({"type": "http.response.body", "body": text.encode()})

    return guarded
