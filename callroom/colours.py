"""An arm has one colour in every chart, from Okabe and Ito's palette for colour-blind readers."""

from collections.abc import Iterable
from itertools import chain, cycle

# Grey and wine stand in for its black and yellow, which vanish on a dark or a white page.
_BY_ARM = {
    "active_gp": "#0072b2",
    "active_gp_paper": "#d55e00",
    "active_gp_supervised": "#cc79a7",
    "subjective": "#e69f00",
    "agreement": "#56b4e9",
    "offline_rnn": "#009e73",
    "objective": "#777777",
    "active_gp_informed": "#aa3377",
}
PALETTE = tuple(_BY_ARM.values())


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """Other names take, in order, the colours that are left."""
    unique = list(dict.fromkeys(names))
    spare = chain((each for arm, each in _BY_ARM.items() if arm not in unique), cycle(PALETTE))
    return {name: _BY_ARM.get(name) or next(spare) for name in unique}
