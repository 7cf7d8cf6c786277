"""Files that appear whole or not at all."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage


def write_atomically(path: Path, content: bytes) -> None:
    """Write under a temporary name, readable by the owner alone, and then rename."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".writing-", delete=False) as file:
        temporary = Path(file.name)
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def read_stored(name: str) -> bytes:
    with default_storage.open(name) as file:
        return file.read()


class AtomicStorage(FileSystemStorage):
    def _save(self, name: str, content: File) -> str:
        write_atomically(Path(self.path(name)), content.read())
        return name
