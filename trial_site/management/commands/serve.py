import socket
from argparse import ArgumentParser
from contextlib import ExitStack, suppress
from typing import Any

from django.conf import settings
from django.db import connection
from django.urls import reverse

from callroom.files import write_atomically
from dialogue.errors import InputError
from trial_site.calls import hold
from trial_site.live import memory
from trial_site.management.command import CallroomCommand, between
from trial_site.studies.models import DEMO, Study

DEFAULT_PORT = 8000
_LOOPBACK = "127.0.0.1"


class Command(CallroomCommand):
    help = "Serve the site. Without REDIS_URL, its Celery workers run in the same process."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port",
            type=between(int, 0, 65535),
            default=DEFAULT_PORT,
            help="0 takes any free port",
        )
        parser.add_argument("--host", default=_LOOPBACK, help="another needs CALLROOM_URL")

    def handle(self, *args: Any, port: int, host: str, **options: Any) -> None:
        if host not in (_LOOPBACK, "localhost") and not settings.PUBLIC_URL:
            raise InputError("Set CALLROOM_URL to the site's https address before using --host.")
        try:
            listener = socket.create_server((host, port), backlog=1024)
        except OSError as error:
            raise InputError(
                f"Port {port} is not free on {host}. Choose another with --port."
            ) from error
        # Asyncio leaves Nagle's delay on for a socket made like this: 40 ms on every reply.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.report(f"Starting Callroom, with its data in {settings.CALLROOM_HOME}")

        memory.keep_for_reuse()
        from trial_site.asgi import application
        from trial_site.domains.libraries import import_libraries
        from trial_site.live.server import Server
        from trial_site.upkeep.home import in_use, prepare_home
        from trial_site.web.sign_in import sign_in_path

        admin = prepare_home(self.report)
        import_libraries()
        for study in Study.objects.filter(state=Study.State.OPEN, original=None):
            self._warm_up(study)
            if study.is_held:
                self.report(f"'{study}' is paused. {hold.REASON} See its dashboard.")
        connection.close()
        memory.collect_seldom()
        port = listener.getsockname()[1]
        local = f"http://localhost:{port}"
        site = settings.PUBLIC_URL or local
        with in_use(), ExitStack() as stack:
            # A full disk must not keep the site from starting.
            with suppress(OSError):
                write_atomically(settings.PORT_FILE, str(port).encode())
            if not settings.REDIS_URL:
                from trial_site.upkeep.workers import workers

                stack.enter_context(workers())
            if settings.PUBLIC_URL:
                # Here the output goes to a log, which is no place for a way in.
                self.stdout.write(f"Serving {local} for {site}. `admin_link` signs an admin in.")
            else:
                self.stdout.write(f"\nParticipant link:  {site}{reverse('study', args=[DEMO])}")
                self.stdout.write(f"Admin link:        {site}{sign_in_path(admin)}")
                self.stdout.write("\nThe admin link works once. Press Ctrl+C to stop.")
            self.stdout.flush()
            Server(application).run([listener])

    def _warm_up(self, study: Study) -> None:
        """Load the study's models now, so that its first caller does not wait for them."""
        from trial_site.studies.pinned import Pinned
        from trial_site.studies.pinned_arm import PinnedArm

        voice = study.voice or "the browser's own voice"
        self.report(
            f"Loading '{study.slug}': it hears with {study.recogniser} and speaks with {voice}"
        )
        try:
            Pinned(study).check()
            for arm in map(PinnedArm, study.arms.all()):
                arm.warm_up()
                # In production the workers judge, and a web process needs no torch.
                if not settings.REDIS_URL:
                    arm.fresh_learner()
        except InputError as error:
            self.report(f"'{study.slug}' is paused. {error}")
        lacking = [
            text
            for text, lacks in (
                ("Whisper, so it hears less well", study.recogniser == "pocketsphinx"),
                ("Piper, so a browser with no local voice only shows its replies", not study.voice),
            )
            if lacks
        ]
        for text in lacking:
            self.report(f"  It lacks {text}.")
        if lacking:
            self.report(
                "  A study keeps its models. Those made after `fetch_models` get better ones."
            )
