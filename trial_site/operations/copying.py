"""Copying every table between the site's database and an SQLite file."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper

_ALIAS, _BATCH = "copy", 500


@contextmanager
def sqlite_file(path: Path) -> Iterator[str]:
    """The alias of a database in that file, brought up to this release's tables."""
    given = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    settings = connections.configure_settings(given)["default"]
    connections[_ALIAS] = DatabaseWrapper(settings, _ALIAS)
    connections.settings[_ALIAS] = settings
    try:
        call_command("migrate", database=_ALIAS, verbosity=0)
        yield _ALIAS
    finally:
        connections[_ALIAS].close()
        del connections[_ALIAS], connections.settings[_ALIAS]


def copy_tables(source: str, target: str) -> None:
    """In one transaction, in place of all that the target holds."""
    models, connection = apps.get_models(include_auto_created=True), connections[target]
    tables = [model._meta.db_table for model in models]
    with transaction.atomic(using=target), connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        for model in models:
            rows = model._base_manager.using(source).order_by().iterator(_BATCH)
            while batch := list(islice(rows, _BATCH)):
                model._base_manager.using(target).bulk_create(batch)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
