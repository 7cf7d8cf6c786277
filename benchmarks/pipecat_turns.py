"""Pipecat's default end of turn: Silero's detector, and Smart Turn at each of its pauses."""

import asyncio
import time
from collections.abc import Sequence
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from loguru import logger
from pipecat.audio.turn.base_turn_analyzer import EndOfTurnState
from pipecat.audio.turn.smart_turn import base_smart_turn
from pipecat.audio.turn.smart_turn.local_smart_turn_v3 import LocalSmartTurnAnalyzerV3
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADState

from callroom.lab.recordings import SILENCE_SECS
from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from dialogue.speech.detector import FRAME_SECS, frames_of


def turn_ends(recordings: Sequence[np.ndarray]) -> list[list[float]]:
    """In seconds of audio. A pipeline would also wait for its recogniser, as a call does."""
    logger.disable("pipecat")
    return [asyncio.run(_turn_ends(samples)) for samples in recordings]


async def _turn_ends(samples: np.ndarray) -> list[float]:
    detector, analyser = SileroVADAnalyzer(), LocalSmartTurnAnalyzerV3()
    detector.set_sample_rate(SAMPLE_RATE)
    analyser.set_sample_rate(SAMPLE_RATE)
    analyser.update_vad_start_secs(detector.params.start_secs)
    ends, secs, speaking = [], 0.0, False
    # It picks its audio by the clock, and here the audio comes faster than that.
    clock = SimpleNamespace(monotonic=lambda: secs, perf_counter=time.perf_counter)
    with patch.object(base_smart_turn, "time", clock):
        for frame in frames_of(np.pad(samples, (0, SILENCE_SECS * SAMPLE_RATE))):
            secs, pcm, spoke = secs + FRAME_SECS, to_pcm(frame), speaking
            voice = await detector.analyze_audio(pcm)
            speaking = voice in (VADState.SPEAKING, VADState.STOPPING)
            state = analyser.append_audio(pcm, speaking)
            if spoke and not speaking:
                state, _ = await analyser.analyze_end_of_turn()
            if state == EndOfTurnState.COMPLETE:
                ends.append(secs)
    return ends
