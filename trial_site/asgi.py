"""The ASGI application: pages, static files and the call socket."""

import os

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import AllowedHostsOriginValidator
from channels.sessions import SessionMiddlewareStack
from django.contrib.staticfiles.handlers import ASGIStaticFilesHandler
from django.core.asgi import get_asgi_application
from django.urls import path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "trial_site.settings")
_pages = ASGIStaticFilesHandler(get_asgi_application())

from trial_site.calls.consumer import CallConsumer  # noqa: E402 (it needs Django to be set up)

_sockets = URLRouter([path("calls/<uuid:call_id>/socket/", CallConsumer.as_asgi())])
application = ProtocolTypeRouter(
    {"http": _pages, "websocket": AllowedHostsOriginValidator(SessionMiddlewareStack(_sockets))}
)
