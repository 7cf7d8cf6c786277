"""Voicing replies, and following how much of each the caller has had."""

import math
import time
from collections.abc import Iterator
from typing import Protocol

from dialogue.responder import Audio, ReadOut, Speaking
from dialogue.speech.audio import from_pcm, resample
from dialogue.speech.floor import Floor
from dialogue.speech.voice import pieces
from dialogue.turn_taking.playback import Playback


class VoicePart(Protocol):
    def wav(self, text: str, slow: bool, /) -> bytes: ...


class Speaker:
    def __init__(self, voice: VoicePart | None, is_aloud: bool, floor: Floor | None) -> None:
        """Without a voice, the browser reads aloud. `floor` is told what may echo."""
        self.voice, self._is_aloud, self._floor = voice, is_aloud, floor
        self.playback, self._is_slow = Playback(0, None), False

    def prepare(self, piece: str, is_slow: bool) -> None:
        """The voice keeps it for when it is said."""
        if self.voice:
            self.voice.wav(piece, is_slow)

    def begin(self, is_slow: bool, played_before: float | None) -> Speaking:
        number = self.playback.number + 1
        self.playback = Playback(number, played_before if self._is_aloud else None)
        self._is_slow = is_slow
        return Speaking(number, is_slow, bool(self._floor and self._floor.is_interruptible))

    def say(self, speech: str, parts: list[str] | None = None) -> Iterator[Audio | ReadOut]:
        if self._is_aloud and not self.voice:
            yield ReadOut(speech)
        for piece in parts or pieces(speech):
            if not self.voice:
                self.playback.add_read_out(piece, self._is_slow)
                continue
            audio = Audio.from_wav(self.voice.wav(piece, self._is_slow))
            self.playback.add(piece, audio.secs)
            if self._floor:
                self._floor.add_reply(resample(from_pcm(audio.pcm), audio.sample_rate))
            yield audio

    def secs_played(self) -> float:
        """Where the page does not say, the microphone's clock does, or ours."""
        by_microphone = self._floor.reply_secs if self._floor else None
        if by_microphone is not None and self.playback.is_followed:
            return by_microphone
        return time.monotonic() - self.playback.begun_at

    def end(self, secs: float) -> tuple[float, int] | None:
        """The share and the characters that were played, if the record should have them."""
        playback, was_over = self.playback, self.playback.is_over
        if self._floor and not was_over:
            self._floor.end_reply(stopped=secs < math.inf)
        playback.is_over = True
        if playback.played_before is None:
            return None
        share, characters = playback.reach(secs)
        # The record takes a reply as played, unless it was cut: just now, or before a resume.
        is_news = share < 1 or was_over or playback.number == 1
        return (share, characters) if is_news and share >= playback.played_before else None
