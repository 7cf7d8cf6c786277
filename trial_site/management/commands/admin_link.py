from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand
from trial_site.management.commands.serve import DEFAULT_PORT


class Command(CallroomCommand):
    help = "Print a link that signs a staff user in, once, within three days."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="default: the first admin")

    def handle(self, *args: Any, username: str | None, **options: Any) -> None:
        from trial_site.upkeep.home import prepare_home
        from trial_site.web.sign_in import sign_in_path

        user: User | None = prepare_home(self.report)
        if username:
            user = User.objects.filter(username=username, is_staff=True, is_active=True).first()
        if not user:
            raise InputError(f"There is no active staff user '{username}'. See /admin/auth/user/.")
        self.stdout.write(site_address() + sign_in_path(user))


def site_address() -> str:
    noted = settings.PORT_FILE
    port = noted.read_text(encoding="ascii") if noted.is_file() else DEFAULT_PORT
    return settings.PUBLIC_URL or f"http://localhost:{port}"
