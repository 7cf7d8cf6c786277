"""What SQLite and PostgreSQL do differently. In SQLite, every transaction has the write lock."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import (
    DatabaseError,
    InterfaceError,
    OperationalError,
    connection,
    connections,
    transaction,
)
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import QuerySet

from dialogue.errors import InputError

# The database is away or busy. Trying again later may work.
OUTAGES = (OperationalError, InterfaceError)
_ADMISSION_LOCK = 7001


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """A transaction for handing out places, which no other such transaction overlaps."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADMISSION_LOCK])
        yield


@contextmanager
def snapshot() -> Iterator[None]:
    """A transaction that reads one state of the database and holds up no writer."""
    connection.ensure_connection()
    settings = vars(connections["default"])
    mode, settings["transaction_mode"] = settings.get("transaction_mode"), "DEFERRED"
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    finally:
        settings["transaction_mode"] = mode


@contextmanager
def sqlite_file(path: Path) -> Iterator[str]:
    """The alias of a database in that file."""
    given = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    alias, settings = f"file-{secrets.token_hex(4)}", connections.configure_settings(given)
    connections[alias] = DatabaseWrapper(settings["default"], alias)
    try:
        yield alias
    finally:
        connections[alias].close()
        del connections[alias]


def stored_rows(query: "QuerySet[Any, Any]") -> list[tuple[Any, ...]]:
    """Without Django's conversion of each value, which is slow. JSON stays text."""
    with suppress(EmptyResultSet), connection.cursor() as cursor:
        cursor.execute(*query.query.sql_with_params())
        return cursor.fetchall()
    return []


def uuid_text(stored: object) -> str:
    """An id from `stored_rows`, as it is shown. SQLite holds it without hyphens."""
    if not isinstance(stored, str):
        return str(stored)
    return f"{stored[:8]}-{stored[8:12]}-{stored[12:16]}-{stored[16:20]}-{stored[20:]}"


def is_damage(error: DatabaseError) -> bool:
    """Whether SQLite blames its file."""
    name = getattr(error.__cause__, "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def is_damaged() -> bool:
    """It reads the whole of an SQLite database. PostgreSQL has no such check."""
    if connection.vendor != "sqlite":
        return False
    try:
        with connection.cursor() as cursor:
            return cursor.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",)
    except DatabaseError as error:
        if not is_damage(error):
            raise
        return True


def forget_deleted_rows() -> bool:
    """Empty SQLite's journal of old pages, and say if that worked. PostgreSQL vacuums itself."""
    busy = False
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            # Waiting for a long reader, such as an export, would hold up every writer.
            (patience,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            cursor.execute("PRAGMA busy_timeout=500")
            busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            cursor.execute(f"PRAGMA busy_timeout={patience:d}")
    return not busy


DAMAGED = "The database is damaged. Stop the site, and run `restore BACKUP --replace`."


def is_migrated() -> bool:
    try:
        executor = MigrationExecutor(connection)
    except DatabaseError as error:
        if is_damage(error):
            raise InputError(DAMAGED) from error
        raise
    known = executor.loader.graph.nodes
    if any(
        app == "studies" and (app, name) not in known
        for app, name in executor.loader.applied_migrations
    ):
        raise InputError("This database was made by a later release. Upgrade Callroom.")
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def database_exists() -> bool:
    """Asking makes no SQLite file."""
    return connection.vendor != "sqlite" or Path(connection.settings_dict["NAME"]).is_file()


def has_database() -> bool:
    """One that is ready for use. An earlier release's must not be taken for none at all."""
    if not database_exists():
        return False
    if (is_ready := is_migrated()) or not connection.introspection.table_names():
        return is_ready
    raise InputError(
        "This home's database is from an earlier release, and has not been migrated yet. "
        "Stop any site that still uses it, and run `serve` once: that backs it up and migrates it."
    )
