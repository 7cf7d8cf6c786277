from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from callroom.lab.recordings import add_recogniser_option, recognise_files
from callroom.parts.catalogue import find_domain
from trial_site.management.command import CallroomCommand, add_domain_option, add_json_option


class Command(CallroomCommand):
    help = "Recognise one recording (WAV, FLAC or MP3) and print the N-best list."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("recording", type=Path)
        add_recogniser_option(parser)
        add_domain_option(parser)
        add_json_option(parser)

    def handle(
        self, *args: Any, recording: Path, recogniser: str, domain: str, json: bool, **options: Any
    ) -> None:
        (heard,) = recognise_files([recording], recogniser, find_domain(domain))
        if json:
            self.print_json({"hypotheses": [asdict(each) for each in heard]})
        elif not heard:
            self.report("Nobody speaks in this recording.")
        else:
            for each in heard:
                self.stdout.write(f"{each.probability:.3f}  {each.text}")
