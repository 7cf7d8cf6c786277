"""Serving the mock, or any other end of a socket, from a thread."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson
import soxr
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from dialogue.speech.models import AnyVoice
from trial_site.rehearsal.mock_voice.protocols import MediaStreamEnd, RealtimeEnd
from trial_site.rehearsal.mock_voice.talker import SENTENCES, Deed, Manners, Talker
from trial_site.rehearsal.synthetic_speech import speak


class MockAgent:
    """It speaks the Realtime protocol at a path that ends in /realtime, and Twilio's elsewhere."""

    def __init__(self, voice: AnyVoice, manners: Manners) -> None:
        self.manners = manners
        # For each call.
        self.deeds: list[list[Deed]] = []
        spoken = {text: speak(voice, text) for text in SENTENCES}
        self._speech = {
            rate: {
                text: to_pcm(soxr.resample(own, SAMPLE_RATE, rate)) for text, own in spoken.items()
            }
            for rate in (RealtimeEnd.sample_rate, MediaStreamEnd.sample_rate)
        }

    async def __call__(self, connection: ServerConnection) -> None:
        path = connection.request.path.partition("?")[0] if connection.request else ""
        end = RealtimeEnd(connection) if path.endswith("/realtime") else MediaStreamEnd(connection)
        talker = Talker(end, self.manners, self._speech[end.sample_rate])
        self.deeds.append(talker.deeds)
        with suppress(ConnectionClosed):
            async for message in connection:
                await end.take(orjson.loads(message), talker)
        talker.close()


@contextmanager
def serving(
    answer: Callable[[ServerConnection], Awaitable[None]], port: int = 0, **options: Any
) -> Iterator[str]:
    """Its address, on loopback."""
    loop, stop = asyncio.new_event_loop(), asyncio.Event()

    async def run() -> None:
        async with serve(answer, sock=listener, compression=None, close_timeout=1, **options):
            await stop.wait()

    with socket.create_server(("127.0.0.1", port), backlog=512) as listener:
        thread = threading.Thread(target=loop.run_until_complete, args=[run()], daemon=True)
        address = f"ws://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join(5)
