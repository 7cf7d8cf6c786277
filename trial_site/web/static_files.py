"""Scripts and styles, at addresses that change whenever any of them does.

The version is a folder of the address, so a module's relative imports have it too.
"""

import hashlib
import re
from functools import cache
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.handlers import ASGIStaticFilesHandler
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import FileResponse, HttpRequest, HttpResponse

_VERSION_FOLDER = re.compile(r"^v[0-9a-f]{12}/")


@cache
def version() -> str:
    digest = hashlib.sha256()
    found = (each for finder in finders.get_finders() for each in finder.list(None))
    for name, path in sorted((name, storage.path(name)) for name, storage in found):
        digest.update(name.encode() + Path(path).read_bytes())
    return f"v{digest.hexdigest()[:12]}"


class VersionedStorage(StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(f"{version()}/{name}")


class VersionedFiles(ASGIStaticFilesHandler):
    """A page from before an upgrade still gets its files, but no browser keeps those."""

    def file_path(self, url: str) -> str:
        return _VERSION_FOLDER.sub("", super().file_path(url))

    def serve(self, request: HttpRequest) -> HttpResponse | FileResponse:
        response = super().serve(request)
        is_current = request.path.startswith(f"{settings.STATIC_URL}{version()}/")
        response["Cache-Control"] = "max-age=31536000, immutable" if is_current else "no-store"
        return response
