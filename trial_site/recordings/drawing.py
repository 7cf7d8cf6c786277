"""A call's recording of both sides, as its page draws it."""

from typing import Any

from dialogue.two_channels.measures import events_in
from trial_site.recordings.models import Recording

_EVENTS = {
    "response": "Answered in {:.2f} s",
    "no_response": "Not answered",
    "cut_in": "The system cut in",
    "yield": "Yielded in {:.2f} s",
    "no_yield": "Did not yield",
    "talked_through": "Talked through",
    "stopped": "Stopped for a backchannel",
}
_FAULTS = ("no_response", "cut_in", "no_yield", "stopped")


def drawn(recording: Recording) -> dict[str, Any]:
    events = events_in(recording.timeline()) if recording.stretches else []
    return {
        "secs": recording.secs,
        "gaps": recording.gaps,
        "stretches": recording.transcript(),
        "events": [
            {"at_secs": each.at_secs, "text": _EVENTS[each.what].format(each.secs)}
            | {"is_fault": each.what in _FAULTS}
            for each in events
        ],
    }
