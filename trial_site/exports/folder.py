"""The folder that an export is written into, with a checksum for each file."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

CHECKSUMS = "SHA256SUMS"


class Folder:
    def __init__(self, root: Path, names: dict[str, str] | None = None, prefix: str = "") -> None:
        """An export that is not a folder of its own gives its files other names."""
        self.root, self._names, self._prefix = root, names or {}, prefix
        self.files = 0
        self.path(CHECKSUMS).touch()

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
        self.add(name)

    def json(self, name: str, value: object) -> None:
        self.write(name, json.dumps(value).encode())

    def add(self, name: str) -> None:
        """Record a finished file."""
        with self.path(CHECKSUMS).open("a", encoding="utf-8") as sums:
            print(self.digest(name), self.name(name), sep="  ", file=sums)
        self.files += 1

    def digest(self, name: str) -> str:
        with self.path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
