"""Writing both sides of a call to disk as it goes on. The event loop only queues the sound."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import soxr
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from trial_site.calls.models import Call
from trial_site.celery import wake
from trial_site.recordings.growing_wav import GrowingWav
from trial_site.recordings.models import Recording
from trial_site.store.database import OUTAGES
from trial_site.studies.models import Participant

_LOG = logging.getLogger(__name__)
_WRITE_EVERY_SECS = 1.0
_HIGHEST_RATE = 24_000
# While the disk or the database is away, a call keeps no more than this in memory.
_MOST_WAITING_SECS = 30.0
# Apart, so that one call's wait for the database holds up no other's sound.
_WRITING = ThreadPoolExecutor(2, thread_name_prefix="recorder")
_WITH_DATABASE = ThreadPoolExecutor(4, thread_name_prefix="recorder-rows")
# The caller's sound, the system's, and their rate.
_Piece = tuple[bytes, bytes, int]


class Recorder:
    """One for each socket. That of a resumed call goes on in the same file."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._waiting = deque[_Piece]()
        # The first piece is written at once, so that the row is there when the call ends.
        self._secs_since_write = _WRITE_EVERY_SECS
        self._writing: Future[None] | None = None
        self._file: GrowingWav | None = None
        self._resampling: tuple[int, soxr.ResampleStream] | None = None
        # As the row had them when this began to write. A later socket adds one.
        self._gaps: list[list[float]] | None = None
        self._is_over = False

    def add(self, caller_pcm: bytes, system_pcm: bytes, sample_rate: int) -> None:
        """The same stretch of time on each side, as 16-bit samples."""
        if len(caller_pcm) != len(system_pcm) or len(caller_pcm) % 2:
            raise ValueError("The two sides of a recording need the same number of samples.")
        if self._is_over or not caller_pcm:
            return
        self._waiting.append((caller_pcm, system_pcm, sample_rate))
        self._secs_since_write += len(caller_pcm) / 2 / sample_rate
        is_due = self._secs_since_write >= _WRITE_EVERY_SECS
        if is_due and (not self._writing or self._writing.done()):
            self._secs_since_write = 0.0
            self._writing = (_WRITING if self._file else _WITH_DATABASE).submit(self._write)

    async def close(self) -> None:
        """It raises nothing, and finishes even if it is cancelled."""
        was_over, self._is_over = self._is_over, True
        if self._writing and not was_over:
            await asyncio.shield(asyncio.wrap_future(_WITH_DATABASE.submit(self._finish)))

    def _write(self) -> None:
        with self._or_leave_gap():
            if self._waiting and not self._file:
                self._open()
            pieces = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if self._file:
                for rate, alike in groupby(pieces, itemgetter(2)):
                    self._file.write(self._frames(list(alike), rate, self._file.sample_rate))

    def _open(self) -> None:
        """Under the participant's lock, so that no erasure comes between the row and the file."""
        call = self._call
        with _own_connection(), transaction.atomic():
            staying = Participant.objects.filter(pk=call.participant_id, withdrawn_at=None)
            participant = staying.select_for_update().first()
            # Only such a study's consent says that whole calls are recorded.
            if not (participant and participant.study.plan.streams):
                self._is_over = True
                return
            began_at = timezone.now() - timedelta(seconds=self._waiting_secs())
            name = f"{call.audio_folder(participant.study_id)}/both.wav"
            row, is_new = Recording.objects.get_or_create(
                call_id=call.pk, defaults={"audio": name, "created_at": began_at}
            )
            if not row.audio or row.attempts:
                self._is_over = True
                return
            rate = min(self._waiting[0][2], _HIGHEST_RATE)
            self._file = file = GrowingWav(Path(default_storage.path(row.audio)), rate)
            # Its header, so that no row names a file that cannot be read.
            file.write(b"")
            if not is_new:
                stopped_secs = file.secs
                file.skip_to((began_at - row.created_at).total_seconds())
                row.gaps, row.due_at = [*row.gaps, [stopped_secs, file.secs]], None
                row.save(update_fields=["gaps", "due_at"])
        self._gaps = row.gaps

    def _frames(self, pieces: list[_Piece], rate: int, file_rate: int) -> bytes:
        callers, systems, _ = zip(*pieces, strict=True)
        frames = np.stack([np.frombuffer(b"".join(side), "<i2") for side in (callers, systems)], 1)
        if rate == file_rate:
            return frames.tobytes()
        if not self._resampling or self._resampling[0] != rate:
            self._resampling = rate, soxr.ResampleStream(rate, file_rate, 2, "int16")
        return bytes(self._resampling[1].resample_chunk(frames).tobytes())

    def _finish(self) -> None:
        if self._writing:
            self._writing.result()
        self._write()
        with self._or_leave_gap(), _own_connection():
            self._close_file()
            if self._gaps is not None:
                own = Recording.objects.filter(pk=self._call.pk, gaps=self._gaps, due_at=None)
                own.update(due_at=timezone.now())
                wake("transcribe_recordings")

    @contextmanager
    def _or_leave_gap(self) -> Iterator[None]:
        """The call matters more than its recording. The next write begins as after a resume."""
        try:
            yield
        except Exception as error:
            is_ours = not isinstance(error, (OSError, *OUTAGES))
            _LOG.warning("Call %s is not recorded: %s", self._call.pk, error, exc_info=is_ours)
            with suppress(OSError):
                self._close_file()
            if self._waiting_secs() > _MOST_WAITING_SECS:
                self._waiting.clear()

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _waiting_secs(self) -> float:
        return sum(len(pcm) / 2 / rate for pcm, _, rate in self._waiting.copy())


@contextmanager
def _own_connection() -> Iterator[None]:
    try:
        yield
    finally:
        connection.close()
