"""The folder that an export is written into, with a checksum for each file."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import orjson

CHECKSUMS = "SHA256SUMS"


def json_of(value: object) -> bytes:
    """In ASCII, so that no reader can mistake its encoding, or break a line within a text."""
    quick = orjson.dumps(value)
    return quick if quick.isascii() else json.dumps(value, separators=(",", ":")).encode()


class Folder:
    def __init__(self, root: Path, names: dict[str, str] | None = None, prefix: str = "") -> None:
        """An export that is not a folder of its own gives its files other names."""
        self.root, self._names, self._prefix = root, names or {}, prefix
        self.files = 0
        self._long_digests: dict[str, str] = {}
        self._checksums = self.path(CHECKSUMS)
        self._checksums.touch()

    def name(self, usual: str) -> str:
        return self._names.get(usual, self._prefix + usual)

    def path(self, usual: str) -> Path:
        path = self.root / self.name(usual)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    @contextmanager
    def text(self, name: str) -> Iterator[TextIO]:
        with self.path(name).open("w", encoding="utf-8", newline="") as file:
            yield file
        self.add(name)

    def write(self, name: str, content: bytes) -> None:
        self.path(name).write_bytes(content)
        self.add(name, hashlib.sha256(content).hexdigest())

    def json(self, name: str, value: object) -> None:
        self.write(name, json_of(value))

    def add(self, name: str, digest: str = "") -> None:
        """Record a finished file."""
        if not digest:
            digest = self._long_digests[name] = self.digest(name)
        with self._checksums.open("a", encoding="utf-8") as sums:
            print(digest, self.name(name), sep="  ", file=sums)
        self.files += 1

    def digest(self, name: str) -> str:
        if name in self._long_digests:
            return self._long_digests[name]
        with self.path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
