"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from callroom.files import write_atomically


def flush_to_disk(path: Path) -> None:
    """Make a finished file private and safe from a power cut, before it is renamed."""
    path.chmod(0o600)
    with path.open("rb") as file:
        os.fsync(file.fileno())


def read_stored(name: str) -> bytes:
    with default_storage.open(name) as file:
        return file.read()


def stored_under(folder: str) -> Iterator[str]:
    """The names of all files in a folder of the storage, at any depth."""
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (f"{folder}/{name}" for name in files)
    for name in folders:
        yield from stored_under(f"{folder}/{name}")


def delete_under(folder: str) -> None:
    for name in stored_under(folder):
        default_storage.delete(name)


class AtomicStorage(FileSystemStorage):
    def _save(self, name: str, content: File) -> str:
        write_atomically(Path(self.path(name)), content.chunks())
        return name
