"""Making `CALLROOM_HOME` and the database ready for use."""

import fcntl
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from callroom.files import write_atomically
from callroom.parts.catalogue import make_home
from dialogue.errors import InputError
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.store.automatic_backups import backup_path, rename_earlier_backups
from trial_site.store.database import is_migrated
from trial_site.studies.models import DEMO, Study
from trial_site.studies.plan_settings import StudyPlan

# An open-ended, unpaid study that a caller enters at once.
OPEN_ENDED = {"calls_per_worker": 0, "quota": 0, "consent": "", "microphone_check": False}
_DEMO = {"title": "Find a restaurant", "starting_policy": "simulated", "allow_typing": True}
# A database that lacks it is from a release that named its backups differently.
_NAMED_BACKUPS = ("learning", "0004_erasures")


@contextmanager
def _alone() -> Iterator[None]:
    """Processes that start together take turns."""
    make_home()
    with (settings.CALLROOM_HOME / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def in_use(alone: bool = False) -> Iterator[None]:
    """Web processes share the home. A restore needs it alone."""
    with (settings.CALLROOM_HOME / "use.lock").open("w") as lock:
        try:
            fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError("The site or a restore is running on this home.") from error
        yield


def prepare_database(report: Callable[[str], None]) -> None:
    with _alone():
        load_secret_key()
        if not is_migrated():
            if connection.introspection.table_names():
                if _NAMED_BACKUPS not in MigrationExecutor(connection).loader.applied_migrations:
                    rename_earlier_backups()
                report(f"Backed the database up to {_back_up()}")
            report("Preparing the database")
            call_command("migrate", verbosity=0)


def load_secret_key() -> None:
    if not os.environ.get("CALLROOM_SECRET_KEY"):
        if not settings.SECRET_KEY_FILE.is_file():
            write_atomically(settings.SECRET_KEY_FILE, settings.SECRET_KEY.encode())
        settings.SECRET_KEY = settings.SECRET_KEY_FILE.read_text(encoding="ascii")


def prepare_home(report: Callable[[str], None]) -> User:
    """Create whatever is missing, and return an admin."""
    prepare_database(report)
    if hold := unconfirmed_restore():
        report(str(hold))
    with _alone():
        if not Study.objects.filter(slug=DEMO).exists():
            from trial_site.design.creation import create_study

            report("Creating the demo study")
            plan = StudyPlan.model_validate({"name": DEMO, "learners": 1} | OPEN_ENDED | _DEMO)
            create_study(plan, Study.State.OPEN)
        admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
        # With no password, the only way in is the link that `serve` prints.
        return admin or User.objects.create_superuser(_free_username(), password=None)


def _free_username() -> str:
    return f"admin{User.objects.count() or ''}"


def _back_up() -> Path:
    """In the database's own format, since the models no longer describe its tables."""
    if connection.vendor == "sqlite":
        with closing(sqlite3.connect(path := backup_path("sqlite3"))) as copy:
            connection.connection.backup(copy)
        return path
    path, given = backup_path("dump"), connection.settings_dict
    names = {"PGHOST": "HOST", "PGPORT": "PORT", "PGUSER": "USER", "PGPASSWORD": "PASSWORD"}
    access = {variable: str(given[name]) for variable, name in names.items() if given[name]}
    command = ["pg_dump", "--format=custom", f"--file={path}", f"--dbname={given['NAME']}"]
    if not shutil.which("pg_dump") or subprocess.run(command, env=os.environ | access).returncode:
        raise InputError("pg_dump could not back the database up. Back it up, then run `migrate`.")
    return path
