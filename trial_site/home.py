"""Making `CALLROOM_HOME` ready to serve."""

import sqlite3
from collections.abc import Callable
from contextlib import closing

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from trial_site.catalogue import make_home
from trial_site.storage import write_atomically
from trial_site.studies.creation import StudyPlan, create_study
from trial_site.studies.models import Study

DEMO = StudyPlan("demo", "Find a restaurant", starting_policy="simulated", allow_typing=True)


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def prepare_home(report: Callable[[str], None]) -> User:
    """Create whatever is missing, and return an admin."""
    make_home()
    if not settings.SECRET_KEY_FILE.is_file():
        write_atomically(settings.SECRET_KEY_FILE, settings.SECRET_KEY.encode())
    if not is_migrated():
        if connection.introspection.table_names():
            report(f"Backed the database up to {_back_up()}")
        report("Preparing the database")
        call_command("migrate", verbosity=0)
    if not Study.objects.filter(slug=DEMO.slug).exists():
        report("Creating the demo study")
        create_study(DEMO)
    admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    # With no password, the only way in is the link that `serve` prints.
    return admin or User.objects.create_superuser(_free_username(), password=None)


def _free_username() -> str:
    return f"admin{User.objects.count() or ''}"


def _back_up() -> str:
    path = settings.CALLROOM_HOME / "backups" / f"callroom-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with closing(sqlite3.connect(path)) as copy:
        connection.connection.backup(copy)
    return str(path)
