import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from callroom.lab.chatting import Answered, Dialogue
from callroom.lab.recordings import add_recogniser_option, recognise_files
from callroom.lab.scenario_chat import ScenarioChat, result_in_words, turn_as_json, turn_in_words
from callroom.lab.voice_chat import Exchanged, chat_aloud, is_voice_agent
from callroom.parts.assembling import STAGES
from callroom.parts.catalogue import find_domain
from dialogue.acts import NAME, TextHypothesis, to_dstc2, top_text
from dialogue.domains.wishes import in_fields
from dialogue.errors import InputError
from trial_site.live.protocol import MAX_TEXT_CHARACTERS
from trial_site.management.command import (
    CallroomCommand,
    add_json_option,
    add_part_option,
    add_seed_option,
)
from trial_site.management.world_options import add_task_options, chosen_domain, chosen_language


class Command(CallroomCommand):
    help = "Talk to a system: a line of standard input, or a recording, a turn."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_task_options(parser)
        parser.add_argument("--scenario", metavar="ID", help="default: the first")
        parser.add_argument(
            "--note",
            action="append",
            metavar="QUESTION=ANSWER",
            help="in a scenario; default: each right answer that the agent says",
        )
        add_json_option(parser)
        add_seed_option(parser)
        parser.add_argument("--audio", nargs="+", type=Path, metavar="WAV")
        add_recogniser_option(parser)
        add_part_option(parser, "policy", default="hand_written")
        for kind in (*STAGES, "agent"):
            add_part_option(parser, kind)

    def handle(self, *args: Any, json: bool, audio: list[Path] | None, **options: Any) -> None:
        if not (name := chosen_domain(options)):
            # What a world prints must not get among the JSON.
            with redirect_stdout(sys.stderr):
                return self._in_scenario(json, audio, options)
        if options["scenario"] or options["note"]:
            raise InputError("--scenario and --note need --world or --scenarios.")
        domain = find_domain(name)
        if is_voice_agent(options["agent"]):
            self._aloud(json, chat_aloud(options["agent"], domain, audio, options["recogniser"]))
            return None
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
        return None

    def _in_scenario(self, json: bool, audio: list[Path] | None, options: dict[str, Any]) -> None:
        language, recogniser = chosen_language(options), options["recogniser"]
        call = ScenarioChat(options["world"], options["scenarios"], options["scenario"], language)
        note = call.note_in(options["note"]) if options["note"] else None
        if is_voice_agent(agent := options["agent"]):
            if not json:
                self.stdout.write(f"{call.card}\n")
            said = self._aloud(json, chat_aloud(agent, call.toolset, audio, recogniser, language))
            uses = [use for each in said for use in each.uses]
            result = call.result(uses, [each.reply for each in said], note)
            self._show(json, result, result_in_words(result))
            return
        dialogue = Dialogue(
            seed=options["seed"], agent=options["agent"], toolset=call.toolset, language=language
        )
        if not json:
            self.stdout.write(f"{call.card}\n\nSystem: {dialogue.greeting}")
        replies: list[str] = []
        for heard in recognise_files(audio, recogniser, None, language) if audio else _typed():
            before = len(dialogue.tool_calls)
            replies.append(dialogue.hear(heard).reply.text)
            turn = turn_as_json(top_text(heard), dialogue.tool_calls[before:], replies[-1])
            self._show(json, turn, turn_in_words(turn, bool(audio) or not sys.stdin.isatty()))
            if dialogue.is_over:
                break
        result = call.result(dialogue.tool_calls, replies, note)
        self._show(json, result, result_in_words(result))

    def _aloud(self, json: bool, exchanges: Iterator[Exchanged]) -> list[Exchanged]:
        shown = []
        for each in exchanges:
            shown.append(each)
            turn = turn_as_json(each.heard or "", each.uses, each.reply)
            if each.heard is not None:
                self._show(json, turn | {"reply_secs": each.reply_secs}, turn_in_words(turn, True))
            elif each.reply and not json:
                self.stdout.write(turn_in_words(turn, False))
        return shown

    def _show(self, json: bool, record: dict[str, Any], words: str) -> None:
        if json:
            self.print_json(record)
        else:
            self.stdout.write(words)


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
