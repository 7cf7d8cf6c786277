"""The arms: ways of getting the reward. Naming one imports no torch; making one may."""

from typing import TYPE_CHECKING

from dialogue.errors import InputError
from reward.arms.interface import Arm
from reward.arms.objective import Objective

if TYPE_CHECKING:
    from reward.embedding import Embedding

ARMS = ("active_gp", "objective")


def make_arm(name: str, embedding: "Embedding") -> Arm:
    from reward.arms.active_gp import ActiveGP

    if name not in ARMS:
        raise InputError(f"There is no arm '{name}'. The arms are: {', '.join(ARMS)}.")
    return Objective() if name == "objective" else ActiveGP(embedding)
