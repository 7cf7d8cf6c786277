"""Opening a backup, or a later record, in a scratch folder."""

import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from django.db.migrations.loader import MigrationLoader

from callroom.archives import unpack_tar
from dialogue.errors import InputError
from trial_site.privacy.marks import WITHDRAWN
from trial_site.store.database import sqlite_file
from trial_site.upkeep.backups import DATABASE, DECISIONS_ONLY, SECRET_KEY
from trial_site.upkeep.copying import migrate
from trial_site.upkeep.decisions.record import Decisions

# The folders of the storage that a record of decisions refers to.
FOR_DECISIONS = ("components", "learners", WITHDRAWN)


def unpack_backup(file: Path, folder: Path) -> Decisions:
    record = _opened(file, folder)
    if (folder / DECISIONS_ONLY).exists():
        raise InputError(f"{file} has decisions and no calls. Give it as --later, with a backup.")
    return record


def unpack_later(source: Path, folder: Path) -> Decisions:
    """From a backup of either kind, or from the folder of a home, which stays as it is."""
    if source.is_dir():
        if not (source / DATABASE).is_file():
            raise InputError(f"{source} has no {DATABASE}. Run `backup --decisions` on its site.")
        folder.mkdir()
        for name in (DATABASE, f"{DATABASE}-wal", SECRET_KEY):
            if (source / name).is_file():
                shutil.copy(source / name, folder)
        (folder / "files").symlink_to(source.resolve() / "files")
    return _opened(source, folder)


def _opened(source: Path, folder: Path) -> Decisions:
    """Its database is brought up to this release."""
    path = folder / DATABASE
    try:
        if not folder.exists():
            unpack_tar(source, folder)
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as database:
            applied = set(database.execute("SELECT app, name FROM django_migrations"))
            if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("its database is damaged")
    except (tarfile.TarError, EOFError, sqlite3.DatabaseError) as error:
        raise InputError(f"{source} is not a whole Callroom backup: {error}") from error
    if applied - MigrationLoader(None).disk_migrations.keys():
        raise InputError(f"{source} was made by a later release. Upgrade Callroom.")
    with sqlite_file(path) as alias:
        migrate(alias)
        return Decisions.read(alias)
