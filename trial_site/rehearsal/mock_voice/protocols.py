"""The mock's end of the two protocols."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import orjson
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from dialogue.agents.voice.realtime_session import HANG_UP, SAMPLE_RATE
from dialogue.speech.conversion import TELEPHONE_RATE, from_mu_law, to_mu_law
from trial_site.rehearsal.mock_voice.talker import Talker

Message = dict[str, Any]
_PIECE_SECS = 0.2


class _End:
    sample_rate: int

    def __init__(self, socket: ServerConnection) -> None:
        self._socket, self._numbers = socket, count(1)

    async def _send(self, message: Message) -> None:
        with suppress(ConnectionClosed):
            await self._socket.send(orjson.dumps(message), text=True)

    def _pieces(self, pcm: bytes) -> Iterator[bytes]:
        size = 2 * round(_PIECE_SECS * self.sample_rate)
        return (pcm[start : start + size] for start in range(0, len(pcm), size))


class RealtimeEnd(_End):
    sample_rate = SAMPLE_RATE

    async def take(self, message: Message, talker: Talker) -> None:
        match message["type"]:
            case "input_audio_buffer.append":
                talker.hear(b64decode(message["audio"]))
            case "session.update":
                await self._tell("session.updated", session=message["session"])
            case "response.create":
                talker.greet()

    async def notice_caller(self) -> None:
        await self._tell("input_audio_buffer.speech_started", audio_start_ms=0, item_id="caller")

    stop = notice_caller

    async def say(self, text: str, pcm: bytes, is_last: bool) -> None:
        number = next(self._numbers)
        name, item = f"resp_{number}", f"item_{number}"
        place = {"response_id": name, "item_id": item, "output_index": 0, "content_index": 0}
        await self._tell("input_audio_buffer.speech_stopped", audio_end_ms=0, item_id="caller")
        await self._tell("response.created", response={"id": name})
        for piece in self._pieces(pcm):
            delta = b64encode(piece).decode()
            await self._tell("response.output_audio.delta", delta=delta, **place)
        await self._tell("response.output_audio_transcript.delta", delta=text, **place)
        call = {"type": "function_call", "call_id": "1", "name": HANG_UP["name"], "arguments": "{}"}
        done = {"id": name, "status": "completed", "output": [call] * is_last}
        usage = {"input_tokens": 100, "output_tokens": 50}
        await self._tell("response.done", response=done | {"usage": usage})

    async def _tell(self, kind: str, **content: object) -> None:
        await self._send({"type": kind, "event_id": f"event_{next(self._numbers)}", **content})


class MediaStreamEnd(_End):
    sample_rate = TELEPHONE_RATE

    async def take(self, message: Message, talker: Talker) -> None:
        match message["event"]:
            case "media":
                talker.hear(from_mu_law(b64decode(message["media"]["payload"])))
            case "start":
                self._stream_id = message["streamSid"]
                talker.greet()
            case "mark" if message["mark"]["name"] == "goodbye":
                await self._socket.close()

    async def notice_caller(self) -> None:
        """The protocol has no word for it."""

    async def stop(self) -> None:
        await self._tell("clear")

    async def say(self, text: str, pcm: bytes, is_last: bool) -> None:
        for piece in self._pieces(pcm):
            await self._tell("media", media={"payload": b64encode(to_mu_law(piece)).decode()})
        await self._tell("mark", mark={"name": "goodbye" if is_last else "said"})

    async def _tell(self, event: str, **content: object) -> None:
        await self._send({"event": event, "streamSid": self._stream_id, **content})
