from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand, add_json_option
from trial_site.store.database import has_database


class Command(CallroomCommand):
    help = "Erase the recordings and platform ids whose time is up, and print what will be next."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_json_option(parser)

    def handle(self, *args: Any, json: bool, **options: Any) -> None:
        from django.utils import timezone

        from trial_site.privacy.retention import Kept
        from trial_site.review.expiry import expire
        from trial_site.review.models import Expiry, Notice
        from trial_site.upkeep.home import in_use

        if not has_database():
            raise InputError(f"No database is ready in {settings.CALLROOM_HOME}. Run `serve` once.")
        erased = Expiry.objects.filter(erased_at__gte=timezone.now())
        with in_use():
            expire()
        counts = {kept: erased.filter(kept=kept).count() for kept in Kept}
        notices = [each.text for each in Notice.objects.order_by("study", "kept")]
        waiting = Expiry.objects.filter(copies_remain=True).exists()
        if json:
            self.print_json({"erased": counts, "notices": notices, "copies_remain": waiting})
            return
        done = [f"Erased the {kept.label} of {n:,}." for kept, n in counts.items() if n]
        for line in (*done, *notices, *["Some copies remain. Run this again."] * waiting):
            self.stdout.write(line)
