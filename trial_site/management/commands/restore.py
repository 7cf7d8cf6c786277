from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.store.database import has_database


class Command(CallroomCommand):
    help = "Load a backup into this home and database, of either kind. Stop the site first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, nargs="?")
        parser.add_argument("--replace", action="store_true", help="in place of the studies here")
        hint = "the old home, or a later backup of either kind: its decisions are kept"
        parser.add_argument("--later", type=Path, metavar="RECORD", help=hint)
        hint = "every withdrawal, payment and change since the backup is made, or there was none"
        parser.add_argument("--confirm", action="store_true", help=hint)

    def handle(self, *args: Any, file: Path | None, confirm: bool, **options: Any) -> None:
        from trial_site.upkeep.restoring import confirm_restore, restore

        if file:
            restore(file, options["replace"], self.report, options["later"])
            self.report("Restored. Staff must sign in again. `verify STUDY` checks a study.")
        elif options["later"] or not confirm:
            raise InputError("Name the backup to restore, or give --confirm alone.")
        if confirm and has_database() and confirm_restore():
            self.report("Confirmed. Compare Payments with the platform before you pay anyone.")
        elif not file:
            raise InputError("No restore is waiting to be confirmed.")
        elif hold := unconfirmed_restore():
            self.report(str(hold))
