"""The usual Pipecat bot, with its default settings, for `benchmark beside_pipecat`.

It runs in Pipecat's own environment. Its calls share one Whisper and one Piper, where by default
each would load its own. With `--crowd`, Whisper has a worker on each core, to hold more callers.
"""

import os
import sys
from functools import cache, partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI, WebSocket
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import (
    Frame,
    InputAudioRawFrame,
    OutputAudioRawFrame,
    TranscriptionFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.piper import tts
from pipecat.services.whisper import stt
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner

PORT, ENDPOINT, WHISPER, PIPER = sys.argv[1:5]
THREADS = {"cpu_threads": 1, "num_workers": os.cpu_count()} if "--crowd" in sys.argv else {}
stt.WhisperModel = cache(partial(stt.WhisperModel, **THREADS))
tts.PiperVoice.load = cache(tts.PiperVoice.load)


class RawSound(FrameSerializer):
    async def serialize(self, frame: Frame) -> bytes | None:
        return frame.audio if isinstance(frame, OutputAudioRawFrame) else None

    async def deserialize(self, data: bytes) -> Frame:
        return InputAudioRawFrame(data, 16_000, 1)


class TellWords(FrameProcessor):
    def __init__(self, socket: WebSocket) -> None:
        super().__init__()
        self._socket = socket

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        await self.push_frame(frame, direction)
        if isinstance(frame, TranscriptionFrame):
            await self._socket.send_text(frame.text)


async def call(socket: WebSocket) -> None:
    await socket.accept()
    both_ways = {"audio_in_enabled": True, "audio_out_enabled": True, "serializer": RawSound()}
    transport = FastAPIWebsocketTransport(socket, FastAPIWebsocketParams(**both_ways))
    listening = LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    caller, system = LLMContextAggregatorPair(LLMContext(), user_params=listening)
    voice = tts.PiperTTSService.Settings(voice="voice")
    stages = [
        transport.input(),
        stt.WhisperSTTService(settings=stt.WhisperSTTService.Settings(model=WHISPER)),
        TellWords(socket),
        caller,
        OpenAILLMService(api_key="unused", base_url=ENDPOINT),
        tts.PiperTTSService(download_dir=Path(PIPER), settings=voice),
        transport.output(),
        system,
    ]
    worker = PipelineWorker(Pipeline(stages))

    @worker.event_handler("on_pipeline_started")
    async def say_ready(*_: object) -> None:
        await socket.send_text("")

    @transport.event_handler("on_client_disconnected")
    async def end(*_: object) -> None:
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


logger.remove()
logger.add(sys.stderr, level="WARNING")
app = FastAPI()
app.add_api_websocket_route("/", call)
uvicorn.run(app, port=int(PORT), log_level="warning", timeout_graceful_shutdown=1)
