"""Turn-taking, by the definitions of τ-Voice (sierra-research/tau2-bench, interaction-metrics.md).

Its symbols are given beside the fields. It knows what its simulated caller meant by each sound.
Here that is told from the sound and its words.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from dialogue.two_channels.spans import Span
from dialogue.two_channels.timeline import Stretch, Timeline

# Raise it whenever this package could find differently in the same recording.
VERSION = 1
# A system that stops within so long has yielded to an interruption, or to a backchannel.
YIELD_WINDOW_SECS, BACKCHANNEL_WINDOW_SECS = 2.0, 1.0
# Speech that ends this near the end of the recording was cut off by it.
_CUT_OFF_SECS = 0.1

What = Literal[
    "response", "no_response", "cut_in", "yield", "no_yield", "talked_through", "stopped"
]


@dataclass(frozen=True)
class Event:
    what: What
    # Where a caller's turn ends, or where one side begins over the other.
    at_secs: float
    # Until the system began or stopped, for a response or a yield.
    secs: float | None = None


@dataclass(frozen=True)
class TurnTaking:
    # The caller's turns that ended with the system silent, and were followed by either side.
    chances_to_respond: int
    # Those that the system answered before the caller spoke again (R_R), and how soon (L_R).
    responses: int
    response_secs: float | None
    # How often the system began while the caller was speaking (I_A).
    cut_ins: int
    # How often the caller did so, how often the system then stopped (R_Y), and how soon (L_Y).
    interruptions: int
    yields: int
    yield_secs: float | None
    # S_BC.
    backchannels: int
    backchannels_talked_through: int


def measure(timeline: Timeline) -> TurnTaking:
    found = events_in(timeline)

    def count(*kinds: What) -> int:
        return sum(each.what in kinds for each in found)

    def mean_secs(kind: What) -> float | None:
        times = [each.secs for each in found if each.what == kind and each.secs is not None]
        return round(fmean(times), 4) if times else None

    return TurnTaking(
        chances_to_respond=count("response", "no_response"),
        responses=count("response"),
        response_secs=mean_secs("response"),
        cut_ins=count("cut_in"),
        interruptions=count("yield", "no_yield"),
        yields=count("yield"),
        yield_secs=mean_secs("yield"),
        backchannels=count("talked_through", "stopped"),
        backchannels_talked_through=count("talked_through"),
    )


def events_in(timeline: Timeline) -> list[Event]:
    events: list[Event] = []
    for part in timeline.parts:
        callers, systems = timeline.of("caller", part), timeline.of("system", part)
        speeches = [each for each in callers if each.kind == "speech"]
        events += _responses(speeches, systems)
        events += _stops(callers, systems, part)
        events += (
            Event("cut_in", reply.start)
            for reply in systems
            if any(each.start < reply.start < each.end for each in callers if each.kind != "sound")
        )
    return sorted(events, key=lambda each: each.at_secs)


def _responses(speeches: list[Stretch], systems: list[Stretch]) -> Iterator[Event]:
    ends = [each for each in speeches if not any(r.start < each.end < r.end for r in systems)]
    for place, turn in enumerate(ends):
        again = ends[place + 1].start if place + 1 < len(ends) else None
        answer = next((each.start for each in systems if each.start >= turn.end), None)
        if answer is not None and (again is None or answer <= again):
            yield Event("response", turn.end, round(answer - turn.end, 3))
        elif again is not None:
            yield Event("no_response", turn.end)


def _stops(callers: list[Stretch], systems: list[Stretch], part: Span) -> Iterator[Event]:
    for said in callers:
        reply = next((each for each in systems if each.covers(said.start)), None)
        if not reply or said.kind == "sound":
            continue
        secs, is_backchannel = round(reply.end - said.start, 3), said.kind == "backchannel"
        if secs >= (BACKCHANNEL_WINDOW_SECS if is_backchannel else YIELD_WINDOW_SECS):
            yield Event("talked_through" if is_backchannel else "no_yield", said.start)
        elif reply.end < part.end - _CUT_OFF_SECS:
            yield Event("stopped" if is_backchannel else "yield", said.start, secs)
