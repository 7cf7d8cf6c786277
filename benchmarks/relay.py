"""Streamed calls that one web process relays and records, beside a Pipecat pass-through.

Every caller sends speech as a page does, at 48 kHz in frames of 40 ms, and gets it all back. For
Callroom that is by way of an agent which echoes it. Callers are added until one meets a gap,
or the server falls behind.
CALLROOM_PIPECAT is the python of Pipecat's environment. CALLROOM_MOST_CALLS cuts a run short.
"""

import asyncio
import gc
import os
import socket
import sys
import time
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import orjson
import psutil
import soxr

from benchmarks import services
from benchmarks.bare_sockets import BareSocket
from benchmarks.scratch_site import ScratchSite, scratch_site
from callroom.parts import catalogue
from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from trial_site.live.protocol import FRAME_HEADER
from trial_site.operations.rate_limits import NEW_PARTICIPANTS
from trial_site.rehearsal.phone import Phone
from trial_site.rehearsal.synthetic_speech import room, speak
from trial_site.upkeep.home import OPEN_ENDED

_RATE, _FRAME_SECS, _GAP_SECS = 48_000, 0.04, 0.1
_FRAME_BYTES = 2 * round(_RATE * _FRAME_SECS)
_STEP_CALLS, _SETTLING_SECS, _HOLDING_SECS = 20, 3, 15
# A server that falls steadily behind leaves no long gap, but many short ones.
_KEEPING_UP = 0.99
# Each agent's bytes in a frame.
_AGENTS = {"media_stream": 320, "realtime": 1920}
Figures = dict[str, Any]


class Caller(BareSocket):
    def __init__(self, url: str, frames: list[bytes], cookies: str | None = None) -> None:
        """With cookies, it is a page of Callroom's."""
        place = urlsplit(url)
        own = {"Host": place.netloc, "Origin": f"http://{place.netloc}", "Cookie": cookies or ""}
        super().__init__(place.path, own)
        self.port, self._frames, self._is_page = int(place.port or 80), frames, cookies is not None
        self._sent = self._received = self._played = 0
        self.is_answered, self.heard_at = asyncio.Event(), time.perf_counter()
        # When each frame set out, until it has arrived.
        self.going_up, self.coming_down = deque[float](), deque[float]()
        self.up_secs, self.down_secs, self.longest_gap = list[float](), list[float](), 0.0

    def opened(self) -> None:
        if self._is_page:
            self.send(orjson.dumps({"type": "start", "sample_rate": _RATE}), is_text=True)
        else:
            self._speak(asyncio.get_running_loop().time())

    def receive(self, message: bytes, is_text: bool) -> None:
        if is_text:
            if orjson.loads(message)["type"] == "ready":
                self._speak(asyncio.get_running_loop().time())
            return
        now, before = time.perf_counter(), self._received
        self._received += len(message)
        self.longest_gap, self.heard_at = max(self.longest_gap, now - self.heard_at), now
        self.is_answered.set()
        for _ in range(self._received // _FRAME_BYTES - before // _FRAME_BYTES):
            self.down_secs.append(now - self.coming_down.popleft())

    def _speak(self, due: float) -> None:
        if not self.is_open:
            return
        frame, self._sent = self._frames[self._sent % len(self._frames)], self._sent + 1
        if self._is_page:
            size = min(_FRAME_BYTES, self._received - self._played)
            frame = FRAME_HEADER.pack(self._played // 2, 0, size // 2) + frame
            self._played += size
        (self.going_up if self._is_page else self.coming_down).append(time.perf_counter())
        self.send(frame)
        asyncio.get_running_loop().call_at(due + _FRAME_SECS, self._speak, due + _FRAME_SECS)


class Echo(BareSocket):
    """The agent of one caller. It gives back each frame, once it has the whole of it."""

    def __init__(self, caller: Caller, agent: str) -> None:
        super().__init__()
        self._caller, self._size, self._sound = caller, _AGENTS[agent], b""

    def receive(self, message: bytes, is_text: bool) -> None:
        event, caller = orjson.loads(message), self._caller
        self._sound += b64decode(event.get("audio") or event.get("media", {}).get("payload", ""))
        if len(self._sound) < self._size:
            return
        caller.up_secs.append(time.perf_counter() - caller.going_up.popleft())
        sound, self._sound = b64encode(self._sound).decode(), b""
        place = {"response_id": "1", "item_id": "1", "content_index": 0}
        delta = {"type": "response.output_audio.delta", "delta": sound, **place}
        media = {"event": "media", "media": {"payload": sound}}
        caller.coming_down.append(time.perf_counter())
        self.send(orjson.dumps(delta if "audio" in event else media), is_text=True)


def run(seed: int) -> Figures:
    voice, rng = catalogue.speech_models().voice(), np.random.default_rng(seed)
    speech = np.pad(speak(voice, "I would like a cheap place in the north."), 2 * SAMPLE_RATE)
    speech += room(len(speech) / SAMPLE_RATE, rng)
    pcm = to_pcm(soxr.resample(speech, SAMPLE_RATE, _RATE))
    frames = [pcm[end - _FRAME_BYTES : end] for end in range(_FRAME_BYTES, len(pcm), _FRAME_BYTES)]
    # A pause of this process would pass for a gap.
    gc.disable()
    results = {agent: _callroom(agent, frames) for agent in _AGENTS}
    results["pipecat"] = pipecat = _pipecat(frames)
    for agent in _AGENTS if pipecat.get("held") else ():
        results[agent]["times_pipecat"] = round(results[agent]["held"] / pipecat["held"], 2)
    return results


def _callroom(agent: str, frames: list[bytes]) -> Figures:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"ws://127.0.0.1:{listener.getsockname()[1]}/v1"
        # Admission control is set out of the way, as this is what its limit is taken from.
        environment = {"CALLROOM_MODEL_ECHO_URL": address, "CALLROOM_CORES": "100"}
        with scratch_site(None, environment, workers=1) as site:
            terms = OPEN_ENDED | {"consent": "All is recorded.", "contact": "nobody"}
            arms = [{"agent": {"name": agent, "endpoint": "echo"}}]
            site.create_study(name="relay", arms=arms, learners=1, call_minutes=30, **terms)
            return asyncio.run(_through_site(site, listener, agent, frames))


async def _through_site(
    site: ScratchSite, listener: socket.socket, agent: str, frames: list[bytes]
) -> Figures:
    callers: list[Caller] = []

    async def dial() -> Caller:
        phone = Phone(site.url, "relay")
        await asyncio.to_thread(phone.consent)
        await asyncio.to_thread(phone.ask_for_call)
        callers.append(Caller(f"{site.url}{phone.call_path}socket/", frames, phone.cookies))
        return callers[-1]

    # One is dialled at a time, so the agent that answers is the last caller's.
    await asyncio.get_running_loop().create_server(lambda: Echo(callers[-1], agent), sock=listener)
    return await _add_callers(dial, site.webs[0].process.pid)


def _pipecat(frames: list[bytes]) -> Figures:
    if not (python := os.environ.get("CALLROOM_PIPECAT")):
        return {"skipped": "Set CALLROOM_PIPECAT to a python with pipecat-ai[websocket], uvicorn."}
    port, script = services.free_port(), Path(__file__).with_name("pipecat_pass_through.py")

    def is_up() -> bool:
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    async def dial() -> Caller:
        return Caller(f"ws://127.0.0.1:{port}/", frames)

    with TemporaryDirectory() as folder:
        command = [python, "-P", str(script), str(port), str(_RATE)]
        with services.running(server := services.Service(command, is_up, Path(folder, "log"))):
            return asyncio.run(_add_callers(dial, server.process.pid))


async def _add_callers(dial: Callable[[], Awaitable[Caller]], pid: int) -> Figures:
    """A number of calls is held if one of two tries has no gap: no machine is wholly quiet."""
    most = int(os.environ.get("CALLROOM_MOST_CALLS", NEW_PARTICIPANTS.most))
    callers, held = list[Caller](), 0
    steps: Figures = {}
    while held == len(callers) < most:
        for _ in range(min(_STEP_CALLS, most - held)):
            callers.append(caller := await dial())
            await asyncio.get_running_loop().create_connection(
                lambda: callers[-1], "127.0.0.1", caller.port
            )
            await asyncio.wait_for(caller.is_answered.wait(), 120)
        for _ in range(2):
            steps[f"{len(callers)}_calls"] = step = await _hold(callers, psutil.Process(pid))
            print(f"{len(callers)} calls: {step}", file=sys.stderr)
            if (
                step["longest_gap_ms"] <= 1000 * _GAP_SECS
                and step["share_delivered"] >= _KEEPING_UP
            ):
                held = len(callers)
                break
    for caller in callers:
        caller.transport.abort()
    names = list(steps)
    return {"held": held, **{name: steps[name] for name in (names[0], *names[-2:])}}


async def _hold(callers: list[Caller], server: psutil.Process) -> Figures:
    await asyncio.sleep(_SETTLING_SECS)
    for caller in callers:
        caller.up_secs, caller.down_secs, caller.longest_gap = [], [], 0.0
    before, own_before = sum(server.cpu_times()[:2]), time.process_time()
    began = time.perf_counter()
    await asyncio.sleep(_HOLDING_SECS)
    now, used = time.perf_counter(), sum(server.cpu_times()[:2]) - before
    gap = max(max(each.longest_gap, now - each.heard_at) for each in callers)
    ups = [secs for each in callers for secs in each.up_secs]
    downs = [secs for each in callers for secs in each.down_secs]
    delays = {"to_agent": ups, "to_caller": downs} if ups else {"round_trip": downs}
    return {
        "longest_gap_ms": round(1000 * gap),
        "share_delivered": round(len(downs) * _FRAME_SECS / (now - began) / len(callers), 3),
        "processor_ms_a_call_second": round(1000 * used / (now - began) / len(callers), 2),
        "callers_share_of_a_core": round((time.process_time() - own_before) / _HOLDING_SECS, 2),
    } | {
        f"{way}_{name}_ms": round(1000 * float(np.percentile(secs or [np.nan], rank)), 1)
        for way, secs in delays.items()
        for name, rank in (("median", 50), ("p99", 99))
    }
