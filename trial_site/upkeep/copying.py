"""Copying every table between the site's database and an SQLite file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from trial_site.store.database import snapshot, sqlite_file

_BATCH = 500


def migrate(alias: str) -> None:
    """Up to this release's tables, with the permissions that go with them."""
    executor = MigrationExecutor(connections[alias])
    executor.migrate(executor.loader.graph.leaf_nodes())
    emit_post_migrate_signal(verbosity=0, interactive=False, db=alias)


def copy_to_file(path: Path) -> None:
    """The site's database as it is, even if it has the tables of an earlier release."""
    if _copied_by_sqlite(path):
        return
    loader = MigrationLoader(connections["default"])
    applied = [key for key in loader.applied_migrations if key in loader.graph.nodes]
    last = [key for key in applied if not _is_followed(loader, key)]
    with sqlite_file(path) as alias:
        state = MigrationExecutor(connections[alias]).migrate(last)
        with snapshot():
            copy_tables(state.apps, "default", alias)


def _copied_by_sqlite(path: Path) -> bool:
    """Much the quicker way. But it also reads the indexes, so it fails if only one is damaged."""
    connection = connections["default"]
    if connection.vendor != "sqlite" or connection.in_atomic_block or path.exists():
        return False
    try:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(path)])
    except DatabaseError:
        path.unlink(missing_ok=True)
        return False
    return True


def _is_followed(loader: MigrationLoader, key: tuple[str, str]) -> bool:
    """By a later migration that has been applied."""
    return any(
        each.key in loader.applied_migrations for each in loader.graph.node_map[key].children
    )


def copy_tables(apps: Apps, source: str, target: str) -> None:
    """In one transaction, in place of all that the target holds."""
    models, connection = apps.get_models(include_auto_created=True), connections[target]
    tables = [model._meta.db_table for model in models]
    with transaction.atomic(using=target), connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        for model in models:
            copy_rows(model._base_manager.using(source).order_by().iterator(_BATCH), model, target)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def copy_rows(rows: Iterator[Model], model: type[Model], target: str) -> None:
    while batch := list(islice(rows, _BATCH)):
        model._base_manager.using(target).bulk_create(batch)
