import json
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tqdm import tqdm

from callroom.parts import catalogue
from dialogue.corpora.dstc2 import call_folders, read_log
from dialogue.pipeline.understanding.following import follow
from dialogue.pipeline.understanding.tracker_output import tracked_turn
from trial_site.management.command import CallroomCommand, add_domain_option


class Command(CallroomCommand):
    help = "Run the decoder and tracker over a corpus's log.json files, in DSTC2's output format."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("corpus", type=Path)
        add_domain_option(parser)
        parser.add_argument("--out", type=Path, required=True)

    def handle(self, *args: Any, corpus: Path, out: Path, **options: Any) -> None:
        domain = catalogue.find_domain(options["domain"])
        understanding = catalogue.find_understanding(domain)
        start, sessions = time.perf_counter(), []
        for folder in tqdm(call_folders(corpus), unit="call", disable=None):
            call = read_log(folder)
            turns = [tracked_turn(domain, *each) for each in follow(domain, understanding, call)]
            sessions.append({"session-id": call.session_id, "turns": turns})
        heading = {"dataset": corpus.resolve().name, "wall-time": time.perf_counter() - start}
        out.write_text(json.dumps(heading | {"sessions": sessions}), encoding="utf-8")
        self.report(f"Tracked {len(sessions)} calls into {out}")
