"""The ASGI application: pages, static files, the call socket and the dashboard's."""

import os

from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import SessionMiddlewareStack
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

from trial_site.web.security import bounded_bodies, refuse_socket, same_origin_only
from trial_site.web.static_files import VersionedFiles

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "trial_site.settings")
_pages = VersionedFiles(get_asgi_application())

# These need Django to be set up.
from trial_site.dashboard.consumer import DashboardConsumer  # noqa: E402
from trial_site.live.socket import CallSocket  # noqa: E402
from trial_site.scenarios.mcp_address import with_mcp  # noqa: E402

_sockets = URLRouter(
    [
        path("calls/<uuid:call_id>/socket/", SessionMiddlewareStack(CallSocket.as_asgi())),
        path("staff/studies/<slug:slug>/live/", AuthMiddlewareStack(DashboardConsumer.as_asgi())),
        re_path("", refuse_socket),  # type: ignore[arg-type]
    ]
)
_site = ProtocolTypeRouter(
    {"http": bounded_bodies(_pages), "websocket": same_origin_only(_sockets)}  # type: ignore[arg-type]
)
application = with_mcp(_site)
