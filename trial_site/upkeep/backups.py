"""A backup is a tar file laid out like a home. Its database is SQLite, whatever the site uses."""

import io
import tarfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection

from dialogue.errors import InputError
from trial_site.privacy.marks import WITHDRAWN
from trial_site.store.database import DAMAGED, database_exists, is_damage, is_migrated
from trial_site.store.files import flush_to_disk, read_stored, stored_under
from trial_site.store.unfinished import unfinished_folder
from trial_site.upkeep.copying import copy_to_file

DATABASE = "callroom.sqlite3"
# Of the storage. Withdrawals come last, so that one made during the backup is in it.
STORED = ("components", "learners", "audio", "uploads", WITHDRAWN)
IN_THE_HOME = ("domains", "embeddings", "reward_models", "policies", "secret_key")


def back_up(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Choose another name.")
    if not (database_exists() and (is_migrated() or connection.introspection.table_names())):
        raise InputError(
            f"There is nothing to back up in {settings.CALLROOM_HOME}. Run `serve` once."
        )
    with unfinished_folder(out.parent) as scratch:
        try:
            copy_to_file(scratch / DATABASE)
        except DatabaseError as error:
            if is_damage(error):
                raise InputError(DAMAGED) from error
            raise
        pack({DATABASE: scratch / DATABASE}, out)


def pack(database: dict[str, Path], out: Path) -> None:
    """The database's files by their names in the backup, and then the home's."""
    with unfinished_folder(out.parent) as scratch:
        packed = scratch / "backup.tar"
        with tarfile.open(packed, "w") as archive:
            own = {name: settings.CALLROOM_HOME / name for name in IN_THE_HOME}
            for name, path in (database | own).items():
                if path.exists():
                    archive.add(path, name)
            for name in (name for folder in STORED for name in stored_under(folder)):
                # A learner's file may be pruned meanwhile. The restore rebuilds it from the log.
                with suppress(FileNotFoundError):
                    content, entry = read_stored(name), tarfile.TarInfo(f"files/{name}")
                    entry.size, entry.mode = len(content), 0o600
                    archive.addfile(entry, io.BytesIO(content))
                archive.members.clear()  # type: ignore[attr-defined]
        flush_to_disk(packed)
        packed.rename(out)
