import socket
from argparse import ArgumentParser
from typing import Any

import uvicorn
from django.conf import settings
from django.urls import reverse

from dialogue.errors import InputError
from trial_site.command import CallroomCommand, between
from trial_site.studies.models import Study


class Command(CallroomCommand):
    help = "Serve the site, with its Celery workers in the same process."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=between(int, 0, 65535), default=8000, help="0 takes any free port"
        )

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(f"Port {port} is not free. Choose another with --port.") from error
        self.report(f"Starting Callroom, with its data in {settings.CALLROOM_HOME}")
        from trial_site.asgi import application
        from trial_site.dashboard.sign_in import sign_in_path
        from trial_site.embedded import server_config, workers
        from trial_site.home import DEMO, prepare_home

        admin = prepare_home(self.report)
        for study in Study.objects.filter(is_open=True):
            self._warm_up(study)
        site = f"http://localhost:{listener.getsockname()[1]}"
        with workers():
            self.stdout.write(f"\nParticipant link:  {site}{reverse('study', args=[DEMO.slug])}")
            self.stdout.write(f"Admin link:        {site}{sign_in_path(admin)}")
            self.stdout.write("\nThe admin link works once. Press Ctrl+C to stop.")
            self.stdout.flush()
            uvicorn.Server(server_config(application)).run([listener])

    def _warm_up(self, study: Study) -> None:
        """Load the study's models now, so that its first caller does not wait for them."""
        from trial_site.studies.pinned import Pinned

        voice = "Piper" if study.voice else "the browser's own voice"
        self.report(
            f"Loading '{study.slug}': it hears with {study.recogniser} and speaks with {voice}"
        )
        try:
            Pinned(study).warm_up()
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
