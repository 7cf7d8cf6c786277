"""A turn's recording, on its way into an export."""

import io
import json
import os
import wave
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.conf import settings

from dialogue.errors import InputError
from dialogue.speech.audio import SAMPLE_RATE
from trial_site.exports.folder import Folder
from trial_site.store.files import read_stored

RECORDINGS = "audio/metadata.jsonl"
_HEADER_BYTES = 44
# What `wave` raises for a header that is cut short or garbled.
_UNREADABLE = (wave.Error, EOFError, RuntimeError, ZeroDivisionError)


def length_secs(name: str) -> float:
    """By its size, since to open each would double an export's time. 0 if it is missing."""
    try:
        size = os.stat(f"{settings.MEDIA_ROOT}/{name}").st_size  # noqa: PTH116 (it is quicker)
    except OSError:
        return 0.0
    return max(0, size - _HEADER_BYTES) / (2 * SAMPLE_RATE)


def _is_whole(content: bytes) -> bool:
    with suppress(*_UNREADABLE), wave.open(io.BytesIO(content)) as wav:
        frames = wav.getnframes()
        return len(wav.readframes(frames)) == frames * wav.getsampwidth() * wav.getnchannels()
    return False


def whole_recording(name: str, call: dict[str, Any], to_erase_it: str) -> bytes:
    if not _is_whole(content := read_stored(name)):
        raise InputError(
            f"The recording {name} is cut short or damaged. Put it back from a backup, "
            f"{to_erase_it} of call {call['call'][:8]}, or export without recordings."
        )
    return content


def copy_recording(folder: Folder, call: dict[str, Any], turn: dict[str, Any], to: str) -> None:
    """The turn's `file_name` changes from its name in the storage to its name in the export."""
    folder.write(to, whole_recording(turn["file_name"], call, f"redact turn {turn['number']}"))
    turn["file_name"] = folder.name(to)


def with_audio_folder(calls: Iterable[dict[str, Any]], folder: Folder) -> Iterator[dict[str, Any]]:
    """`audio/` is a folder that Hugging Face's `audiofolder` loads."""
    with folder.text(RECORDINGS) as listing:
        for call in calls:
            for turn in (turn for turn in call["turns"] if turn["file_name"]):
                name = f"{call['call'][:2]}/{call['call']}-{turn['number']:02}.wav"
                copy_recording(folder, call, turn, f"audio/{name}")
                about = {"file_name": name, "call": call["call"], "turn": turn["number"]}
                about |= {"participant": call["participant"], "synthetic": call["bot"]}
                about |= {"heard": turn["heard"], "transcribed": turn["transcription"] is not None}
                print(
                    json.dumps(about | {"transcription": turn["transcription"] or ""}), file=listing
                )
            yield call
