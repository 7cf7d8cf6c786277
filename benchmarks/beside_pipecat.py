"""Callroom beside a Pipecat bot: the same real clips, Whisper and Piper, and an instant reply.

Both ask one mock language model, which never says the same thing twice. Callroom is the site that
`./run` starts. CALLROOM_PIPECAT is the python of Pipecat's environment.
"""

import asyncio
import os
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, permutations, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from benchmarks import services
from benchmarks.clip_callers import CallroomCaller, ClipCaller, Exchange, PipecatCaller
from benchmarks.growth import memory_mb
from benchmarks.real_turns import Clip, real_clips
from benchmarks.recognition import recordings
from benchmarks.scratch_site import ScratchSite, scratch_site
from callroom.parts import catalogue
from dialogue.errors import InputError
from dialogue.speech.models import WHISPERS
from dialogue.speech.word_errors import word_error_rate
from trial_site.live.capacity import calls_admitted
from trial_site.rehearsal.mock_endpoint import mock_endpoint
from trial_site.rehearsal.phone import Phone
from trial_site.upkeep.home import OPEN_ENDED

_PACE_SECS, _SLOWEST_SECS, _TURNS_IN_A_CROWD = 8.0, 1.5, 5
_FIRST_PIPECAT_CROWD = 3
_REPLIES = (
    "{name} is a good place for {food} food on {street} Road.",
    "I found {name}, which serves {food} food on {street} Road.",
    "You could try {name} for {food} food on {street} Road.",
)
Figures = dict[str, Any]


@dataclass(frozen=True)
class Side:
    name: str
    dial: Callable[[], Awaitable[ClipCaller]]
    pid: int

    @property
    def processor_secs(self) -> float:
        own = psutil.Process(self.pid)
        return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True)))


def run(seed: int) -> Figures:
    if not (python := os.environ.get("CALLROOM_PIPECAT")):
        raise InputError(
            "Set CALLROOM_PIPECAT to a python with pipecat-ai[whisper,piper,websocket] and uvicorn."
        )
    clips, texts = real_clips(held_out=True), {each.file: each.text for each in recordings()}
    fluent = [each for each in clips if each.kind in ("orders", "requests")]
    read = [each for each in clips if each.kind in ("accents", "requests")]
    replies = new_replies(Random(seed))
    with mock_endpoint(lambda request: [next(replies)]) as endpoint:
        with pipecat_bot(python, endpoint.url) as side:
            theirs = alone(side, fluent)
        with pipecat_bot(python, endpoint.url, "--crowd") as side:
            theirs |= word_errors(side, read, texts, callers=_FIRST_PIPECAT_CROWD)
            theirs |= most_held(side, fluent, _FIRST_PIPECAT_CROWD, step=1, most=None)
        with callroom_site(endpoint.url) as (site, side, early_side):
            ours, admitted = alone(side, fluent), int(calls_admitted("whisper"))
            ours |= word_errors(side, read, texts, callers=len(read) // 3)
            ours |= most_held(side, fluent, admitted, step=3, most=admitted)
            ours["server_mb"] = _told(side, **memory_mb(site))
            early = alone(early_side, fluent)
    ratios = {key: theirs[key] / ours[key] for key in ("median_ms", "p90_ms", "processor_ms")}
    ratios["held"] = ours["held"] / max(1, theirs["held"])
    return {
        "pipecat": theirs,
        "callroom": ours,
        "callroom_if_speculative": early,
        "times_better": {key.removesuffix("_ms"): round(each, 2) for key, each in ratios.items()},
    }


def new_replies(rng: Random) -> Iterator[str]:
    """Each begins with a new name and ends in a new way, so no piece can come from a cache."""
    rows = catalogue.find_domain(catalogue.DEFAULT_DOMAIN).entities
    words = {word.title() for row in rows for word in row["name"].split()}
    usable = sorted(word for word in words if word.isalpha() and 4 <= len(word) <= 7)
    names = [f"The {first} {second}" for first, second in permutations(usable, 2)]
    ends = list(product(sorted({row["food"] for row in rows if row.get("food")}), usable))
    drawn = zip(cycle(_REPLIES), rng.sample(names, len(ends)), rng.sample(ends, len(ends)))
    return iter([form.format(name=name, food=end[0], street=end[1]) for form, name, end in drawn])


@contextmanager
def pipecat_bot(python: str, endpoint: str, *flags: str) -> Iterator[Side]:
    port, models = services.free_port(), catalogue.speech_models()
    folders = (str(models.root / name) for name in (next(iter(WHISPERS)), "piper"))
    script = str(Path(__file__).with_name("pipecat_bot.py"))
    command = [python, "-P", script, str(port), endpoint, *folders, *flags]
    # Callroom's own caps on threads are none of Pipecat's defaults.
    environment = {name: each for name, each in os.environ.items() if "_THREADS" not in name}

    def is_up() -> bool:
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    async def dial() -> ClipCaller:
        await (caller := PipecatCaller(f"ws://127.0.0.1:{port}/")).dial()
        return caller

    with TemporaryDirectory() as folder:
        server = services.Service(command, is_up, Path(folder, "log"), env=environment)
        with services.running(server):
            yield Side("Pipecat", dial, server.process.pid)


@contextmanager
def callroom_site(endpoint: str) -> Iterator[tuple[ScratchSite, Side, Side]]:
    """With an agent as it is by default, and with one that is asked as soon as a caller pauses."""

    def side(study: str, **options: bool) -> Side:
        agent = {"name": "language_model", "endpoint": "mock", **options}
        plan = {"learners": 1, "recogniser": "whisper", **OPEN_ENDED}
        site.create_study(name=study, arms=[{"agent": agent}], **plan)

        async def dial() -> ClipCaller:
            await asyncio.to_thread((phone := Phone(site.url, study)).ask_for_call)
            caller = CallroomCaller(f"{site.url}{phone.call_path}socket/", phone.cookies)
            await caller.dial()
            return caller

        return Side(f"Callroom, {study}", dial, site.webs[0].process.pid)

    with scratch_site(environment={"CALLROOM_MODEL_MOCK_URL": endpoint}) as site:
        yield site, side("usual"), side("speculative", speculative=True)


def alone(side: Side, clips: Sequence[Clip]) -> Figures:
    """Two callers take turns, which halves the run. One speaks once the other has their reply."""
    asyncio.run(_converse(side, [clips[:1]]))
    exchanges, processor_secs = asyncio.run(_converse(side, [clips[::2], clips[1::2]], at_once=1))
    waits = [each.wait_secs for each in exchanges if not each.is_cut_short]
    median, slow = np.percentile(waits, [50, 90])
    return _told(
        side,
        turns=len(exchanges),
        median_ms=round(1000 * median),
        p90_ms=round(1000 * slow),
        cut_short=len(exchanges) - len(waits),
        processor_ms=round(1000 * processor_secs / len(exchanges)),
    )


def word_errors(side: Side, clips: Sequence[Clip], texts: dict[str, str], callers: int) -> Figures:
    """On the clips that have a transcript. Most are by learners of English, who pause often."""
    exchanges, _ = asyncio.run(_converse(side, [clips[n::callers] for n in range(callers)]))
    pairs = [(texts[each.clip.name], " ".join(each.words.values())) for each in exchanges]
    return _told(
        side,
        read_clips=len(pairs),
        read_cut_short=sum(each.is_cut_short for each in exchanges),
        word_error_rate=round(word_error_rate(pairs), 3),
    )


def most_held(
    side: Side, clips: Sequence[Clip], first: int, step: int, most: int | None
) -> Figures:
    """Callers are added until replies are too slow, or taken away until they are not."""
    callers, holds, crowds = first, dict[int, bool](), {}
    while 0 < callers <= (most or callers) and len(set(holds.values())) < 2:
        crowds[f"{callers}_callers"] = figures = crowd(side, clips, callers)
        holds[callers] = figures["p95_ms"] < 1000 * _SLOWEST_SECS
        callers += step if holds[callers] else -step
    return {"held": max((count for count in holds if holds[count]), default=0), **crowds}


def crowd(side: Side, clips: Sequence[Clip], callers: int) -> Figures:
    """A reply that stalls after its first sound counts as that much later."""
    every = cycle(clips)
    scripts = [[next(every) for _ in range(_TURNS_IN_A_CROWD)] for _ in range(callers)]
    exchanges, processor_secs = asyncio.run(_converse(side, scripts))
    waits = [each.wait_secs + each.stall_secs for each in exchanges if not each.is_cut_short]
    median, slow = np.percentile(waits, [50, 95])
    return _told(
        side,
        callers=callers,
        median_ms=round(1000 * median),
        p95_ms=round(1000 * slow),
        cut_short=len(exchanges) - len(waits),
        processor_ms=round(1000 * processor_secs / len(exchanges)),
    )


def _told(side: Side, **figures: float) -> Figures:
    print(f"{side.name}: {figures}", file=sys.stderr)
    return figures


async def _converse(
    side: Side, scripts: Sequence[Sequence[Clip]], at_once: int | None = None
) -> tuple[list[Exchange], float]:
    """Each caller begins at a random moment. Returns the server's processor time too."""
    exchanges, rng = list[Exchange](), Random(len(scripts))
    speaking = asyncio.Semaphore(at_once or len(scripts))

    async def talk(caller: ClipCaller, clips: Sequence[Clip]) -> None:
        due = time.perf_counter() + (
            0 if at_once or len(scripts) == 1 else rng.random() * _PACE_SECS
        )
        for clip in clips:
            await asyncio.sleep(due - time.perf_counter())
            async with speaking:
                due = time.perf_counter() + _PACE_SECS
                exchanges.append(await caller.say(clip))
            await caller.hear_out()
        caller.hang_up()

    async def greeted() -> ClipCaller:
        async with dialling:
            caller = await side.dial()
        await caller.hear_out()
        return caller

    dialling = asyncio.Lock()
    callers = await asyncio.gather(*(greeted() for _ in scripts))
    before = side.processor_secs
    await asyncio.gather(*map(talk, callers, scripts))
    processor_secs = side.processor_secs - before
    # For the last call to end.
    await asyncio.sleep(1)
    return exchanges, processor_secs
