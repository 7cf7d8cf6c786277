"""What was said in a call, and its sound, in one form for every arm."""

import io
import re
from dataclasses import dataclass

import soundfile
from django.db.models import Prefetch, QuerySet

from dialogue.speech.audio import resample, to_wav
from trial_site.calls.models import Call, Turn
from trial_site.privacy.fields import REDACTED
from trial_site.recordings.models import Recording
from trial_site.store.files import read_stored

# Among a call's sounds, which otherwise go by their turn's number.
WHOLE_CALL = 0
_STOPS = re.compile(r"[.,;:!?…\"“”]+(?=\s|$)|(?<!\S)[\"“]")


@dataclass(frozen=True)
class Line:
    by_caller: bool
    text: str
    # The turn whose recording goes with it.
    sound: int | None = None
    interrupted: bool = False


def with_speech(calls: QuerySet[Call]) -> QuerySet[Call]:
    """With all that `lines_of` reads, for many calls at once."""
    words = ("heard", "transcription", "redacted", "reply", "reply_played")
    turns = Turn.objects.only("call", "number", "audio", *words)
    return calls.select_related("recording", "task").prefetch_related(Prefetch("turns", turns))


def lines_of(call: Call, streams: bool) -> list[Line]:
    """In a study that `streams`, a voice agent has no written words, so no arm's are shown."""
    recording: Recording | None = getattr(call, "recording", None)
    stretches = recording.transcript() if recording else []
    if stretches and all(each["text"] is not None for each in stretches):
        heard = (Line(e["speaker"] == "caller", _plain(str(e["text"]))) for e in stretches)
        return [each for each in heard if each.text]
    written = _plain if streams else str
    lines = [Line(False, written(call.greeting), None, call.greeting_played is not None)]
    for turn in call.turns.all():
        said = turn.said if turn.transcription is None else turn.transcription
        sound = turn.number if turn.audio and not streams else None
        lines.append(Line(True, REDACTED if turn.redacted else _plain(said), sound))
        lines.append(Line(False, written(turn.reply), None, turn.reply_played is not None))
    return [each for each in lines if each.text or each.sound]


def _plain(text: str) -> str:
    """One arm's recogniser may write capitals and stops, where another's writes none."""
    return " ".join(_STOPS.sub("", text).lower().split())


def has_whole_sound(call: Call) -> bool:
    return Recording.objects.filter(call=call).exclude(audio="").exists()


def sound_of(call: Call, number: int) -> bytes:
    """A WAV file that is written afresh, since a stored one's rate may tell the arm."""
    rows = Recording.objects.filter(call=call)
    own = rows if number == WHOLE_CALL or rows.exists() else call.turns.filter(number=number)
    if not (name := own.values_list("audio", flat=True).first()):
        raise FileNotFoundError
    samples, rate = soundfile.read(io.BytesIO(read_stored(name)), dtype="float32", always_2d=True)
    return to_wav(resample(samples.sum(axis=1), rate))
