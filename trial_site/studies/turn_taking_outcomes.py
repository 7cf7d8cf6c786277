"""The outcomes of a study that records both sides. Their facts are in `recordings/facts.py`."""

from functools import partial

from dialogue.responder import MAX_TURNS
from dialogue.two_channels.measures import BACKCHANNEL_WINDOW_SECS, YIELD_WINDOW_SECS
from trial_site.studies.measure import Measure

# A call's value is a share of its own few events, and so no yes or no.
_share = partial(
    Measure, bounds=(0, 1), worst=0, digits=2, usual_difference=0.1, assumed_deviation=0.3
)

TURN_TAKING = (
    _share(
        "response_rate",
        "Turns answered, 0 to 1",
        "response rate",
        "response_rate",
        meaning="A call's response rate is the share of the worker's turns that the system answers "
        "before the worker has to speak again. A call that gets no reply counts as 0.",
    ),
    _share(
        "cut_in_rate",
        "Cut-ins per turn",
        "cut-in rate",
        "cut_in_rate",
        bounds=(0, MAX_TURNS),
        worst=1,
        meaning="A call's cut-in rate is how often the system begins to speak while the worker is "
        "speaking, for each of the worker's turns. A call that the arm breaks counts as 1.",
    ),
    _share(
        "yield_rate",
        "Interruptions yielded to, 0 to 1",
        "yield rate",
        "yield_rate",
        meaning="A call's yield rate is the share of the worker's interruptions after which the "
        f"system stops within {YIELD_WINDOW_SECS:g} s. A call with no interruption has none.",
    ),
    Measure(
        "yield_time",
        "Time to yield, s",
        "time to yield",
        "yield_secs",
        (0, YIELD_WINDOW_SECS),
        worst=YIELD_WINDOW_SECS,
        unit="second",
        digits=2,
        usual_difference=0.15,
        assumed_deviation=0.4,
        meaning="A call's time to yield is the mean time from the start of an interruption until "
        f"the system stops, where it does so within {YIELD_WINDOW_SECS:g} s. A call with no such "
        "interruption has none.",
    ),
    _share(
        "talk_through_rate",
        "“Mm-hm” talked through, 0 to 1",
        "talk-through rate",
        "talk_through_rate",
        meaning="A call's talk-through rate is the share of the worker's backchannels, such as "
        f"“mm-hm”, after which the system goes on for {BACKCHANNEL_WINDOW_SECS:g} s or more. A "
        "call with no backchannel has none.",
    ),
)
