"""The named settings in which simulated callers meet a policy. Figures rest on them: see
`tests/policy/test_environments.py` before changing one.
"""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.actions import allowed_actions, possible_actions
from dialogue.pipeline.loop import Mask
from dialogue.pipeline.simulation.caller import RAMBLING, Habits
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.channel import VAGUE, Confidences
from dialogue.pipeline.simulation.fitted_channel import Hearing
from dialogue.pipeline.state import TrackerPart


@dataclass(frozen=True)
class Population:
    """Callers and how they are heard, as fitted to a corpus."""

    habits: Habits
    hearing: Hearing


@dataclass(frozen=True)
class Environment:
    error_rate: float = 0.15
    habits: Habits = field(default_factory=Habits)
    hearing: Hearing | None = None
    mask: Mask = allowed_actions
    confidences: Confidences = field(default_factory=Confidences)


# From `fit_habits` and `fit_hearing` on DSTC2's training calls.
DSTC2 = TypeAdapter(Population).validate_json(Path(__file__).with_name("dstc2.json").read_bytes())
DEFAULT_ENVIRONMENT = "standard"
# The shipped models were fitted in these.
FAMILIAR = {
    "standard": Environment(),
    "noisy": Environment(error_rate=0.3),
    "unmasked": Environment(mask=possible_actions),
    "unfriendly": Environment(habits=Habits(volunteers_constraint=0.05, asks_together=0.1)),
    "real": Environment(habits=DSTC2.habits, hearing=DSTC2.hearing),
}
# Ways in which PyDial's callers differ from ours. No shipped model has met them.
UNFAMILIAR = {
    "rambling": Environment(habits=RAMBLING),
    "vague": Environment(confidences=VAGUE),
    "rambling_vague": Environment(0.3, RAMBLING, confidences=VAGUE),
}
ENVIRONMENTS = FAMILIAR | UNFAMILIAR


def simulator_in(environment: str, domain: Domain, tracker: TrackerPart) -> Simulator:
    if environment not in ENVIRONMENTS:
        known = ", ".join(ENVIRONMENTS)
        raise InputError(f"There is no environment '{environment}'. They are: {known}.")
    return Simulator(domain, tracker, **vars(ENVIRONMENTS[environment]))
