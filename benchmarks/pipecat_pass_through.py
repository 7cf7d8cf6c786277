"""Pipecat's transport with nothing between its input and its output, for `benchmark relay`.

It runs in Pipecat's own environment, and is given a port and a sample rate.
"""

import sys

import uvicorn
from fastapi import FastAPI, WebSocket
from loguru import logger
from pipecat.frames.frames import Frame, InputAudioRawFrame, OutputAudioRawFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner

PORT, SAMPLE_RATE = map(int, sys.argv[1:])


class RawSound(FrameSerializer):
    async def serialize(self, frame: Frame) -> bytes | None:
        return frame.audio if isinstance(frame, OutputAudioRawFrame) else None

    async def deserialize(self, data: bytes) -> Frame:
        return InputAudioRawFrame(data, SAMPLE_RATE, 1)


class PassThrough(FrameProcessor):
    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, InputAudioRawFrame):
            frame = OutputAudioRawFrame(frame.audio, SAMPLE_RATE, 1)
        await self.push_frame(frame, direction)


async def call(socket: WebSocket) -> None:
    await socket.accept()
    both_ways = {"audio_in_enabled": True, "audio_out_enabled": True, "serializer": RawSound()}
    transport = FastAPIWebsocketTransport(socket, FastAPIWebsocketParams(**both_ways))
    worker = PipelineWorker(
        Pipeline([transport.input(), PassThrough(), transport.output()]),
        params=PipelineParams(audio_in_sample_rate=SAMPLE_RATE, audio_out_sample_rate=SAMPLE_RATE),
        idle_timeout_secs=None,
        enable_rtvi=False,
        enable_turn_tracking=False,
    )
    transport.add_event_handler("on_client_disconnected", lambda *_: worker.stop_when_done())
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


logger.remove()
app = FastAPI()
app.add_api_websocket_route("/", call)
uvicorn.run(app, port=PORT, log_level="warning", timeout_graceful_shutdown=1)
