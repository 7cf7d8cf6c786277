"""Recordings as the turns of a call to an agent that hears for itself, for `chat`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from callroom.lab.recordings import find_recogniser
from callroom.lab.streaming_caller import Answer
from callroom.lab.voice_call import voice_call
from callroom.lab.workbench import assembler_for
from callroom.parts.assembling import AGENT_LIMIT_SECS
from callroom.parts.registry import Choice, Written, hears_for_itself
from dialogue.domains.domain import Domain
from dialogue.errors import InputError, PartFailure
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.generation import greeting
from dialogue.speech.audio import read_audio
from dialogue.speech.recogniser import Recogniser
from dialogue.two_channels.timeline import timeline_of
from dialogue.worlds.mcp_server import ServedLog
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import Tools, Toolset, ToolUse

# An agent that has not spoken by then waits for the caller.
GREETING_SECS = 5.0


class Exchanged(NamedTuple):
    # What our recogniser heard in the recording. None for the agent's greeting.
    heard: str | None
    uses: Sequence[ToolUse]
    reply: str
    # From the recording's end to the first sound of the reply.
    reply_secs: float | None = None


def is_voice_agent(written: Written | None) -> bool:
    return bool(written and hears_for_itself(Choice.of(written).name))


def chat_aloud(
    agent: Written,
    task: Domain | Toolset,
    paths: Sequence[Path] | None,
    recogniser_name: str | None,
    language: Language = ENGLISH,
) -> Iterator[Exchanged]:
    """In real time. With a domain, whatever follows the end of a call begins a new one."""
    if not paths:
        raise InputError("This agent hears for itself, so give it recordings with --audio.")
    domain, toolset = (task, SearchTool(task)) if isinstance(task, Domain) else (None, task)
    assembler, recogniser = (
        assembler_for(domain),
        find_recogniser(recogniser_name, domain, language),
    )
    choice = assembler.pinned("agent", Choice.of(agent))
    opening = greeting(domain).text if domain else language.phrases.greeting
    # All are heard first, so that a bad file is named early and the agent is not kept waiting.
    recordings = [read_audio(path) for path in paths]
    left = [(samples, words_in(samples, recogniser)) for samples in recordings]
    while left:
        responder, tools = assembler.make("agent", choice), Tools(toolset, ServedLog())
        getattr(responder, "warm_up", lambda: None)()
        with voice_call(responder, opening, tools, language=language) as (caller, _):
            greeted, told = words_of(caller.listen(GREETING_SECS), recogniser), len(tools.used())
            yield Exchanged(None, tools.used()[:told], greeted)
            while left and not caller.is_over:
                samples, heard = left.pop(0)
                caller.say(samples)
                answer = caller.listen(AGENT_LIMIT_SECS)
                if heard and not (answer.pcm or caller.is_over):
                    raise PartFailure(f"The agent made no sound for {AGENT_LIMIT_SECS:g} s.")
                uses, secs = tools.used()[told:], answer.delay_secs and round(answer.delay_secs, 2)
                told += len(uses)
                yield Exchanged(heard, uses, words_of(answer, recogniser), secs)
        left = left if domain else []


def words_of(answer: Answer, recogniser: Recogniser) -> str:
    """What the agent says that it said, or else what our recogniser hears."""
    return " ".join(answer.words) or words_in(answer.samples, recogniser)


def words_in(samples: np.ndarray, recogniser: Recogniser) -> str:
    if not len(samples):
        return ""
    stretches = timeline_of(samples, np.zeros_like(samples), recogniser).stretches
    return " ".join(each.text for each in stretches if each.text)
