from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from dialogue.errors import InputError
from trial_site.command import CallroomCommand


class Command(CallroomCommand):
    help = "Print a link that signs a staff user in, once, within three days."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="default: the first admin")

    def handle(self, *args: Any, username: str | None, **options: Any) -> None:
        from trial_site.dashboard.sign_in import sign_in_path
        from trial_site.home import prepare_home

        user: User | None = prepare_home(self.report)
        if username:
            user = User.objects.filter(username=username, is_staff=True).first()
        if not user:
            raise InputError(f"There is no staff user '{username}'.")
        self.stdout.write((settings.PUBLIC_URL or "http://localhost:8000") + sign_in_path(user))
