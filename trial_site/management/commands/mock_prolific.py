import threading
import time
from argparse import ArgumentParser
from contextlib import suppress
from random import Random
from typing import Any

from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand, add_seed_option, between
from trial_site.store.database import OUTAGES, has_database


class Command(CallroomCommand):
    help = "Stand in for Prolific's API on this machine, to rehearse publishing and paying."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=between(int, 0, 65535), default=8001)
        parser.add_argument("--currency", choices=("GBP", "USD"), default="GBP")
        parser.add_argument(
            "--faults", type=between(float, 0, 1), default=0, help="the share of requests that fail"
        )
        add_seed_option(parser)

    def handle(self, *args: Any, port: int, faults: float, **options: Any) -> None:
        from trial_site.prolific.mock.account import MockAccount
        from trial_site.prolific.mock.crowd import follow_rehearsals
        from trial_site.prolific.mock.server import FAULTS, TOKEN, MockProlific

        account, rng = MockAccount(options["currency"], bonus_delay_secs=3), Random(options["seed"])
        try:
            mock = MockProlific(account, port)
        except OSError as error:
            raise InputError(f"Port {port}: {error.strerror}. Choose another --port.") from error
        mock.fault = lambda path: rng.choice(FAULTS) if rng.random() < faults else ""
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        self.report("The mock forgets everything when it stops. Start the site with:")
        self.stdout.write(f"CALLROOM_PROLIFIC_URL={mock.url} CALLROOM_PROLIFIC_TOKEN={TOKEN}")
        self.stdout.flush()
        told, ready = 0, False
        while True:
            time.sleep(1)
            with suppress(*OUTAGES):
                if account.studies and (ready := ready or has_database()):
                    follow_rehearsals(mock)
            for each in account.payouts[told:]:
                self.report(f"Paid {each.submission}: {each.kind} of {each.cents / 100:.2f}")
                told += 1
