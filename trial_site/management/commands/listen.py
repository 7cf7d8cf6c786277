from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from callroom.lab.recordings import (
    SpokenTurn,
    add_recogniser_option,
    find_recogniser,
    play_into_call,
)
from callroom.parts.catalogue import find_domain, find_understanding
from dialogue.acts import to_dstc2, top_text
from dialogue.pipeline.system import DialogueSystem
from dialogue.speech.audio import read_audio
from dialogue.speech.listener import Listener, TurnSettings
from policy.baselines import HandWritten
from trial_site.management.command import (
    CallroomCommand,
    add_domain_option,
    add_json_option,
    add_seed_option,
)


class Command(CallroomCommand):
    help = "Stream each recording into a fresh call, and print the turns that it hears."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("recordings", nargs="+", type=Path, metavar="WAV")
        add_domain_option(parser)
        add_recogniser_option(parser)
        add_json_option(parser)
        add_seed_option(parser)

    def handle(self, *args: Any, recordings: list[Path], json: bool, **options: Any) -> None:
        # All are read first, so that a bad file is named before any work is done.
        sounds = [read_audio(path) for path in recordings]
        domain = find_domain(options["domain"])
        recogniser = find_recogniser(options["recogniser"], domain)
        system = DialogueSystem(domain, find_understanding(domain), HandWritten())
        for path, samples in zip(recordings, sounds, strict=True):
            listener = Listener(recogniser, TurnSettings())
            turns = list(map(_as_json, play_into_call(samples, listener, system, options["seed"])))
            if json:
                self.print_json({"file": str(path), "turns": turns})
                continue
            self.stdout.write(f"{path}{'' if turns else ': no turn'}")
            for turn in turns:
                self.stdout.write(f"{turn['decided']:7.2f} s  {turn['text'] or '(nothing)'}")


def _as_json(turn: SpokenTurn) -> dict[str, object]:
    ended, answer = turn.ended, turn.answer
    return {
        "decided": round(turn.decided_secs, 3),
        "text": top_text(ended.heard),
        "user_acts": to_dstc2(answer.exchange.situation.caller_acts),
        "waited": round(ended.quiet_secs, 3),
        "ran_to_limit": ended.ran_to_limit,
        "level": round(ended.level, 1),
        "background": round(ended.background, 1),
        "system_acts": to_dstc2(answer.exchange.system.acts),
        "reply": answer.reply.text,
    }
