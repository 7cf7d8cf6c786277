"""Files that studies pin, each stored once under its SHA-256."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from pydantic import ValidationError

from dialogue.errors import InputError
from trial_site.store.files import read_stored


class Unavailable(InputError):
    """Something that a study pins is missing or has changed."""


def pin(content: bytes) -> str:
    """Store a component under its digest, and return that."""
    digest = hashlib.sha256(content).hexdigest()
    if not default_storage.exists(path_of(digest)):
        default_storage.save(path_of(digest), ContentFile(content))
    return digest


def path_of(digest: str) -> str:
    return f"components/{digest}"


def content_of(digest: str) -> bytes:
    try:
        content = read_stored(path_of(digest))
    except FileNotFoundError as error:
        raise Unavailable(f"The file {path_of(digest)} is missing. Restore it.") from error
    if hashlib.sha256(content).hexdigest() != digest:
        raise Unavailable(f"The file {path_of(digest)} is damaged. Restore it.")
    return content


@lru_cache(maxsize=64)
def parsed(digest: str, parse: Callable[[bytes], Any]) -> Any:
    content = content_of(digest)
    try:
        return parse(content)
    except (InputError, ValidationError) as error:
        raise Unavailable(f"The file {path_of(digest)} cannot be used. {error}") from error
