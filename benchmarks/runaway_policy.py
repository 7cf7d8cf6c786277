"""The outside part of `benchmark runaway`. Like any other, it needs no Django."""

import re
from collections.abc import Sequence
from contextlib import suppress
from random import Random

from dialogue.acts import Action
from dialogue.pipeline.loop import Decision
from dialogue.pipeline.state import Situation
from policy.baselines import HandWritten


class Runaway:
    """The hand-written policy, until it is told to misbehave."""

    def __init__(self, domain: object) -> None:
        self._policy = HandWritten()

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        said = situation.heard[0].text
        if said == "regex":
            re.fullmatch(r"(a+)+b", "a" * 28)
        while said == "swallow":
            with suppress(BaseException):
                while True:
                    pass
        return self._policy.choose(situation, allowed, rng)
