import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from callroom.lab.chatting import Answered, Dialogue
from callroom.lab.recordings import add_recogniser_option, recognise_files
from callroom.parts.assembling import STAGES
from callroom.parts.catalogue import find_domain
from dialogue.acts import NAME, TextHypothesis, to_dstc2, top_text
from dialogue.domains.wishes import in_fields
from dialogue.errors import InputError
from trial_site.live.protocol import MAX_TEXT_CHARACTERS
from trial_site.management.command import (
    CallroomCommand,
    add_domain_option,
    add_json_option,
    add_part_option,
    add_seed_option,
)


class Command(CallroomCommand):
    help = "Talk to a system: a line of standard input, or a recording, a turn."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_domain_option(parser)
        add_json_option(parser)
        add_seed_option(parser)
        parser.add_argument("--audio", nargs="+", type=Path, metavar="WAV")
        add_recogniser_option(parser)
        add_part_option(parser, "policy", default="hand_written")
        for kind in (*STAGES, "agent"):
            add_part_option(parser, kind)

    def handle(self, *args: Any, json: bool, audio: list[Path] | None, **options: Any) -> None:
        domain = find_domain(options["domain"])
        parts = {kind: options[kind] for kind in ("policy", *STAGES, "agent")}
        dialogue = Dialogue(domain, seed=options["seed"], **parts)
        if not json:
            self.stdout.write(f"{domain.notice}\n\nSystem: {dialogue.greeting}".lstrip())
        for heard in recognise_files(audio, options["recogniser"], domain) if audio else _typed():
            answer = dialogue.hear(heard)
            if json:
                self.print_json(_as_json(answer))
                continue
            if audio or not sys.stdin.isatty():
                self.stdout.write(f"You: {heard[0].text if heard else '(nothing)'}")
            self.stdout.write(f"System: {answer.reply.text}")


def _typed() -> Iterator[tuple[TextHypothesis, ...]]:
    try:
        for number, line in enumerate(sys.stdin, start=1):
            if len(text := line.strip()) > MAX_TEXT_CHARACTERS:
                raise InputError(f"Line {number} is longer than {MAX_TEXT_CHARACTERS} characters.")
            yield (TextHypothesis(text, 1.0),)
    except UnicodeDecodeError as error:
        raise InputError(f"Standard input is not {error.encoding} text.") from error


def _as_json(answer: Answered) -> dict[str, object]:
    situation = answer.exchange.situation
    goal = situation.belief.likeliest_goal()
    if not situation.named:
        goal.pop(NAME, None)
    return {
        "heard": top_text(answer.heard),
        "user_acts": to_dstc2(situation.caller_acts),
        "goal": goal,
        "wishes": in_fields(situation.constraints),
        "matches": len(situation.matches),
        "system_acts": to_dstc2(answer.exchange.system.acts),
        "reply": answer.reply.text,
    }
