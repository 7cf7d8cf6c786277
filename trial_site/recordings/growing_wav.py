"""A stereo WAV file that can be played after every write, so that a kill spoils nothing."""

import os
import struct
from pathlib import Path

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_RATE_AT, _FRAME_BYTES = 24, 4


class GrowingWav:
    """It keeps the file open. So once that is deleted, no write can bring it back."""

    def __init__(self, path: Path, sample_rate: int) -> None:
        """A file that has been begun keeps its own rate."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        stored_rate = int.from_bytes(os.pread(self._file, 4, _RATE_AT), "little")
        self.sample_rate = stored_rate or sample_rate
        self._next_frame = self._frames()

    @property
    def secs(self) -> float:
        """Where the next write goes."""
        return self._next_frame / self.sample_rate

    def skip_to(self, secs: float) -> None:
        """What is passed over is silence. It never goes back."""
        self._next_frame = max(self._next_frame, round(secs * self.sample_rate))

    def write(self, frames: bytes) -> None:
        """Pairs of 16-bit samples."""
        offset = _HEADER.size + self._next_frame * _FRAME_BYTES
        self._next_frame += len(frames) // _FRAME_BYTES
        while frames:
            written = os.pwrite(self._file, frames, offset)
            frames, offset = frames[written:], offset + written
        size, rate = self._frames() * _FRAME_BYTES, self.sample_rate
        pcm_format = (b"fmt ", 16, 1, 2, rate, rate * _FRAME_BYTES, _FRAME_BYTES, 16)
        header = _HEADER.pack(b"RIFF", size + _HEADER.size - 8, b"WAVE", *pcm_format, b"data", size)
        os.pwrite(self._file, header, 0)

    def close(self) -> None:
        try:
            os.fsync(self._file)
        finally:
            os.close(self._file)

    def _frames(self) -> int:
        return max(0, os.fstat(self._file).st_size - _HEADER.size) // _FRAME_BYTES
