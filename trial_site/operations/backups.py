"""A backup is a tar file laid out like a home. Its database is SQLite, whatever the site uses."""

import io
import os
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from dialogue.errors import InputError
from trial_site.database import snapshot
from trial_site.home import has_database
from trial_site.operations.copying import copy_tables, sqlite_file
from trial_site.storage import read_stored, stored_under
from trial_site.studies.withdrawal import WITHDRAWN

DATABASE = "callroom.sqlite3"
# Of the storage. Withdrawals come last, so that one made during the backup is in it.
STORED = ("components", "learners", "audio", "uploads", WITHDRAWN)
IN_THE_HOME = ("domains", "embeddings", "reward_models", "secret_key")


def back_up(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Choose another name.")
    if not has_database():
        raise InputError(
            f"There is nothing to back up in {settings.CALLROOM_HOME}. Run `serve` once."
        )
    with TemporaryDirectory(dir=out.parent, prefix=".unfinished-") as scratch:
        database, packed = Path(scratch, DATABASE), Path(scratch, "backup.tar")
        with sqlite_file(database) as alias, snapshot():
            copy_tables("default", alias)
        with tarfile.open(packed, "w") as archive:
            archive.add(database, DATABASE)
            for name in IN_THE_HOME:
                if (settings.CALLROOM_HOME / name).exists():
                    archive.add(settings.CALLROOM_HOME / name, name)
            for name in (name for folder in STORED for name in stored_under(folder)):
                # A learner's file may be pruned meanwhile. The restore rebuilds it from the log.
                with suppress(FileNotFoundError):
                    content, entry = read_stored(name), tarfile.TarInfo(f"files/{name}")
                    entry.size, entry.mode = len(content), 0o600
                    archive.addfile(entry, io.BytesIO(content))
                archive.members.clear()  # type: ignore[attr-defined]
        packed.chmod(0o600)
        with packed.open("rb") as file:
            os.fsync(file.fileno())
        packed.rename(out)
