"""A voice agent's call gets its turns from the sound, as rows like those of any other call."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from dialogue.speech.audio import to_wav
from dialogue.two_channels.exchanges import Exchange, words_of
from dialogue.two_channels.spans import Span
from trial_site.calls.models import Call, Transcript
from trial_site.recordings.models import Recording

_MARGIN_SECS = 0.2


def store_turns(recording: Recording, exchanges: Sequence[Exchange], caller: np.ndarray) -> None:
    """Call it with the participant locked."""
    call, (greeting, *turns) = recording.call, exchanges

    def moment(secs: float) -> datetime:
        return recording.created_at + timedelta(seconds=secs)

    call.tool_calls.update(turn=0)
    for turn in turns:
        span, wait_secs = Span(turn.said[0].start, turn.said[-1].end), turn.reply_secs
        name = f"{call.audio_folder(call.participant.study_id)}/{turn.number:02}.wav"
        # A worker that was killed may have left it.
        default_storage.delete(name)
        said, reply = words_of(turn.said), words_of(turn.reply)
        call.turns.create(
            number=turn.number,
            created_at=moment(span.end + (wait_secs or 0)),
            typed=False,
            audio=default_storage.save(name, ContentFile(to_wav(span.of(caller, _MARGIN_SECS)))),
            heard=[{"text": said, "probability": 1.0}] if said else [],
            reply=reply,
            speech=reply,
            timings={} if wait_secs is None else {"reply": wait_secs},
        )
        call.tool_calls.filter(created_at__gte=moment(span.start)).update(turn=turn.number)
    Call.objects.filter(pk=call.pk).update(greeting=words_of(greeting.reply), turn_count=len(turns))
    Transcript.refresh(call)
