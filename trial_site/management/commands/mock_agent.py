import threading
from argparse import ArgumentParser
from contextlib import suppress
from dataclasses import fields
from typing import Any

from callroom.parts.catalogue import speech_models
from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand, between
from trial_site.rehearsal.mock_voice.server import MockAgent, serving
from trial_site.rehearsal.mock_voice.talker import Manners


class Command(CallroomCommand):
    help = "Serve a mock voice agent on this machine, for `realtime` and `media_stream` arms."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=between(int, 0, 65535), default=8765)
        for flag, name, kind, meaning in (
            ("--delay", "delay_secs", between(float, 0.25, 60), "seconds before it answers"),
            (
                "--yield-secs",
                "yield_secs",
                between(float, 0.05, 60),
                "before it stops for a caller",
            ),
            ("--cut-in-every", "cut_in_every", between(int, 0, 100), "so many turns; 0 is never"),
            ("--last-turn", "last_turn", between(int, 0, 100), "it then hangs up; 0 is never"),
        ):
            parser.add_argument(
                flag, dest=name, type=kind, default=getattr(Manners, name), help=meaning
            )

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        given = {each.name: options.get(each.name, each.default) for each in fields(Manners)}
        agent = MockAgent(speech_models().voice(), Manners(**given))
        try:
            with serving(agent, port) as address, suppress(KeyboardInterrupt):
                self.stdout.write("A mock voice agent is listening. Start the site with:")
                self.stdout.write(f"export CALLROOM_MODEL_VOICE_URL={address}/v1")
                self.stdout.write(f"export CALLROOM_MODEL_PHONE_URL={address}/ws")
                self.stdout.flush()
                threading.Event().wait()
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}.") from error
